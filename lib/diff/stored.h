/* A comparison of two selections of a source, with all that the source knows about them: their
 * requests, their waiting, their lines, and how earlier runs of the service differed. */
#pragma once

#include "diff/diff.h"

/* Both sides must have been read with side_read(). Their `work` is counted unless it is given. */
MUST_CHECK int diff_run_stored(struct diff *diff, struct source *source,
			       const struct query queries[SIDES], struct error *err);

struct queries {
	struct query of[SIDES];
};

static inline void queries_free(struct queries *queries)
{
	query_free(&queries->of[BASE]);
	query_free(&queries->of[TARGET]);
}
DEFINE_AUTO_VALUE(queries, queries_free);
