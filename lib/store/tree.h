/* A prefix tree over the store's frame ids, at a third of the memory of a `struct profile`.
 * Node 0 is the root, and a node comes after its parent. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "profile/profile.h"

struct tree_node {
	uint32_t parent, frame;
};

typedef VEC(struct tree_node) node_vec;

/* All zeroes is an empty one. */
struct tree {
	node_vec nodes;
	/* Nodes by the hash of their parent and frame; 0 is free. Most nodes come right after their
	 * parent, and are found there instead. */
	uint32_t *slots;
	size_t capacity, indexed;
};

/* Finds or adds a node. `context` is a `struct tree`, so that this can be a mapper's `child`. */
uint32_t tree_child(void *context, uint32_t parent, uint32_t frame);

/* The same, but adding nothing: 0 if there is none. */
uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t frame);

void tree_free(struct tree *tree);
DEFINE_AUTO_VALUE(tree, tree_free);

/* Writes the nodes from index `from` on; the root is never written. */
void nodes_encode(const node_vec *nodes, size_t from, struct buf *out);

/* Appends to `nodes`, after giving it a root if it has none. False if the bytes make no tree. */
bool nodes_decode(struct cursor in, node_vec *nodes);

/* Each node's place in a depth-first walk. The caller frees the array. */
ALLOCATES uint32_t *nodes_depth_first_ranks(const node_vec *nodes);

/* Copies stacks into any other tree, each node only once. Set the first two members. */
struct node_mapper {
	uint32_t (*child)(void *context, uint32_t parent, uint32_t frame);
	void *context;
	const node_vec *from;
	id_vec mapped, pending;
};

/* Forgets what was copied before. */
void node_mapper_start(struct node_mapper *mapper, const node_vec *from);
uint32_t node_mapper_copy(struct node_mapper *mapper, uint32_t node);

void node_mapper_free(struct node_mapper *mapper);
DEFINE_AUTO_VALUE(node_mapper, node_mapper_free);
