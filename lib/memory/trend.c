#include "memory/trend.h"

#include <math.h>

#include "base/median.h"
#include "base/vec.h"

#define PARTS	   4
#define MIN_POINTS (2 * PARTS)

/* Less growth than either of these is not worth telling. */
#define MIN_BYTES (4.0 * 1024 * 1024)
#define MIN_SHARE 0.05

/* Each part must add this much of an even share of the growth. */
#define LEAST_PACE 0.3
/* A size that falls by this much within two steps is another process's. */
#define SUDDEN_FALL 0.4

struct point {
	int64_t time;
	double size;
};

static struct point lowest(const struct point *points, size_t from, size_t to)
{
	struct point low = points[from];

	for (size_t i = from; i < to; i++)
		low = points[i].size < low.size ? points[i] : low;
	return low;
}

static double highest(const struct point *points, size_t from, size_t to)
{
	double high = 0;

	for (size_t i = from; i < to; i++)
		high = fmax(high, points[i].size);
	return high;
}

/* The median slope between any two points, which the collector's sawtooth does not move. */
static double find_rate(const struct point *points, size_t count)
{
	AUTO_FREE VEC(double) slopes = {};

	for (size_t i = 1; i < count; i++)
		for (size_t j = 0; j < i; j++)
			vec_push(&slopes, (points[i].size - points[j].size) /
						  to_seconds(points[i].time - points[j].time));
	return median(slopes.items, slopes.count);
}

static struct trend measure(const struct point *points, size_t count, int64_t step)
{
	const struct point *last = &points[count - 1];
	size_t tail = count * (PARTS - 1) / PARTS;
	struct point floors[PARTS];
	double rise, least;

	for (size_t i = 0; i < PARTS; i++)
		floors[i] = lowest(points, count * i / PARTS, count * (i + 1) / PARTS);
	rise = floors[PARTS - 1].size - floors[0].size;
	least = LEAST_PACE * rise / (PARTS - 1);
	if (rise < fmax(MIN_BYTES, MIN_SHARE * floors[0].size) ||
	    highest(points, tail, count) - highest(points, 0, tail) < least)
		return (struct trend){};
	for (size_t i = 1; i < PARTS; i++)
		if (floors[i].size - floors[i - 1].size < least)
			return (struct trend){};
	return (struct trend){ true,
			       { points[0].time, last->time + step },
			       points[0].size,
			       last->size,
			       .rate = find_rate(points + count / PARTS, count - count / PARTS) };
}

/* The first point after the last sudden fall, or 0. */
static size_t find_run(const struct point *points, size_t count)
{
	for (size_t i = count; i-- > 1;)
		if (points[i].size < (1 - SUDDEN_FALL) * highest(points, i - MIN(i, 2), i))
			return i - (i > 1 && points[i - 1].size <= points[i].size);
	return 0;
}

/* A leak may have begun at any time in the run. */
static struct trend measure_run(const struct point *points, size_t count, int64_t step,
				int64_t shortest)
{
	struct trend trend = {};

	for (size_t kept = count;
	     !trend.is_growing && kept >= MIN_POINTS &&
	     points[count - 1].time + step - points[count - kept].time >= shortest;
	     kept = kept * 2 / 3)
		trend = measure(points + count - kept, kept, step);
	return trend;
}

struct trend trend_find(const double *values, size_t count, int64_t start, int64_t step,
			int64_t shortest)
{
	AUTO_FREE VEC(struct point) points = {};
	struct trend trend;
	size_t first, end;

	for (size_t i = 0; i < count; i++)
		if (!isnan(values[i]))
			vec_push(&points, { start + (int64_t)i * step, values[i] });
	if (!points.items)
		return (struct trend){};
	first = find_run(points.items, points.count);
	end = points.count;
	if (!first || (end - first >= MIN_POINTS && (int64_t)(end - first) * step >= shortest))
		return measure_run(points.items + first, end - first, step, shortest);
	/* The step in which it fell has a part of each run. */
	end = first - (first > 1 && points.items[first - 1].size < points.items[first - 2].size);
	first = find_run(points.items, end);
	trend = measure_run(points.items + first, end - first, step, shortest);
	trend.has_ended = trend.is_growing;
	return trend;
}
