/* Sets up the rooms that a sample passes through (targets/, unwind/ and naming/), and connects them
 * to each other and to BPF's maps.
 *
 * They are never taken down: a job may be stuck in the kernel, so they last until the process
 * exits. Call all of these without the lock. */
#pragma once

#include "collect/programs.h"
#include "naming/namer.h"

/* `sources` is all zeroes but for `workers`, and must not move. Call it before anything is
 * attached.
 */
MUST_CHECK int rooms_open(struct name_sources *sources, const struct collector_options *options,
			  struct programs *programs, struct error *err);

/* Call after each bucket: forgets the files, processes and stacks that are out of use. Every sample
 * from before `named_until`, on the monotonic clock, has been named. */
void rooms_end_bucket(struct name_sources *sources, int64_t named_until);

/* Whether work whose cause was no later than `time` is still going on, and is not stalled. */
bool rooms_are_busy(struct name_sources *sources, int64_t time);
