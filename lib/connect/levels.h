/* A flame graph as Pyroscope sends it: row by row, with a few numbers for each bar. A diff has the
 * numbers of both its sides in each bar. */
#pragma once

#include "connect/message.h"

/* What stands for the children that pruning took from a bar. */
#define FLAME_OTHER "other"

struct flame_level {
	/* For each side of a bar: the gap since the bar before, its total and its self. Then the
	 * bar's name, as an index. */
	VEC(int64_t) values;
	int64_t end[2];
};

struct flame_levels {
	size_t side_count;
	VEC(struct flame_level) levels;
	text_vec names;
	int64_t totals[2], max_self;

	struct profile *tree; /* holds the names */
};

/* `right` is NULL unless it is a diff. `ret` starts as all zeroes, and needs freeing even after a
 * failure. */
MUST_CHECK int flame_levels_make(const struct profile *left, const struct profile *right,
				 size_t max_nodes, struct flame_levels *ret, struct error *err);
void flame_levels_free(struct flame_levels *graph);
DEFINE_AUTO_VALUE(flame_levels, flame_levels_free);

/* As the field `flamegraph` of a reply. */
void connect_add_levels(struct connect_writer *writer, const struct flame_levels *graph);

/* As the members of a "flamebearer" document, which Pyroscope's older routes give. */
void flamebearer_write(struct json_writer *json, const struct flame_levels *graph,
		       const struct kind *kind);
