/* Perl. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "threads::join (", WAIT_CHILD },
	{ "Thread::Semaphore::down", WAIT_LOCK },
	{ "Thread::Queue::enqueue (", WAIT_RESULT },
	{ "threads::shared::cond_", WAIT_IDLE },
	{ FRAME_LOCK, WAIT_LOCK },
	{},
};

/* Of Plack's servers and Catalyst. */
static const char *const request_handlers[] = { "Plack::Util::run_app (",
						"Catalyst::handle_request (", NULL };

static const char *const queue_takes[] = { "Thread::Queue::dequeue", NULL };

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.request_handlers = request_handlers,
	.queue_takes = queue_takes,
};

static const struct layer_rule files[] = {
	/* Libraries such as Moo write most of what `eval` runs. Its caller answers for it. */
	LAYER_RULE(LAYER_LIBRARY, "<eval>"),
	LAYER_RULE(LAYER_LIBRARY, "*/site_perl/*", "*/vendor_perl/*", "*/local/lib/perl5/*",
		   "/usr/local/share/perl*", "/usr/local/lib/*/perl/*", "/usr/lib/*/perl5/5*"),
	LAYER_RULE(LAYER_RUNTIME, "<xs>", "*/perl/5.*", "*/perl-base/*", "*/core_perl/*",
		   "*/lib/perl5/5.*", "*/lib/5.[0-9]*.pm"),
	LAYER_RULE(LAYER_LIBRARY, "/usr/share/perl5/*", "/usr/lib64/perl5/*", "*/lib/perl5/*"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "perl", "perl5*", "libperl.so*"),
	{},
};

const struct language perl_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
};
