/* Folded text states no unit. Where its weights are time, they are whole numbers of one sampling
 * period, which gives them away and tells how few samples they really are. */
#pragma once

#include "profile/profile.h"

struct quantum {
	double weight;	  /* of one sample */
	const char *unit; /* "us" or "ns"; NULL where the period is too round to tell */
};

/* False if the weights could well be sample counts, or are not plain counts at all. */
bool quantum_find(const struct profile *profile, struct quantum *ret);

/* Gives a profile of plain counts that unit, and sample counts to match, unless its weights are
 * too small for it. Returns whether it did. */
bool quantum_apply(struct profile *profile, const struct quantum *quantum);
