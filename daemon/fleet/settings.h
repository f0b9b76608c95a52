/* The daemon's settings for a fleet. Those without a default are NULL unless they were given. */
#pragma once

#include "base/vec.h"

struct fleet_options {
	char *ship_to, *read_from;
	int64_t ship_interval, ship_retention;
	int64_t max_stacks;

	char *credentials_file, *ca_file;
	char *database, *cluster;
	VEC(char *) nodes;
};
