/* A question about stored profiles. stacks.h, series.h, labels.h and kinds.h answer it. */
#pragma once

#include "profile/source.h"
#include "query/filter.h"
#include "query/selector.h"

#define QUERY_MAX_GROUP_BY 8

struct query {
	const struct kind *kind;
	struct window window;
	/* As in struct source_request. */
	int64_t taken_until;
	struct window except;
	struct selector selector;
	/* Leaves out wait="idle", unless the selector names `wait`. */
	bool hide_idle;
	struct frame_filter filter;
	VEC(char *) group_by;
	/* Keeps running lines: for each function, those of its newest release in each service. */
	bool lines;
	/* Keeps each sample's own labels. Each is a FRAME_LABEL frame near the root, with the
	 * label's name as its module. */
	bool detailed;
	bool count_events;	     /* as in struct source_request */
	const struct budget *budget; /* borrowed; may be NULL */
};

/* Takes label names separated by commas. */
MUST_CHECK int query_group_by(struct query *query, const char *names, struct error *err);

/* Whether it selects or groups by this label. */
bool query_uses_label(const struct query *query, const char *name);

void query_free(struct query *query);
DEFINE_AUTO_VALUE(query, query_free);

/* What every answer says of the data behind it. */
struct query_extent {
	struct source_coverage coverage;
	struct profile_sum total; /* after the frame filter */
	double idle_hidden;
	/* NAN after a frame filter, unless the query has `count_events`. */
	double events;
	bool interpreted; /* stacks were read, and some have frames of an interpreted language */
};

static inline void query_extent_free(struct query_extent *extent)
{
	source_coverage_free(&extent->coverage);
}
