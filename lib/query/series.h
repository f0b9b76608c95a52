/* The weight in each step of a window, for each group of a query. */
#pragma once

#include "query/query.h"

#define SERIES_MAX_STEPS 11000

struct series {
	struct labels labels;
	char *name;
	double total;
	double *values; /* by step; NAN where the daemon did not run and nothing was imported, or a
			   level has no snapshot */
};

struct query_series {
	struct query_extent extent;
	int64_t start, step;
	VEC(int64_t) covered;	 /* by step: for how long the daemon ran */
	VEC(struct series) list; /* heaviest first */
};

/* A `step` of 0 picks a round one, whose edges are then round too; one that is finer than a rollup
 * is lengthened. Groups past the `limit` heaviest become one last series, LABEL_FOLDED.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_series(struct source *source, const struct query *query, int64_t step,
			    size_t limit, struct query_series *ret, struct error *err);
void query_series_free(struct query_series *answer);
DEFINE_AUTO_VALUE(query_series, query_series_free);

/* The shortest round step (1 s, 2 s, 5 s ... 5 min ... 1 h ... whole days) of at least this. */
int64_t round_step(int64_t at_least);
