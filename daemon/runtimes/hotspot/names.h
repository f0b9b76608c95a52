/* The names of HotSpot's frames, for all processes, within one budget. The caller locks.
 *
 * A frame holds enough to be read again for as long as its process and its code last, so the cache
 * may drop anything. It does so by halves: when the newer is full or old, the older goes. */
#pragma once

#include "base/arena.h"
#include "runtimes/allowance.h"
#include "runtimes/hotspot/vm.h"

#define HOTSPOT_NAMES_BUDGET MIB(12)

struct hotspot_generation {
	struct map by_key;
	struct arena arena;
};

/* All zeroes is an empty one. */
struct hotspot_names {
	struct hotspot_generation newer, older;
	int64_t turned;
};

struct hotspot_process {
	struct hotspot_vm vm;
	struct allowance allowance; /* for reading its memory */
};

/* Whether the frame has been read, even if in vain. */
bool hotspot_names_know(struct hotspot_names *names, const struct hotspot_process *process,
			struct hotspot_frame frame);

/* Reads its names from the process, unless they are known. */
void hotspot_names_learn(struct hotspot_names *names, struct hotspot_process *process,
			 struct hotspot_frame frame);

/* Sets `ret` if the frame's names are known. */
void hotspot_names_name(struct hotspot_names *names, struct hotspot_process *process,
			struct hotspot_frame frame, struct profile *profile,
			struct named_offset *ret);

/* Forgets those that are out of use. It may be called as often as is convenient. */
void hotspot_names_trim(struct hotspot_names *names, int64_t now);

size_t hotspot_names_bytes(const struct hotspot_names *names);
void hotspot_names_free(struct hotspot_names *names);
DEFINE_AUTO_VALUE(hotspot_names, hotspot_names_free);
