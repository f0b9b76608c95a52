/* Turns the stalls of one bucket into episodes: gives each a cause and a stack, tells which are
 * repeats of one thing, and keeps a bounded number. */
#pragma once

#include "stalls/thread.h"

/* The stalls' nodes are of the bucket's tree. `last` has the episodes of the bucket before, and is
 * left with a copy of this one's. */
void stalls_tell(const stall_list *stalls, const struct bucket *bucket, struct episodes *last,
		 struct episodes *episodes);
