/* Draws the tasks that one look reads, so that each stands for a known number of others.
 *
 * If they are too many to read, they are cut into equal runs, and one is drawn from each. That
 * alone would seldom find ten busy tasks among 100,000 idle ones. So a place that has been found to
 * hold an unusual task is *followed*: it is read at every look, and stands only for itself. */
#pragma once

#include "runtimes/task_reader.h"

struct followed_place {
	uint64_t place;
	uint32_t patience; /* how many more looks may find nothing unusual there */
};

/* All zeroes is a new one. It lasts from look to look. */
struct task_draw {
	uint64_t random; /* the generator's state; any seed will do */
	VEC(struct followed_place) followed;

	/* Of the look in hand. The followed places come first. */
	VEC(uint64_t) places, handles;
	uint64_t run; /* how many tasks each of the others stands for */
};

/* Draws from what list() has put in the look, and reads the handles. Some may be 0. */
void task_draw_choose(struct task_draw *draw, struct task_look *look, size_t most);

static inline uint64_t task_draw_scale(const struct task_draw *draw, size_t index)
{
	return index < draw->followed.count ? 1 : draw->run;
}

/* Call at the end of a look, with a flag for each handle: whether it led to an unusual task. */
void task_draw_follow(struct task_draw *draw, const bool *unusual, size_t most);

void task_draw_free(struct task_draw *draw);
