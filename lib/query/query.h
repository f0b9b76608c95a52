/* A question about stored profiles, and the ways to put it to a source. */
#pragma once

#include "profile/source.h"
#include "query/filter.h"
#include "query/selector.h"

#define QUERY_MAX_GROUP_BY 8

struct query {
	const struct kind *kind;
	struct window window;
	int64_t taken_until; /* as in struct source_request */
	struct selector selector;
	/* Leaves out wait="idle", unless the selector names `wait`. */
	bool hide_idle;
	struct frame_filter filter;
	VEC(char *) group_by;
	/* Keeps all that was stored of each sample: the running lines, and its own labels. Each
	 * label is a FRAME_LABEL frame near the root, with the label's name as its module. */
	bool detailed;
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
};

static inline void query_extent_free(struct query_extent *extent)
{
	source_coverage_free(&extent->coverage);
}

struct query_profile {
	struct query_extent extent;
	struct profile *profile;
	/* By node, the off-CPU part of its weight, if that was asked for and the kind has any. */
	VEC(double) waiting;
};

/* The merged stacks, filtered, under a frame for each label of `group_by`.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_profile(struct source *source, const struct query *query, bool with_waiting,
			     struct query_profile *ret, struct error *err);
void query_profile_free(struct query_profile *answer);
DEFINE_AUTO_VALUE(query_profile, query_profile_free);

struct label_total {
	char *text;
	double weight;
};

struct query_labels {
	struct query_extent extent;
	VEC(struct label_total) list;
};

/* The values of one label, heaviest first; or with no name, the labels' names, sorted.
 * `ret` is as above. */
MUST_CHECK int query_labels(struct source *source, const struct query *query, const char *name,
			    struct query_labels *ret, struct error *err);
void query_labels_free(struct query_labels *answer);
DEFINE_AUTO_VALUE(query_labels, query_labels_free);
