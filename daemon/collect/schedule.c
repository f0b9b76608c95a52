#include "collect/schedule.h"

/* A smaller change between the clocks is taken for the delay between reading them, and ignored
 * until it adds up to this. NTP's slewing moves both alike. */
#define CLOCK_STEP (100 * MILLISECOND)

static void open_at(struct schedule *schedule, struct moment start)
{
	schedule->open.from = start.wall;
	schedule->open.to = time_floor(start.wall, schedule->length) + schedule->length;
	schedule->deadline = start.monotonic + (schedule->open.to - start.wall);
}

struct schedule schedule_start(int64_t length, struct moment now)
{
	struct schedule schedule = { .length = length };
	int64_t fraction = now.wall - time_floor(now.wall, MILLISECOND);

	open_at(&schedule, (struct moment){ now.wall - fraction, now.monotonic - fraction });
	return schedule;
}

void schedule_end_by(struct schedule *schedule, int64_t monotonic_now)
{
	int64_t late = monotonic_now - schedule->deadline;
	int64_t shift =
		late < 0 ? -time_floor(-late, MILLISECOND) : time_floor(late, schedule->length);

	schedule->open.to += shift;
	schedule->deadline += shift;
}

void schedule_advance(struct schedule *schedule, struct moment now)
{
	struct moment start = { schedule->open.to, schedule->deadline };
	int64_t wall_then = now.wall - (now.monotonic - start.monotonic);

	if (llabs(wall_then - start.wall) >= CLOCK_STEP)
		start.wall = time_floor(wall_then, MILLISECOND);
	open_at(schedule, start);
}
