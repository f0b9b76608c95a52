/* Names generated code, from the perf maps and jitdump files that JITs write. Jobs find and read
 * those a piece at a time, and all users share a budget. The caller locks. */
#pragma once

#include "naming/jit_map.h"
#include "runtimes/images.h"
#include "runtimes/named.h"

#define JIT_BUDGET MIB(8)

/* Start with `images` set, and all else zero. */
struct jit_names {
	struct images *images;
	struct shares bytes, open;
	uint64_t bucket;
	struct buf scratch;
};

/* Says that a process runs generated code, so that its file is found while it lives. Cheap to
 * repeat: entries are dated as finely as it is called. */
void jit_names_watch(struct jit_names *jit, struct image *image);

/* Has what the process's file has gained read, for the samples up to `time`. Cheap to repeat. */
void jit_names_prepare(struct jit_names *jit, struct image *image, int64_t time);

/* Adds the frame for an address to the profile: `[jit]` if it has no name. `time` is the sample's,
 * on the monotonic clock, or JIT_LATEST. */
void jit_names_name(struct jit_names *jit, const struct image *image, uint64_t address,
		    int64_t time, struct profile *profile, struct named_offset *ret);

/* Call after each bucket. No sample from before `named_until` will be asked for. */
void jit_names_end_bucket(struct jit_names *jit, int64_t named_until);

/* Gives up all that the image's record has from here. */
void jit_names_forget(struct jit_names *jit, struct image *image);
