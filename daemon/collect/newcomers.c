#include "collect/newcomers.h"

#define MAX_NEWCOMERS 4096 /* any more wait for the bucket's end */
#define TRY_FOR	      (3 * SECOND)

void newcomers_note(struct newcomers *newcomers, uint64_t key)
{
	int64_t now = clock_monotonic();

	if (newcomers->list.count < MAX_NEWCOMERS)
		vec_push(&newcomers->list, (struct newcomer){ key, now });
	newcomers->deadline = MIN(newcomers->deadline, now + NEWCOMER_INTERVAL);
}

void newcomers_try(struct newcomers *newcomers, bool (*settle)(void *context, uint64_t key),
		   void *context)
{
	int64_t now = clock_monotonic();
	size_t kept = 0;

	vec_for_each(newcomer, &newcomers->list) {
		int64_t age = now - newcomer->noted;

		if (age < NEWCOMER_INTERVAL || (!settle(context, newcomer->key) && age < TRY_FOR))
			newcomers->list.items[kept++] = *newcomer;
	}
	newcomers->list.count = kept;
	newcomers->deadline = kept ? now + NEWCOMER_INTERVAL : INT64_MAX;
}
