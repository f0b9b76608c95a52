/* What the names in a stack mean in each language: which functions wait and for what, and which are
 * the language's own and not the program's. The client needs these rules too, for imported files,
 * so they are here and not in daemon/runtimes/. A language is one file, listed in all.c. */
#pragma once

#include "profile/capture.h"

/* A frame whose name contains `part`. Of a list, the first rule that any frame matches wins. */
struct wait_rule {
	const char *part;
	enum wait_cause cause;
};

/* Each list ends with a zeroed item, and may be NULL. */
struct language {
	/* For a thread in a futex, where a contended mutex and an idle pool look alike. */
	const struct wait_rule *futex_waits;
	/* Patterns, as for fnmatch(), of what all its programs start and wait through. */
	const char *const *system_modules;
	const char *const *system_functions;
};

/* Stands between CPython and libc in a thread that waits for the GIL. */
#define FRAME_GIL "[GIL]"

extern const struct language c_language, go_language, java_language, javascript_language,
	python_language, rust_language;

/* Ends with NULL. The others build their locks and queues on C's, so C's rules come last. */
extern const struct language *const all_languages[];
