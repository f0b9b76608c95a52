/* The units of time that files give their weights in. */
#pragma once

#include <stdint.h>

struct time_unit {
	const char *symbol; /* as a profile has it: "us" */
	const char *word;   /* as pprof and speedscope have it: "microseconds" */
	int64_t nanoseconds;
};

/* By either name; NULL if it is not a unit of time. */
const struct time_unit *time_unit_find(const char *name);

/* The nanoseconds in one of a profile's unit ("ns", "us", "ms", "s"); 0 if it is not time. */
int64_t unit_nanoseconds(const char *unit);
