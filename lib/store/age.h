/* The clock that retention goes by. It follows the time that really passes, so a wall clock that
 * jumps ahead purges nothing; it believes a jump once that has lasted for AGE_PATIENCE of running.
 * A long shutdown looks the same, and only delays expiry. */
#pragma once

#include "store/store.h"

#define AGE_PATIENCE (3 * DAY)

struct age {
	int64_t clock; /* 0 before the first tick */
	int64_t uptime;
	uint64_t boot;
	int64_t doubted; /* for how long the wall clock has disagreed */
};

struct store_time age_system_time(void);

/* Call once after loading a stored age: uptimes compare only within a boot. */
void age_resume(struct age *age, struct store_time time);

/* Returns the present, as far as expiry is concerned: never later than the wall clock. */
int64_t age_tick(struct age *age, struct store_time time);
