/* Gives a rollup its lines, once its stacks are settled. So lines never decide which stacks stay.
 */
#pragma once

#include "store/state.h"

/* A record's content in memory. */
struct digest_body {
	struct rows rows;
	struct tree tree;
	struct buf lines;
};

struct line_input {
	const struct record *record;
	const struct digest_body *digest; /* stands in for the record's own body; may be NULL */
};

struct line_merge {
	struct db *db;
	VEC(struct line_input) inputs;
	struct map sets; /* by an input row's row_key(): its set in the rollup */
	uint64_t seed;

	const struct rows *rows; /* the rollup's */
	/* Its own tree; or NULL if it shares that of its inputs, whose sites may then get a chunk.
	 */
	const struct tree *tree;
	struct live_tree *live; /* saves reading that tree again; may be NULL */
};

/* Appends the rollup's blob. Failures are the connection's. */
void line_merge_run(const struct line_merge *merge, struct buf *out);

void line_merge_free(struct line_merge *merge);
DEFINE_AUTO_VALUE(line_merge, line_merge_free);
