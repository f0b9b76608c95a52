#include "query/tree.h"

struct tree_order tree_order_make(const struct profile *profile)
{
	const struct node *nodes = profile->nodes.items;
	size_t count = profile->nodes.count;
	AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	struct tree_order order = { xcalloc(count, sizeof(uint32_t)),
				    xcalloc(count, sizeof(uint32_t)),
				    xcalloc(count, sizeof(uint32_t)) };

	for (size_t i = count; i-- > 1;)
		sizes[nodes[i].parent] += ++sizes[i];
	/* A node's end moves on as each child takes its room. */
	order.end[PROFILE_ROOT] = 1;
	for (uint32_t i = 1; i < count; i++) {
		order.place[i] = order.end[nodes[i].parent];
		order.end[nodes[i].parent] += sizes[i];
		order.end[i] = order.place[i] + 1;
		order.node_at[order.place[i]] = i;
	}
	return order;
}

void tree_order_free(struct tree_order *order)
{
	free(MOVE(order->node_at));
	free(MOVE(order->place));
	free(MOVE(order->end));
}

uint32_t *tree_count_repeats(const struct profile *profile, const uint32_t *keys, size_t key_count)
{
	AUTO(tree_order) struct tree_order order = tree_order_make(profile);
	AUTO_FREE uint32_t *open = xcalloc(key_count + 1, sizeof(*open));
	AUTO_FREE id_vec stack = {};
	uint32_t *repeats = xcalloc(profile->nodes.count, sizeof(*repeats));

	for (uint32_t place = 1; place < profile->nodes.count; place++) {
		uint32_t node = order.node_at[place];

		if (keys[node] == PROFILE_NONE)
			continue;
		while (stack.count && order.end[vec_last(&stack)] <= place)
			open[keys[vec_pop(&stack)]]--;
		repeats[node] = open[keys[node]]++;
		vec_push(&stack, node);
	}
	return repeats;
}
