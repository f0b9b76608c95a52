/* A selection's resident memory over time, with its limits and its trend. */
#pragma once

#include "memory/trend.h"
#include "query/series.h"

struct usage {
	/* By step. The sum of the limits of its cgroups; NAN if any of it has no limit. */
	double *limits;
	/* By step. Among how many hosts, pods or containers it is divided. */
	double *instances;
	double last, peak, limit; /* the third is at the time of the first; each may be NAN */
	int64_t last_time;	  /* the end of the last step that has any */
	/* Of the mean for each instance, so that adding replicas is no growth. Its sizes are for
	 * as many instances as there were last. */
	struct trend trend;
	bool is_warming_up; /* it is growing, but see warm_up.h */
};

struct query_usage {
	struct query_series series;
	VEC(struct usage) list; /* one for each of the series */
};

/* The query's kind is KIND_RSS. `shortest` is as for trend_find(). `ret` starts as all zeroes, and
 * needs freeing even after a failure. */
MUST_CHECK int query_usage(struct source *source, const struct query *query, size_t limit,
			   int64_t shortest, struct query_usage *ret, struct error *err);
void query_usage_free(struct query_usage *answer);
DEFINE_AUTO_VALUE(query_usage, query_usage_free);

/* In seconds from `last_time`, at its present rate. NAN unless it is growing towards a limit. */
double usage_time_to_limit(const struct usage *usage);

/* "keeps growing, by 12.0 MiB a minute: ..." for one that is growing. */
void usage_describe_growth(const struct usage *usage, struct buf *out);
