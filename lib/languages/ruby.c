/* Ruby. */
#include "languages/language.h"

/* A thread waits on a condition variable, or before 3.3 in poll() if it is watching for signals. */
static const struct wait_rule parked[] = {
	{ FRAME_GVL, WAIT_LOCK },
	{ "ConnectionPool::Queue#", WAIT_LOCK }, /* Active Record's */
	{ "ConnectionPool::TimedStack#pop (", WAIT_LOCK },
	{ "Concurrent::Promises::", WAIT_RESULT },
	{ "Concurrent::Concern::Obligation#", WAIT_RESULT },
	{ "Thread::SizedQueue#push (", WAIT_RESULT },
	{ "Thread::SizedQueue#<< (", WAIT_RESULT },
	{ "Queue#pop (", WAIT_IDLE },
	{ "Queue#shift (", WAIT_IDLE },
	{ "Queue#deq (", WAIT_IDLE },
	{ "Thread::ConditionVariable#wait (", WAIT_IDLE },
	{ "Thread::Mutex#sleep (", WAIT_IDLE },
	{ "Ractor.receive (", WAIT_IDLE },
	{ "Kernel#sleep (", WAIT_SLEEP },
	{ "Kernel.sleep (", WAIT_SLEEP },
	{ "Puma::Single#run (",
	  WAIT_IDLE }, /* these join the server's thread, for its whole life */
	{ "Puma::Cluster::Worker#run (", WAIT_IDLE },
	{ "Thread#join (", WAIT_CHILD },
	{ "Thread#value (", WAIT_CHILD },
	{ "Process.wait", WAIT_CHILD },
	{ "Process::Status.wait (", WAIT_CHILD },
	{ "Kernel#system (", WAIT_CHILD },
	{ "Thread::Mutex#lock (", WAIT_LOCK },
	{ FRAME_LOCK, WAIT_LOCK },
	{},
};

/* Of Puma, Unicorn, WEBrick, Rails, Sinatra and Sidekiq. */
static const char *const request_handlers[] = {
	"Puma::Request#handle_request (", "Puma::Response#handle_request (",
	"HttpServer#process_client (",	  "WEBrick::HTTPServer#service (",
	"Rails::Engine#call (",		  "Sinatra::Base#call (",
	"Sidekiq::Processor#process (",	  NULL
};

static const char *const task_runners[] = { "Worker#run_task (", NULL };

static const char *const queue_takes[] = { "Queue#pop (", "Queue#shift (", "Queue#deq (", NULL };

static const struct wait_rules waits = {
	.in_futex = parked,
	.in_poll = parked,
	.request_handlers = request_handlers,
	.task_runners = task_runners,
	.queue_takes = queue_takes,
};

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_RUNTIME, "<cfunc>", "<internal:*", "*/vendor_ruby/rubygems*"),
	LAYER_RULE(LAYER_LIBRARY, "*/gems/*-[0-9]*/*", "*/bundler/gems/*", "*/vendor_ruby/*",
		   "*/site_ruby/*", "(eval)"),
	LAYER_RULE(LAYER_RUNTIME, "*/lib/ruby/[0-9]*", "*/lib64/ruby/*", "/usr/share/ruby/*"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "ruby", "ruby[0-9]*", "libruby*"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_TASK, "\\[GVL]", "\\[lock]"),
	{},
};

const struct language ruby_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
};
