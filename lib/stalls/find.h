/* Finds the stalls in collected buckets, from their fine times. docs/moments.md says what one is.
 *
 * It follows each thread from bucket to bucket, to learn how long it is usually busy and to join
 * what a bucket's end has cut in two. */
#pragma once

#include "profile/bucket.h"

/* No shorter wait is a stall. A cgroup's default CPU period is 100 ms, and its throttling less. */
#define STALL_MIN_LENGTH (50 * MILLISECOND)

struct stall_finder;

ALLOCATES struct stall_finder *stall_finder_new(void);
void stall_finder_free(struct stall_finder *finder);
DEFINE_AUTO(stall_finder, stall_finder_free);

/* Call it once for each bucket, in order. It may add nodes to the bucket's tree. */
void stalls_find(struct stall_finder *finder, struct bucket *bucket, struct episodes *found);
