/* Reads a selection's episodes, such as its stalls or its crashes. */
#pragma once

#include "query/query.h"

/* Appends those of one type, as the source's `episodes` does. */
MUST_CHECK int query_episodes(struct source *source, const struct query *query, const char *type,
			      int64_t min_length, struct episodes *ret, struct error *err);

/* Makes a story ready to show, by the query's rules. One that is damaged gives an empty stack.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int episode_read_story(const struct episode_detail *detail, const struct query *query,
				  bool with_lines, struct episode_story *ret, struct error *err);
