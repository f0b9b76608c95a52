/* Where most of the time goes, and what shape that cost has. */
#pragma once

#include "profile/profile.h"

enum hot_shape { SHAPE_PLATEAU, SHAPE_SPREAD, SHAPE_RECURSION, SHAPE_WAITING, SHAPE_FLAT };

struct hot_spot {
	uint32_t frame;
	uint32_t node; /* the end of its heaviest stack */
	struct profile_sum self;
	double share;
	size_t callers;
	enum hot_shape shape;
	bool too_few_samples;
	char summary[640];
};

/* The function with the highest self time. Waiting is charged to the program's own call, since
 * every wait ends in the same few frames of the C library and the scheduler. `waiting` holds the
 * off-CPU part of each node's weight, or is NULL for none. False if no function has weight. */
bool hot_spot_find(const struct profile *profile, const double *waiting, struct hot_spot *ret);

const char *hot_shape_name(enum hot_shape shape);
