/* Questions about ancestry in a profile's tree, answered in linear time and with no recursion. */
#pragma once

#include "profile/profile.h"

/* Depth-first order: a node's subtree is the places from its own up to its `end`. */
struct tree_order {
	uint32_t *node_at;     /* by place */
	uint32_t *place, *end; /* by node */
};

struct tree_order tree_order_make(const struct profile *profile);
void tree_order_free(struct tree_order *order);
DEFINE_AUTO_VALUE(tree_order, tree_order_free);

/* For each node, how many of its ancestors have its key. So a node with 0 is the outermost call,
 * and summing over those counts recursion once. Keys are below `key_count`, or PROFILE_NONE for a
 * node that takes no part. The caller frees the array. */
ALLOCATES uint32_t *tree_count_repeats(const struct profile *profile, const uint32_t *keys,
				       size_t key_count);
