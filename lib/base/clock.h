/* Instants are int64_t nanoseconds since the Unix epoch; durations are int64_t nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND	    (1000 * MILLISECOND)
#define MINUTE	    (60 * SECOND)
#define HOUR	    (60 * MINUTE)
#define DAY	    (24 * HOUR)

/* Half-open: `from` is in it and `to` is not. */
struct window {
	int64_t from, to;
};

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

static inline int64_t clock_monotonic(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline double to_seconds(int64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}

static inline struct timespec to_timespec(int64_t nanoseconds)
{
	return (struct timespec){ nanoseconds / SECOND, nanoseconds % SECOND };
}

/* The start of the `step`-long slot that holds `time`. */
static inline int64_t time_floor(int64_t time, int64_t step)
{
	return time - (time % step + step) % step;
}
