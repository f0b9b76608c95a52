/* The names of Python functions, by id. All processes share them, so a worker that is forked, or a
 * script that is run again, costs nothing more. The caller locks. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "bpf/runtimes/python_layout.h"
#include "profile/profile.h"

#define PYTHON_NAMES_BUDGET MIB(4)
#define PYTHON_NAMES_SHARE  (PYTHON_NAMES_BUDGET / 4) /* that one process may have added lately */
/* Longer than BPF takes to send a function again, and than a bucket or capture after that. */
#define PYTHON_NAMES_LIFETIME (150 * SECOND)

/* All zeroes is an empty one. */
struct python_names {
	struct map by_id;
	size_t bytes;
	int64_t trimmed;
	int64_t reading_paid_until; /* limits the time that goes on source files */
};

/* The process that a function comes from. */
struct python_sender {
	pid_t pid;
	bool unqualified; /* its version's names must be qualified from their source */
	size_t added;	  /* bytes, since `since` */
	int64_t since;
};

/* The function is untrusted. It is dropped if there is no room. */
void python_names_add(struct python_names *names, struct python_sender *sender,
		      const struct python_function *function, int64_t now);

/* NULL if it is not known. A frame with no name is the interpreter's own, and not to be shown.
 * Valid until the next addition or trimming. */
const struct frame *python_names_use(struct python_names *names, uint64_t id, int64_t now);

/* Forgets those that are out of use. It may be called as often as is convenient. */
void python_names_trim(struct python_names *names, int64_t now);
void python_names_free(struct python_names *names);
DEFINE_AUTO_VALUE(python_names, python_names_free);
