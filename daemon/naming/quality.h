/* For each executable, how many of its recent stacks are whole and of their frames named, why the
 * rest are not, and what would help. "Recent" is the last 10 to 20 minutes. The caller locks. */
#pragma once

#include "naming/resolve.h"

struct quality {
	struct files *files;
	struct symbols *symbols;
	struct map executables;
	int64_t period_start;
};

void quality_count(struct quality *quality, const char *path, const struct resolved_stack *stack,
		   uint64_t samples);
void quality_end_bucket(struct quality *quality, int64_t now);

/* Writes the member "executables", with the most sampled first. */
void quality_write(struct quality *quality, struct json_writer *json);
