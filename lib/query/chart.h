/* A short stretch of the always-on samples as a capture, for a flame chart by thread. */
#pragma once

#include "profile/capture.h"
#include "query/query.h"

struct query_chart {
	struct query_extent extent;
	struct capture *capture;
};

/* The query is of wall time, with no groups. -ENOENT if its window has data but no fine times.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_chart(struct source *source, struct query *query, struct query_chart *ret,
			   struct error *err);

static inline void query_chart_free(struct query_chart *chart)
{
	query_extent_free(&chart->extent);
	capture_free(MOVE(chart->capture));
}
DEFINE_AUTO_VALUE(query_chart, query_chart_free);
