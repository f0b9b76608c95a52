/* A collector that is held up makes one long bucket. Nothing says when within it each sample was
 * taken, so it is stored as several buckets of the usual length, each with its share. */
#pragma once

#include "profile/bucket.h"

/* The end of the part that starts at `from`. `usual` is the length of --bucket. */
int64_t spread_part_end(const struct bucket *whole, int64_t from, int64_t usual);

/* The share of `whole` that falls to a span within it. The shares of spans that tile it add up to
 * it exactly. The last has its losses. */
ALLOCATES struct bucket *spread_part(const struct bucket *whole, struct window span);
