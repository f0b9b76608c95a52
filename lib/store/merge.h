/* Sums records into a rollup. */
#pragma once

#include "store/internal.h"

/* Adds `children` to `rollup`, which is either stored already or new with an id of 0, and writes it
 * under a new version. From TIER_HOUR up it drops `pid` and keeps about `max_stacks` of each kind.
 */
void merge_records(struct store *store, const struct records *children, struct record *rollup,
		   uint64_t max_stacks);
