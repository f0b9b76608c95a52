/* A profile's nodes in the order that they are written and drawn: depth first, siblings by name.
 * It holds all of them that carry weight, or the heaviest that a picture has room for. */
#pragma once

#include "formats/format.h"

struct outline_row {
	uint32_t node;	 /* in the profile */
	uint32_t parent; /* a row; PROFILE_NONE for the root, which is row 0 */
	uint32_t depth;	 /* 0 for the root */
};

struct outline {
	VEC(struct outline_row) rows;
	/* Of each whole subtree, by the profile's node: pruning does not change them. */
	struct profile_sum *sums;
	uint32_t focus; /* the profile's node where `path` ends */
	uint32_t depth; /* the greatest of any row */
	bool pruned;
};

/* With options, keeps the path and the heaviest `max_nodes` from its end down; with NULL, all. */
struct outline outline_make(const struct profile *profile, const struct write_options *options);

void outline_free(struct outline *outline);
DEFINE_AUTO_VALUE(outline, outline_free);
