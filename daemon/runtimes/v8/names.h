/* The names of JavaScript functions, and what is inlined where, by the ids in BPF's frames.
 * The caller locks. */
#pragma once

#include "runtimes/allowance.h"
#include "runtimes/id_cache.h"
#include "runtimes/v8/heap.h"

#define V8_NAMES_EMPTY                                             \
	{                                                          \
		.functions.budget = MIB(6), .sites.budget = MIB(2) \
	}

struct v8_names {
	struct id_cache functions; /* and their scripts */
	struct id_cache sites;	   /* those at which something is inlined */
	struct allowance scanning, expanding;
};

/* What one process has added. It starts as all zeroes. */
struct v8_shares {
	struct id_share functions, sites;
};

/* Reads what is not yet known from the process. What cannot be read for sure is left unknown. */
void v8_names_add(struct v8_names *names, struct v8_shares *shares,
		  const struct runtime_process *process, const struct v8_sighting *sighting);

/* Whether the function's name, as the layout gives it, stands just before its parameters in its
 * source. One such function shows that the layout is right. */
bool v8_name_is_in_source(const struct runtime_process *process,
			  const struct v8_sighting *sighting);

/* Names a function, and those inlined at the site, which may be 0. `named` comes with the frame
 * that stands for any that is unknown. */
void v8_names_use(struct v8_names *names, struct script_homes *homes, uint64_t function,
		  uint64_t site, struct profile *profile, struct named_offset *named);

void v8_names_trim(struct v8_names *names);
void v8_names_free(struct v8_names *names);
