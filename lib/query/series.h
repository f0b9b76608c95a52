/* The weight in each step of a window, for each group of a query. */
#pragma once

#include "query/query.h"

#define SERIES_MAX_STEPS 11000

struct series {
	struct labels labels;
	char *name;
	double total, events;
	double *values; /* by step; NAN where the daemon did not run and nothing was imported, or a
			   level has no snapshot */
};

struct query_series {
	struct query_extent extent;
	int64_t start, step;
	VEC(int64_t) covered;	 /* by step: for how long the daemon ran */
	VEC(struct series) list; /* heaviest first */
};

struct series_request {
	/* 0 picks a round one, whose edges are then round too. One that is finer than a rollup is
	 * lengthened. */
	int64_t step;
	size_t limit; /* groups past so many of the heaviest become one last series, LABEL_FOLDED */
	size_t max_steps; /* 0 for SERIES_MAX_STEPS */
	bool smooth;	  /* as SLICE_SMOOTHLY */
};

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_series(struct source *source, const struct query *query,
			    const struct series_request *request, struct query_series *ret,
			    struct error *err);
void query_series_free(struct query_series *answer);
DEFINE_AUTO_VALUE(query_series, query_series_free);

/* The shortest round step (1 s, 2 s, 5 s ... 5 min ... 1 h ... whole days) of at least this. */
int64_t round_step(int64_t at_least);
