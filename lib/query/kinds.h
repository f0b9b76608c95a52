/* Which kinds a selection has data of. */
#pragma once

#include "query/query.h"

struct kind_total {
	const struct kind *kind;
	struct profile_sum total;
};

struct query_kinds {
	struct query_extent extent;  /* its total is 0, as kinds cannot be added up */
	VEC(struct kind_total) list; /* in the order of kind_compare() */
};

/* The query's own kind is not used. `ret` starts as all zeroes, and needs freeing even after a
 * failure. */
MUST_CHECK int query_kinds(struct source *source, const struct query *query,
			   struct query_kinds *ret, struct error *err);
void query_kinds_free(struct query_kinds *answer);
DEFINE_AUTO_VALUE(query_kinds, query_kinds_free);
