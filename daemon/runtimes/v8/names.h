/* The names of JavaScript functions, their lines and what is inlined where, by the ids in BPF's
 * frames. The caller locks. */
#pragma once

#include "runtimes/allowance.h"
#include "runtimes/id_cache.h"
#include "runtimes/v8/heap.h"

#define V8_NAMES_EMPTY                                              \
	{                                                           \
		.functions.budget = MIB(12), .sites.budget = MIB(4) \
	}

struct v8_names {
	struct id_cache functions; /* their scripts, and the tables of places in those */
	struct id_cache sites;	   /* in machine code */
	struct allowance scanning, expanding;
};

/* What one process has added to them. It starts as all zeroes, but for `names`. */
struct v8_shares {
	struct v8_names *names;
	struct id_share functions, sites;
};

/* Reads what is not yet known from the process. What cannot be read for sure is left unknown. The
 * process's `data` starts with its shares. */
void v8_names_add(struct runtime_process *process, const struct v8_sighting *sighting);

/* Whether the function's name, as the layout gives it, stands just before its parameters in its
 * source. One such function shows that the layout is right. */
bool v8_name_is_in_source(const struct runtime_process *process,
			  const struct v8_sighting *sighting);

/* Names a function and those inlined at the site, which may be 0, with their lines. `named` comes
 * with the frame that stands for any that is unknown. */
void v8_names_use(struct v8_names *names, struct runtime_process *process, uint64_t function,
		  uint64_t site, struct profile *profile, struct named_offset *named);

void v8_names_trim(struct v8_names *names);
