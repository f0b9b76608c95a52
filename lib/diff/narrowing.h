/* A comparison asks its source further questions, each a variant of a side's query. */
#pragma once

#include "query/query.h"

/* It borrows the original's strings and patterns, and has no filter on frames. */
struct narrowed {
	struct query query;
};

/* The same window and selection, of another kind, without the matchers of the labels in `dropped`,
 * which are separated by spaces. */
struct narrowed narrowed_from(const struct query *query, const struct kind *kind,
			      const char *dropped);

/* These borrow their strings too. */
void narrowed_require(struct narrowed *narrowed, const char *name, const char *value);
void narrowed_group_by(struct narrowed *narrowed, const char *name);

void narrowed_free(struct narrowed *narrowed);
DEFINE_AUTO_VALUE(narrowed, narrowed_free);

/* The one value that the query allows a label; NULL if it allows more. */
const char *query_fixed_value(const struct query *query, const char *name);
