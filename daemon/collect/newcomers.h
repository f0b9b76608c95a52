/* Processes that have just been seen. What one runs is known only once its files have been read, so
 * each is tried a few times. One that is gone by the first try was too brief to matter. */
#pragma once

#include "base/clock.h"
#include "base/vec.h"

#define NEWCOMER_INTERVAL (200 * MILLISECOND)

struct newcomer {
	uint64_t key;
	int64_t noted;
};

/* Start with a `deadline` of INT64_MAX. Times are on the monotonic clock. */
struct newcomers {
	int64_t deadline; /* of the next try */
	VEC(struct newcomer) list;
};

void newcomers_note(struct newcomers *newcomers, uint64_t key);

/* Call it at the deadline. `settle` returns false to have the process tried again. */
void newcomers_try(struct newcomers *newcomers, bool (*settle)(void *context, uint64_t key),
		   void *context);
