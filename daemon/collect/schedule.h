/* When buckets begin and end. They end at multiples of their length on the wall clock, but are
 * timed by the monotonic one, so that a step of the wall clock changes no duration. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

/* Both clocks, read together. */
struct moment {
	int64_t wall, monotonic;
};

struct schedule {
	int64_t length;
	struct window open; /* the open bucket, on the wall clock */
	int64_t deadline;   /* its end, on the monotonic clock */
};

static inline struct moment moment_now(void)
{
	return (struct moment){ clock_wall(), clock_monotonic() };
}

/* The open bucket's start, on the monotonic clock. */
static inline int64_t schedule_opened(const struct schedule *schedule)
{
	return schedule->deadline - (schedule->open.to - schedule->open.from);
}

/* The first bucket runs from now to the next multiple of `length`. */
struct schedule schedule_start(int64_t length, struct moment now);

/* Moves the open bucket's end: back to now if it is not due, as at shutdown, or on by whole
 * buckets if the collector has been held up for that long. */
void schedule_end_by(struct schedule *schedule, int64_t monotonic_now);

/* Opens the next bucket, which starts where this one ends unless the wall clock has stepped. */
void schedule_advance(struct schedule *schedule, struct moment now);
