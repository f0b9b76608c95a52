/* The names of the functions that bpf/runtimes/script.h sends. All of a runtime's processes share
 * them, so a worker that is forked, or a script that is run again, costs nothing more. The caller
 * locks. */
#pragma once

#include "bpf/runtimes/script_function.h"
#include "runtimes/runtime.h"
#include "runtimes/sharing.h"

/* What BPF sent, as valid UTF-8. A part that the function lacks is "". */
struct script_texts {
	const char *scope, *name, *file;
	uint32_t line, flags;
};

/* Adds the function's name, such as "Cart#total", and gives its frame's `twin`. The file's name is
 * added afterwards. A function that is given no name is left out of stacks. */
typedef uint32_t script_speller(const struct script_texts *function, struct buf *name);

/* Each runtime has one: static struct script_names names = SCRIPT_NAMES(names, spell); */
struct script_names {
	script_speller *spell;
	struct id_cache cache;
	struct sharing sharing; /* for `struct runtime` */
};

#define SCRIPT_NAMES(self, speller)                                                  \
	{                                                                            \
		speller, .cache.budget = MIB(4), .sharing.caches = { &(self).cache } \
	}

/* For a runtime that reads names in the collector: fills in a part as BPF would. */
void script_function_set(struct script_function *function, enum script_part part, const char *text);

/* For receive(). `share` is the process's. The message is untrusted, and is dropped if there is no
 * room. */
void script_names_add(struct script_names *names, struct id_share *share, const void *message,
		      size_t size);

/* NULL if it is not known. It has no name if it is to be left out, and the caller may change its
 * `twin`. */
struct frame *script_names_find(struct script_names *names, uint64_t id);

/* For name_frame(). */
void script_names_name(struct script_names *names, struct runtime_process *process,
		       struct stack_frame *frame, struct profile *profile);

/* For end_bucket(). */
void script_names_trim(struct script_names *names);
