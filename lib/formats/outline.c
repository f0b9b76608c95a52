#include "formats/outline.h"

#include "profile/namesakes.h"

/* A node that will be a row, with what orders it among its siblings. */
struct outline_child {
	const struct frame *frame;
	uint32_t node;
};

enum mark { LEFT_OUT, CANDIDATE, KEPT };

static bool carries_weight(const struct profile_sum *sum)
{
	return sum->weight > 0 || sum->samples > 0;
}

/* A path has no kinds, so of two children with one name the heavier is meant. */
static uint32_t child_named(const struct profile *profile, const struct profile_sum *sums,
			    uint32_t parent, const char *name)
{
	uint32_t best = PROFILE_NONE;

	for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
		uint32_t child = frame_answers_to(&profile->frames.items[frame], name) ?
					 profile_find_child(profile, parent, frame) :
					 PROFILE_NONE;

		if (child != PROFILE_NONE && carries_weight(&sums[child]) &&
		    (best == PROFILE_NONE || sums[child].weight > sums[best].weight))
			best = child;
	}
	return best;
}

static uint32_t keep_path(const struct profile *profile, const struct profile_sum *sums,
			  const struct write_options *options, uint8_t *marks)
{
	uint32_t node = PROFILE_ROOT;

	for (size_t i = 0; options && i < options->path_length; i++) {
		uint32_t child = child_named(profile, sums, node, options->path[i]);

		if (child == PROFILE_NONE)
			break;
		marks[node] = KEPT;
		node = child;
	}
	return node;
}

/* Doubles that are not negative order as their bits do. */
static uint64_t weight_key(const struct profile_sum *sum)
{
	uint64_t key;

	memcpy(&key, &sum->weight, sizeof(key));
	return key;
}

/* The *wanted-th greatest key, found a byte at a time. Leaves in *wanted how many of the keys that
 * equal it are among those greatest, and scrambles the keys. */
static uint64_t select_key(uint64_t *keys, size_t count, size_t *wanted)
{
	for (int shift = 56; shift >= 0; shift -= 8) {
		size_t histogram[256] = {};
		size_t left = 0;
		uint8_t byte = UINT8_MAX;

		for (size_t i = 0; i < count; i++)
			histogram[(uint8_t)(keys[i] >> shift)]++;
		for (; histogram[byte] < *wanted; byte--)
			*wanted -= histogram[byte];
		for (size_t i = 0; i < count; i++)
			if ((uint8_t)(keys[i] >> shift) == byte)
				keys[left++] = keys[i];
		count = left;
	}
	return keys[0];
}

/* A parent weighs no less than its child and comes before it, so what is kept is a tree. */
static void keep_heaviest(const struct profile *profile, const struct outline *outline,
			  size_t limit, uint8_t *marks)
{
	AUTO_FREE uint64_t *keys = xcalloc(profile->nodes.count, sizeof(*keys));
	size_t count = 0;
	size_t ties = limit;
	uint64_t least = 0;

	for (size_t i = outline->focus; i < profile->nodes.count; i++) {
		if (i == outline->focus || (marks[profile->nodes.items[i].parent] == CANDIDATE &&
					    carries_weight(&outline->sums[i]))) {
			marks[i] = CANDIDATE;
			keys[count++] = weight_key(&outline->sums[i]);
		}
	}
	if (count > limit)
		least = select_key(keys, count, &ties);
	for (size_t i = outline->focus; i < profile->nodes.count; i++) {
		uint64_t key = weight_key(&outline->sums[i]);

		if (marks[i] != CANDIDATE || key < least || (key == least && ties == 0))
			continue;
		ties -= key == least;
		marks[i] = KEPT;
	}
}

static int by_name(const void *left, const void *right)
{
	const struct frame *a = ((const struct outline_child *)left)->frame;
	const struct frame *b = ((const struct outline_child *)right)->frame;

	return strcmp(a->name, b->name) ?: COMPARE(a->kind, b->kind);
}

/* Groups the kept nodes by parent: node i's children are from starts[i] to starts[i + 1]. */
static struct outline_child *group_children(const struct profile *profile, const uint8_t *marks,
					    uint32_t *starts)
{
	size_t count = profile->nodes.count;
	struct outline_child *children;

	for (size_t i = 1; i < count; i++)
		starts[profile->nodes.items[i].parent] += marks[i] == KEPT;
	for (size_t i = 0; i < count; i++)
		starts[i + 1] += starts[i];
	children = xcalloc(starts[count] + 1, sizeof(*children));
	for (uint32_t i = 1; i < count; i++)
		if (marks[i] == KEPT)
			children[--starts[profile->nodes.items[i].parent]] =
				(struct outline_child){ profile_node_frame(profile, i), i };
	return children;
}

static void add_rows(const struct profile *profile, const uint8_t *marks, struct outline *outline)
{
	AUTO_FREE uint32_t *starts = xcalloc(profile->nodes.count + 1, sizeof(*starts));
	AUTO_FREE struct outline_child *children = group_children(profile, marks, starts);
	AUTO_FREE VEC(struct outline_row) pending = {};

	vec_reserve(&outline->rows, starts[profile->nodes.count] + 1);
	vec_push(&pending, { .node = PROFILE_ROOT, .parent = PROFILE_NONE });
	while (pending.count) {
		struct outline_row row = vec_pop(&pending);
		struct outline_child *first = &children[starts[row.node]];
		size_t count = starts[row.node + 1] - starts[row.node];

		if (count > 1)
			qsort(first, count, sizeof(*first), by_name);
		while (count--)
			vec_push(&pending,
				 { first[count].node, outline->rows.count, row.depth + 1 });
		vec_push(&outline->rows, row);
		outline->depth = MAX(outline->depth, row.depth);
	}
}

struct outline outline_make(const struct profile *profile, const struct write_options *options)
{
	struct outline outline = { .sums = profile_subtree_sums(profile) };
	AUTO_FREE uint8_t *marks = xcalloc(profile->nodes.count, sizeof(*marks));
	size_t limit = options ? options->max_nodes ?: DEFAULT_MAX_NODES : SIZE_MAX;

	outline.focus = keep_path(profile, outline.sums, options, marks);
	keep_heaviest(profile, &outline, limit, marks);
	add_rows(profile, marks, &outline);
	for (size_t i = 0; i < profile->nodes.count && !outline.pruned; i++)
		outline.pruned = marks[i] != KEPT && carries_weight(&outline.sums[i]);
	return outline;
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->rows);
	free(MOVE(outline->sums));
}
