/* The stacks of a selection, as one profile. */
#pragma once

#include "query/builds.h"
#include "query/parts.h"
#include "query/query.h"

struct query_profile {
	struct query_extent extent;
	struct profile *profile;
	/* All of the weight if the query asks for lines; otherwise the waits, if they were asked
	 * for. */
	stack_part_vec parts;
	struct builds builds; /* only if the query asks for lines */
};

/* The merged stacks, filtered, under a frame for each label of `group_by`.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_profile(struct source *source, const struct query *query, bool with_waiting,
			     struct query_profile *ret, struct error *err);
void query_profile_free(struct query_profile *answer);
DEFINE_AUTO_VALUE(query_profile, query_profile_free);
