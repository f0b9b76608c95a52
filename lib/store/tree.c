#include "store/tree.h"

static const struct tree_node root = { PROFILE_NONE, PROFILE_NONE };

static uint32_t *find_slot(const struct tree *tree, struct tree_node wanted)
{
	uint64_t key = ((uint64_t)wanted.parent << 32 | wanted.frame) * 0x9e3779b97f4a7c15ULL;
	size_t at = ((key ^ (key >> 32)) * 0xbf58476d1ce4e5b9ULL) >> 32;

	for (;; at++) {
		uint32_t *slot = &tree->slots[at & (tree->capacity - 1)];
		const struct tree_node *node = &tree->nodes.items[*slot];

		if (!*slot || (node->parent == wanted.parent && node->frame == wanted.frame))
			return slot;
	}
}

static void grow(struct tree *tree)
{
	free(tree->slots);
	tree->capacity = MAX(tree->capacity * 2, 1024);
	tree->slots = xcalloc(tree->capacity, sizeof(*tree->slots));
	for (uint32_t i = 1; i < tree->nodes.count; i++)
		if (tree->nodes.items[i].parent != i - 1)
			*find_slot(tree, tree->nodes.items[i]) = i;
}

uint32_t tree_child(void *context, uint32_t parent, uint32_t frame)
{
	struct tree *tree = context;
	struct tree_node node = { parent, frame };
	uint32_t next = parent + 1;
	uint32_t *slot;

	if (tree->nodes.count == 0)
		vec_push(&tree->nodes, root);
	if (next == tree->nodes.count)
		vec_push(&tree->nodes, node);
	if (tree->nodes.items[next].parent == parent && tree->nodes.items[next].frame == frame)
		return next;
	if (tree->indexed * 2 >= tree->capacity)
		grow(tree);
	slot = find_slot(tree, node);
	if (!*slot) {
		*slot = (uint32_t)tree->nodes.count;
		vec_push(&tree->nodes, node);
		tree->indexed++;
	}
	return *slot;
}

uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t frame)
{
	uint32_t next = parent + 1;

	if (next < tree->nodes.count && tree->nodes.items[next].parent == parent &&
	    tree->nodes.items[next].frame == frame)
		return next;
	return tree->slots ? *find_slot(tree, (struct tree_node){ parent, frame }) : 0;
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->nodes);
	free(tree->slots);
	*tree = (struct tree){};
}

void nodes_encode(const node_vec *nodes, size_t from, struct buf *out)
{
	for (size_t i = MAX(from, 1); i < nodes->count; i++) {
		uint64_t jump = i - 1 - nodes->items[i].parent;

		buf_add_varint(out, (uint64_t)nodes->items[i].frame << 1 | (jump != 0));
		if (jump)
			buf_add_varint(out, jump);
	}
}

bool nodes_decode(struct cursor in, node_vec *nodes)
{
	if (nodes->count == 0)
		vec_push(nodes, root);
	while (cursor_left(&in)) {
		uint64_t word = cursor_varint(&in);
		uint64_t jump = word & 1 ? cursor_varint(&in) : 0;

		if (jump >= nodes->count || word >> 1 >= PROFILE_NONE)
			return false;
		vec_push(nodes, { (uint32_t)(nodes->count - 1 - jump), (uint32_t)(word >> 1) });
	}
	return !in.failed;
}

uint32_t *nodes_depth_first_ranks(const node_vec *nodes)
{
	uint32_t *ranks = xcalloc(nodes->count + 1, sizeof(*ranks));
	AUTO_FREE uint32_t *below = xcalloc(nodes->count + 1, sizeof(*below));

	/* First each node's offset within its parent's subtree, from the sizes of its siblings. */
	for (size_t i = nodes->count; i-- > 1;) {
		uint32_t parent = nodes->items[i].parent;

		ranks[i] = below[parent] + 1;
		below[parent] += below[i] + 1;
	}
	for (size_t i = 1; i < nodes->count; i++)
		ranks[i] += ranks[nodes->items[i].parent];
	return ranks;
}

/* `mapped` holds an id plus one, so that zero means "not copied yet". */
void node_mapper_start(struct node_mapper *mapper, const node_vec *from)
{
	mapper->from = from;
	mapper->mapped.count = 0;
	vec_resize(&mapper->mapped, MAX(from->count, 1));
	mapper->mapped.items[PROFILE_ROOT] = PROFILE_ROOT + 1;
}

uint32_t node_mapper_copy(struct node_mapper *mapper, uint32_t node)
{
	const struct tree_node *from = mapper->from->items;
	uint32_t *mapped = mapper->mapped.items;
	uint32_t copy;

	for (; !mapped[node]; node = from[node].parent)
		vec_push(&mapper->pending, node);
	copy = mapped[node] - 1;
	while (mapper->pending.count) {
		node = vec_pop(&mapper->pending);
		copy = mapper->child(mapper->context, copy, from[node].frame);
		mapped[node] = copy + 1;
	}
	return copy;
}

void node_mapper_free(struct node_mapper *mapper)
{
	vec_free(&mapper->mapped);
	vec_free(&mapper->pending);
}
