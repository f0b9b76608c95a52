/* The names of Python functions, by id. All processes share them, so a worker that is forked, or a
 * script that is run again, costs nothing more. The caller locks. */
#pragma once

#include "bpf/runtimes/python/layout.h"
#include "profile/profile.h"
#include "runtimes/id_cache.h"
#include "targets/workers.h"

#define PYTHON_NAMES_EMPTY             \
	{                              \
		.cache.budget = MIB(4) \
	}

struct python_names {
	struct id_cache cache;
};

/* The process that a function comes from. */
struct python_sender {
	bool unqualified; /* its version's names must be qualified from their source */
	struct id_share share;
};

/* The function is untrusted. It is dropped if there is no room. Returns the path of its source if
 * it has yet to be looked up there, or else NULL. */
const char *python_names_add(struct python_names *names, struct python_sender *sender,
			     const struct python_function *function, int64_t now);

/* The request is the function, and the file its source. The reply is the `place` below. */
worker_task python_find_place;

/* Takes what only the source tells: which of its file's namesakes the function is, and its scope.
 */
void python_names_place(struct python_names *names, struct python_sender *sender,
			const struct python_function *function, struct cursor place, int64_t now);

/* NULL if it is not known. A frame with no name is the interpreter's own, and not to be shown.
 * Valid until the next addition or trimming. */
const struct frame *python_names_use(struct python_names *names, uint64_t id, int64_t now);
