/* Remembers how long each of a service's calls usually takes, so that a call which always takes
 * 125 ms is not listed as a stall. A call is a wait for a socket, a pipe, a child or a result, and
 * is known by its service and its stack. */
#pragma once

#include "stalls/thread.h"

/* It starts as all zeroes. */
struct usual_calls {
	struct map sites;
};

/* Takes in all threads' beats of the bucket that covers `span`, and sets each one's `usual` and
 * `is_frequent`. Their stacks are in `stacks`. */
void usual_calls_note(struct usual_calls *calls, const struct profile *stacks, struct window span,
		      struct beat *beats, size_t count);

void usual_calls_free(struct usual_calls *calls);
