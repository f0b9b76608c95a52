/* Whether a size keeps growing.
 *
 * A collector of garbage makes a saw of it, and a process that warms up grows and then stops. So
 * the time is cut into quarters, and it keeps growing if the lowest point of each is well above
 * that of the one before, and it has not levelled off in the last. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

struct trend {
	bool is_growing; /* the rest is set only then */
	struct window span;
	double from, to; /* the sizes at its ends */
	double rate;	 /* for each second, over its second half */
	bool has_ended; /* it then fell at once, as at a restart, and too little has been seen since
			 */
};

/* `values` has one for each step, or NAN. It looks at the time since the last sudden fall, and at
 * the later parts of that. No growth counts that has lasted for less than `shortest`. */
struct trend trend_find(const double *values, size_t count, int64_t start, int64_t step,
			int64_t shortest);
