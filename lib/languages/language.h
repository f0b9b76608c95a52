/* What the names in a stack mean in each language: which functions wait and for what, and which are
 * the language's own and not the program's. The client needs these rules too, for imported files,
 * so they are here and not in daemon/runtimes/. A language is one file, listed in all.c. */
#pragma once

#include "languages/layer.h"
#include "profile/capture.h"

/* A frame whose name contains `part`. Of a list, the first rule that any frame matches wins. */
struct wait_rule {
	const char *part;
	enum wait_cause cause;
};

/* What waits.h goes by. Each list ends with a zeroed item, and may be NULL. */
struct wait_rules {
	/* What a call that blocks is for. WAIT_IDLE means that it could be for anything. */
	const struct wait_rule *in_futex, *in_epoll, *in_socket;
	/* The same for a call that looks idle, such as a poll() of an eventfd. */
	const struct wait_rule *in_poll;
	/* These are parts of names. A server's function that runs only while it has a request: */
	const char *const *request_handlers;
	/* A pool's function that runs its tasks: */
	const char *const *task_runners;
	/* A call that waits for the next item of a queue: */
	const char *const *queue_takes;
	/* A frame of a runtime's own thread, which waits for signals or for a debugger. One of
	 * these may also be the whole name of its module: */
	const char *const *listeners;
};

/* Code that matches any of the patterns, which are as for fnmatch(), is in this layer. */
struct layer_rule {
	enum layer layer;
	const char *const *patterns;
};

#define LAYER_RULE(layer, ...)               \
	{                                    \
		layer, (const char *const[]) \
		{                            \
			__VA_ARGS__, NULL    \
		}                            \
	}

/* A runtime ends its process for an error in a function whose name starts so. */
struct fatal_error {
	const char *function;
	const char *cause;
	const char *words; /* what the process did, after "it"; NULL where another row has them */
	bool is_unwound;   /* the frames that failed have left the stack by then */
	bool is_handler;   /* it runs, or may run, in the handler of a signal */
};

/* The cause for a signal that a runtime has handled by ending its process. */
#define CAUSE_FATAL_SIGNAL "fatal_signal"

/* Each list ends with a zeroed item, and may be NULL. */
struct language {
	const struct wait_rules *waits;
	/* Parts of the names of frames that show a pause of all its threads. */
	const char *const *pauses;
	/* Whose code a frame is, by its source file, its module and its name. In each list the
	 * first rule that matches wins. */
	const struct layer_rule *files, *modules, *names;
	/* The first that a dying thread's stack has wins. */
	const struct fatal_error *fatal_errors;
	/* Starts of the names of threads that only its runtime has, if that fills a large heap for
	 * minutes before it collects any garbage. */
	const char *const *lazy_heap_threads;
};

/* Stands above the work of a JIT compiler. */
#define FRAME_COMPILE "[compile]"
/* Stands between CPython and libc in a thread that waits for the GIL. */
#define FRAME_GIL "[GIL]"
/* Likewise for Ruby's GVL, and for a lock that Ruby's `synchronize` or Perl's `lock` waits for. */
#define FRAME_GVL  "[GVL]"
#define FRAME_LOCK "[lock]"
/* Stand above what a PHP server does for a request, and above its wait for the next one. */
#define FRAME_REQUEST	   "[request]"
#define FRAME_NEXT_REQUEST "[next request]"

/* Stands between a .NET method and its runtime's native code, which is shipped without symbols. */
#define FRAME_CLR "[clr]"
/* The same, at the root of one of the runtime's own threads. */
#define FRAME_CLR_THREAD "[clr thread]"
/* Starts the module of a .NET frame whose assembly came from a package. */
#define MODULE_OF_NUGET "nuget:"

extern const struct language dotnet_language, erlang_language;
extern const struct language c_language, go_language, java_language, javascript_language,
	perl_language, php_language, python_language, ruby_language, rust_language;

/* Ends with NULL. The others build their locks and queues on C's, so C's rules come last. */
extern const struct language *const all_languages[];
