/* Java, and the other languages of the JVM. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "InNewThread", WAIT_IDLE }, /* the launcher, which waits for the whole program */
	{ "java.lang.Thread.join", WAIT_CHILD },
	{ "Future.get", WAIT_RESULT },
	{ "Future.join", WAIT_RESULT },
	{ "FutureTask.get", WAIT_RESULT },
	{ "ForkJoinTask.get", WAIT_RESULT },
	{ "ForkJoinTask.join", WAIT_RESULT },
	{ "ForkJoinTask.invoke", WAIT_RESULT },
	{ "BlockingQueue.put", WAIT_RESULT },
	{ "ObjectMonitor::wait", WAIT_IDLE },
	{ "ObjectMonitor::enter", WAIT_LOCK },
	{ "ObjectMonitor::EnterI", WAIT_LOCK },
	{ "JavaThread::sleep", WAIT_SLEEP },
	{ "JVM_Sleep", WAIT_SLEEP },
	{ "java.lang.Thread.sleep", WAIT_SLEEP },
	{ "concurrent.Semaphore.acquire", WAIT_LOCK },
	{ "StampedLock.acquire", WAIT_LOCK },
	{ "ReentrantLock.lock", WAIT_LOCK },
	{ "ReadLock.lock", WAIT_LOCK },
	{ "WriteLock.lock", WAIT_LOCK },
	{},
};

static const char *const request_handlers[] = { "Chain.doFilter", "HttpServlet.service",
						"io.grpc.stub.ServerCalls$",
						"Context.fireChannelRead", NULL };

static const char *const task_runners[] = { "ThreadPoolExecutor.runWorker", "ForkJoinTask.doExec",
					    "QueuedThreadPool.runJob", NULL };

static const char *const queue_takes[] = { "Queue.take", "Queue.poll", "Deque.take", "Deque.poll",
					   NULL };

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.request_handlers = request_handlers,
	.task_runners = task_runners,
	.queue_takes = queue_takes,
};

static const char *const system_modules[] = { "libjvm*", NULL };

static const char *const system_functions[] = { "java.*", "jdk.*", "sun.*", NULL };

const struct language java_language = {
	.waits = &waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
