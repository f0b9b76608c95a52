/* The function of the service's own that most time goes to, what it spends it in, and what shape
 * that cost has. */
#pragma once

#include "query/parts.h"

enum hot_shape { SHAPE_PLATEAU, SHAPE_SPREAD, SHAPE_RECURSION, SHAPE_WAITING, SHAPE_FLAT };

struct hot_spot {
	uint32_t frame;
	uint32_t node;	 /* the end of its heaviest stack */
	uint32_t line;	 /* its hottest; 0 if the profile has none */
	uint32_t callee; /* the frame that it calls for over half of its time, or PROFILE_NONE */
	enum wait_cause wait;	 /* if it mostly waits, the main cause; otherwise WAIT_NONE */
	struct profile_sum self; /* with the libraries and the kernel beneath it */
	double share;
	size_t callers;
	enum hot_shape shape;
	bool too_few_samples;
	char place[256];    /* its name with the line: "render (orders.py:8)" */
	char summary[1024]; /* whole sentences */
};

/* Each stack is charged to the frame that answers for it, as languages/layer.h says. `parts` tells
 * which weight was a wait; it may be NULL. False if no function has weight. */
bool hot_spot_find(const struct profile *profile, const stack_part_vec *parts,
		   struct hot_spot *ret);

/* Rewords a hot spot of the kind `holder`, whose stacks end where a lock was released. The time was
 * not spent there, and was timed, not sampled. */
void hot_spot_blame_holder(struct hot_spot *spot);

const char *hot_shape_name(enum hot_shape shape);
