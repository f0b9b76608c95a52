#include "store/sites.h"

/* Past this many, a site's lines are not searched. One that is added twice only costs space. */
#define MOST_SEARCHED 4096

#define LEAF PROFILE_NONE

/* The flags of a stored line. */
enum { LINE_OF_LEAF = 1, LINE_NEW_FIRST = 2, LINE_FLAGS = 4 };

/* A node stands for the call that leads to it, or for its function as a leaf. */
static uint64_t key_of(const node_vec *nodes, uint32_t node, bool leaf)
{
	const struct tree_node *own = &nodes->items[node];

	return leaf ? (uint64_t)own->frame << 32 | LEAF :
		      (uint64_t)nodes->items[own->parent].frame << 32 | own->frame;
}

static uint64_t *latest_first(struct sites *sites, uint64_t key)
{
	return &map_insert(&sites->firsts, key >> 32, NULL)->value;
}

/* Returns the site's place in the list, plus one. */
static uint32_t add_line(struct sites *sites, uint64_t key, struct frame_line line)
{
	struct map_entry *entry = map_insert(&sites->index, key, NULL);
	struct site_line added = { line, sites->line_count++ };
	struct site *site;

	if (!entry->value) {
		vec_push(&sites->list, { 1, .usual = added });
		return entry->value = sites->list.count;
	}
	site = &sites->list.items[entry->value - 1];
	if (!(site->count & (site->count - 1)))
		site->others = xreallocarray(site->others, 2ULL * site->count - 1, sizeof(added));
	site->others[site->count++ - 1] = added;
	return entry->value;
}

static void write_line(struct sites *sites, uint32_t node, bool leaf, uint64_t *first,
		       struct frame_line line)
{
	bool new_first = line.at && line.first != *first;

	buf_add_zigzag(&sites->unwritten, ((int64_t)node - sites->last_node) * LINE_FLAGS +
						  leaf * LINE_OF_LEAF + new_first * LINE_NEW_FIRST);
	if (new_first)
		buf_add_varint(&sites->unwritten, *first = line.first);
	buf_add_zigzag(&sites->unwritten, (int64_t)line.at - (int64_t)*first);
	sites->last_node = node;
}

bool sites_decode(struct cursor in, const node_vec *nodes, struct sites *sites)
{
	while (cursor_left(&in)) {
		int64_t word = cursor_zigzag(&in);
		uint32_t node = sites->last_node + (uint32_t)(word >> 2), at;
		uint64_t key, *first;

		if (node == PROFILE_ROOT || node >= nodes->count)
			return false;
		key = key_of(nodes, node, word & LINE_OF_LEAF);
		first = latest_first(sites, key);
		if (word & LINE_NEW_FIRST)
			*first = (uint32_t)cursor_varint(&in);
		at = (uint32_t)(*first + (uint64_t)cursor_zigzag(&in));
		add_line(sites, key, (struct frame_line){ at, at ? *first : 0 });
		sites->last_node = node;
	}
	return !in.failed;
}

size_t sites_bytes(const struct sites *sites)
{
	return vec_bytes(&sites->list) + map_bytes(&sites->index) + map_bytes(&sites->firsts) +
	       2 * sizeof(struct site_line) * (sites->line_count - sites->list.count);
}

void sites_free(struct sites *sites)
{
	vec_for_each(site, &sites->list)
		free(site->others);
	vec_free(&sites->list);
	map_free(&sites->index);
	map_free(&sites->firsts);
	buf_free(&sites->unwritten);
	*sites = (struct sites){};
}

void site_path_start(struct site_path *path, struct sites *sites, const node_vec *tree)
{
	path->sites = sites;
	path->tree = tree;
	path->nodes.count = path->found.count = 0;
}

static bool is_leaf(const struct site_path *path, size_t depth)
{
	return depth + 1 == path->nodes.count;
}

static uint32_t node_for(const struct site_path *path, size_t depth)
{
	return path->nodes.items[depth + !is_leaf(path, depth)];
}

uint64_t site_path_key(const struct site_path *path, size_t depth)
{
	return key_of(path->tree, node_for(path, depth), is_leaf(path, depth));
}

bool site_path_has(struct site_path *path, size_t depth)
{
	const struct map_entry *entry =
		path->found.items[depth] ?
			NULL :
			map_find(&path->sites->index, site_path_key(path, depth));

	if (entry)
		path->found.items[depth] = (uint32_t)entry->value;
	return path->found.items[depth];
}

/* A node comes after its parent, so the two paths meet where their numbers do. */
void site_path_move(struct site_path *path, uint32_t node)
{
	id_vec *nodes = &path->nodes;
	size_t kept;

	for (;;) {
		uint32_t last = nodes->count ? vec_last(nodes) : PROFILE_ROOT;

		if (last == node)
			break;
		if (last > node) {
			nodes->count--;
		} else {
			vec_push(&path->scratch, node);
			node = path->tree->items[node].parent;
		}
	}
	kept = nodes->count ? nodes->count - 1 : 0;
	while (path->scratch.count)
		vec_push(nodes, vec_pop(&path->scratch));
	path->found.count = kept;
	vec_resize(&path->found, nodes->count);
	for (size_t depth = kept; depth < nodes->count; depth++)
		site_path_has(path, depth);
}

uint32_t site_path_choices(const struct site_path *path, size_t depth, uint32_t known)
{
	uint32_t found = path->found.items[depth], low = 0, high;
	const struct site *site;

	if (!found)
		return 0;
	site = &path->sites->list.items[found - 1];
	high = site->count;
	if (site_line(site, high - 1)->number < known)
		return high;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (site_line(site, middle)->number < known)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t site_path_choose(struct site_path *path, size_t depth, struct frame_line line)
{
	struct sites *sites = path->sites;
	uint32_t count = 0;
	uint64_t key;

	line.first = line.at ? line.first : 0;
	if (site_path_has(path, depth)) {
		const struct site *site = &sites->list.items[path->found.items[depth] - 1];

		count = site->count;
		for (uint32_t choice = 0; choice < MIN(count, MOST_SEARCHED); choice++) {
			const struct frame_line *known = &site_line(site, choice)->line;

			if (known->at == line.at && known->first == line.first)
				return choice;
		}
	}
	key = site_path_key(path, depth);
	write_line(sites, node_for(path, depth), is_leaf(path, depth), latest_first(sites, key),
		   line);
	path->found.items[depth] = add_line(sites, key, line);
	return count;
}

void site_path_free(struct site_path *path)
{
	vec_free(&path->nodes);
	vec_free(&path->found);
	vec_free(&path->scratch);
}
