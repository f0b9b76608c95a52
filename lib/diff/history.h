/* Finds a service's earlier runs, and compares them with each other to learn how runs differ. */
#pragma once

#include "diff/side.h"
#include "diff/variation.h"

/* Looks at what `query` selects, in any release, before the time `until`. It learns nothing unless
 * the query is of one service. */
MUST_CHECK int history_learn(struct source *source, const struct query *query, int64_t until,
			     struct variation *variation, struct error *err);
