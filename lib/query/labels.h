/* Which labels a selection has, and their values. */
#pragma once

#include "query/query.h"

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
