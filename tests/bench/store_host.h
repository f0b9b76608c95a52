/* A modelled host, which makes buckets for the store's benchmark.
 *
 * Stacks are 10 to 60 deep over 30,000 functions. Each one shares a prefix with a more common one
 * of its service. Their popularity has a power-law tail, so N samples show about N^growth stacks.
 */
#pragma once

#include "profile/bucket.h"

#define HOST_BUCKET (10 * SECOND)
#define HOST_PERIOD (SECOND / 49)

struct host {
	const char *name;
	double growth;
	uint32_t samples; /* on the CPU, in each bucket */
	uint32_t services, sets;
	uint32_t idle_rows, idle_threads; /* threads that never wake, and their label sets */
};

/* NULL if there is none of that name. */
const struct host *host_find(const char *name);

/* Sorted, with each (set << 40 | stack) as often as it was drawn. */
typedef VEC(uint64_t) sample_vec;
void host_draw(const struct host *host, uint64_t count, uint64_t *seed, sample_vec *samples);

/* With fewer samples than the length calls for, each stands for several. */
struct bucket *host_bucket(const struct host *host, int64_t start, int64_t length, uint64_t samples,
			   uint64_t *seed);
