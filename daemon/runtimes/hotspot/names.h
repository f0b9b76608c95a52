/* The names and lines of HotSpot's frames, for all processes, within one budget. The caller locks.
 *
 * A frame holds enough to be read again for as long as its process and its code last, so the cache
 * may drop anything. */
#pragma once

#include "runtimes/allowance.h"
#include "runtimes/hotspot/vm.h"
#include "runtimes/id_cache.h"

#define HOTSPOT_NAMES_EMPTY       \
	{                         \
		.budget = MIB(12) \
	}

struct hotspot_process {
	struct hotspot_vm vm;
	uint64_t secret;	    /* the same for all that share a cache */
	struct allowance allowance; /* for reading its memory */
};

/* Whether the frame has been read, even if in vain. */
bool hotspot_names_know(struct id_cache *names, const struct hotspot_process *process,
			struct hotspot_frame frame);

/* Reads its names from the process, unless they are known. */
void hotspot_names_learn(struct id_cache *names, struct hotspot_process *process,
			 struct hotspot_frame frame);

/* Sets `ret` if the frame's names are known. */
void hotspot_names_name(struct id_cache *names, const struct hotspot_process *process,
			struct hotspot_frame frame, struct profile *profile,
			struct named_offset *ret);
