/* Thinning: fewer stacks, the same totals, and every subtree right on average. */
#pragma once

#include "store/rows.h"

/* For each kind in an hour's or a day's rollup. */
#define THIN_STACKS 16384

struct thin_share {
	uint64_t weight, stacks; /* what a row has */
	uint64_t quota;		 /* how many stacks it may keep; at least one */
};

/* Shares `budget` stacks among rows by the square root of their weight, so that a small service
 * stays legible beside a large one. What a row does not need goes to the others. Nothing is thinned
 * until the rows have 1.5 times the budget, so that a trickle of late data does not thin them many
 * times. */
void thin_share_out(struct thin_share *shares, size_t count, uint64_t budget);

/* Leaves about `quota` of one row's normalized entries. Those of tau or more stay as they are.
 * The rest are sampled at even intervals of weight in depth-first order (`ranks`), from an offset
 * set by `seed`, so no subtree is off by more than 1.5 tau. With NULL for `ranks` they are taken
 * as they come, which is as unbiased but has no such bound. Returns tau; 0 if nothing changed. */
uint64_t thin_entries(entry_vec *entries, uint64_t quota, const uint32_t *ranks, uint64_t seed);
