/* Turns running totals into flows, by taking each stack's last total from its next one.
 * Not safe from several threads. */
#pragma once

#include "profile/bucket.h"

/* All zeroes is an empty one. */
struct counters {
	struct map by_source;
	size_t bytes;
};

/* Replaces the totals in `bucket` with what they gained since the last ones from `source`, and
 * makes it start when those were taken. If they fell, the process has restarted, and all that they
 * hold is new. Returns false if nothing is known of what came before; the bucket is then useless.
 */
bool counters_subtract(struct counters *counters, uint64_t source, struct bucket *bucket,
		       int64_t now);

/* Forgets the sources that have been silent for long. `now` is on the monotonic clock. */
void counters_expire(struct counters *counters, int64_t now);

void counters_free(struct counters *counters);
