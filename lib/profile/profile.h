/* The one model: interned frames under a prefix tree, with weight and samples at each node.
 * The store returns it, queries transform it, and formats read and write it.
 *
 * Nodes and frames are only ever added, and a node always comes after its parent. So a forward
 * loop visits parents first, a backward loop children first, and nothing needs recursion. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "profile/frame.h"
#include "profile/kind.h"

#define PROFILE_ROOT 0 /* a node with no frame, above every stack */
#define PROFILE_NONE UINT32_MAX

struct node {
	uint32_t parent, frame;
	/* Of stacks that end here. A double holds decimal weights, is exact for whole numbers up to
	 * 2^53, and cannot overflow on a month of 50,000 waiting threads. */
	double weight;
	uint64_t samples;
};

struct profile {
	/* From kind_weight_unit(), or a file's own: "us", "bytes", "cycles". */
	char unit[KIND_NAME_MAX + 1];
	VEC(struct frame) frames;
	VEC(struct node) nodes;

	struct map frame_index, child_index, place_index;
	struct arena strings;
};

struct profile_sum {
	double weight;
	uint64_t samples;
};

ALLOCATES struct profile *profile_new(const char *unit);
void profile_set_unit(struct profile *profile, const char *unit);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile, profile_free);

/* Finds or adds a frame, copying its strings. frame_equal() says which frames are one. */
uint32_t profile_frame(struct profile *profile, const struct frame *frame);

/* The same for a frame with no place, by a name that need not end in a NUL. */
uint32_t profile_frame_named(struct profile *profile, const char *name, size_t length,
			     enum frame_kind kind);

/* Finds or adds the node for `frame` called from `parent`. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame);

/* Call it after changing frames in place, in a way that left no two of them equal. */
void profile_reindex_frames(struct profile *profile);

/* As profile_child(), but adding nothing: PROFILE_NONE if absent. */
uint32_t profile_find_child(const struct profile *profile, uint32_t parent, uint32_t frame);

/* A hint that this child will be asked for soon. */
void profile_expect_child(const struct profile *profile, uint32_t parent, uint32_t frame);

static inline void profile_add(struct profile *profile, uint32_t node, double weight,
			       uint64_t samples)
{
	profile->nodes.items[node].weight += weight;
	profile->nodes.items[node].samples += samples;
}

/* Not for the root. */
static inline const struct frame *profile_node_frame(const struct profile *profile, uint32_t node)
{
	return &profile->frames.items[profile->nodes.items[node].frame];
}

struct profile_sum profile_total(const struct profile *profile);

/* For each node, its own and all its descendants' sums. The caller frees the array. */
ALLOCATES struct profile_sum *profile_subtree_sums(const struct profile *profile);

typedef VEC(uint32_t) id_vec;

/* Replaces `frames` with the node's stack, root first. */
void profile_stack(const struct profile *profile, uint32_t node, id_vec *frames);

/* The memory that it holds, for budgets. */
size_t profile_bytes(const struct profile *profile);

/* Copies stacks from one profile to another, beneath a node there, and each node only once. */
struct profile_copier {
	struct profile *into;
	const struct profile *from;
	uint32_t beneath;    /* may change between copies */
	const bool *hidden;  /* by frame: those to leave out. May be NULL. */
	const bool *unlined; /* by frame: those that lose their running line. May be NULL. */

	/* These start empty. A node's copy holds while its mark is that of the node beneath. */
	id_vec copies, marks, frames, pending;
};

/* The node of `into` for a node of `from`. No weight is copied. */
uint32_t profile_copy_stack(struct profile_copier *copier, uint32_t node);
void profile_copier_free(struct profile_copier *copier);
DEFINE_AUTO_VALUE(profile_copier, profile_copier_free);
