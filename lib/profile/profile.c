#include "profile/profile.h"

#include <stdio.h>

struct profile *profile_new(const char *unit)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile_set_unit(profile, unit);
	vec_push(&profile->nodes, { .parent = PROFILE_NONE, .frame = PROFILE_NONE });
	return profile;
}

void profile_set_unit(struct profile *profile, const char *unit)
{
	snprintf(profile->unit, sizeof(profile->unit), "%s", unit);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vec_free(&profile->frames);
	vec_free(&profile->nodes);
	map_free(&profile->frame_index);
	map_free(&profile->child_index);
	map_free(&profile->place_index);
	arena_free(&profile->strings);
	free(profile);
}

/* Leaves in *key where the frame is, or would go: frames that collide take the next key. */
static uint32_t look_up_frame(const struct profile *profile, const struct frame *frame,
			      uint64_t *key)
{
	for (*key = frame_hash(frame);; ++*key) {
		const struct map_entry *entry = map_find(&profile->frame_index, *key);

		if (!entry)
			return PROFILE_NONE;
		if (frame_equal(&profile->frames.items[entry->value], frame))
			return (uint32_t)entry->value;
	}
}

void profile_reindex_frames(struct profile *profile)
{
	uint64_t key;

	map_clear(&profile->frame_index);
	for (uint32_t i = 0; i < profile->frames.count; i++)
		if (look_up_frame(profile, &profile->frames.items[i], &key) == PROFILE_NONE)
			map_insert(&profile->frame_index, key, NULL)->value = i;
}

/* Many frames share a module or a file, so each is kept once. */
static const char *intern_place(struct profile *profile, const char *place)
{
	struct map_entry *entry;

	if (!place || !*place)
		return NULL;
	entry = map_insert(&profile->place_index, hash_string(place, 0), NULL);
	if (!entry->pointer || strcmp(entry->pointer, place) != 0)
		entry->pointer = arena_strdup(&profile->strings, place);
	return entry->pointer;
}

uint32_t profile_frame(struct profile *profile, const struct frame *frame)
{
	struct frame copy = *frame;
	uint64_t key;
	uint32_t id;

	if (copy.root && (!copy.file || strnlen(copy.file, copy.root + 1ULL) <= copy.root))
		copy.root = 0;
	id = look_up_frame(profile, &copy, &key);
	if (id != PROFILE_NONE) {
		struct frame *known = &profile->frames.items[id];

		known->line = known->line ?: copy.line;
		return id;
	}
	copy.name = arena_strdup(&profile->strings, copy.name);
	copy.plain = intern_place(profile, copy.plain);
	copy.module = intern_place(profile, copy.module);
	copy.file = intern_place(profile, copy.file);
	id = (uint32_t)profile->frames.count;
	vec_push(&profile->frames, copy);
	map_insert(&profile->frame_index, key, NULL)->value = id;
	return id;
}

uint32_t profile_frame_named(struct profile *profile, const char *name, size_t length,
			     enum frame_kind kind)
{
	char small[256];
	AUTO_FREE char *large = length < sizeof(small) ? NULL : xmalloc(length + 1);
	char *text = large ?: small;

	*(char *)mempcpy(text, name, strnlen(name, length)) = '\0';
	return profile_frame(profile, &(struct frame){ .name = text, .kind = kind });
}

static uint64_t child_key(uint32_t parent, uint32_t frame)
{
	return (uint64_t)parent << 32 | frame;
}

/* A new stack's nodes are added in a row, so most directly follow their parent. Those are found
 * there and left out of the index, which then holds about one entry for each stack. */
static bool follows(const struct profile *profile, uint32_t parent, uint32_t frame)
{
	const struct node *next = &profile->nodes.items[parent + 1];

	return parent + 1 < profile->nodes.count && next->parent == parent && next->frame == frame;
}

uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame)
{
	uint32_t child = (uint32_t)profile->nodes.count;

	if (follows(profile, parent, frame))
		return parent + 1;
	if (child != parent + 1) {
		bool added;
		struct map_entry *entry =
			map_insert(&profile->child_index, child_key(parent, frame), &added);

		if (!added)
			return (uint32_t)entry->value;
		entry->value = child;
	}
	vec_push(&profile->nodes, { .parent = parent, .frame = frame });
	return child;
}

uint32_t profile_find_child(const struct profile *profile, uint32_t parent, uint32_t frame)
{
	const struct map_entry *entry;

	if (follows(profile, parent, frame))
		return parent + 1;
	entry = map_find(&profile->child_index, child_key(parent, frame));
	return entry ? (uint32_t)entry->value : PROFILE_NONE;
}

void profile_expect_child(const struct profile *profile, uint32_t parent, uint32_t frame)
{
	__builtin_prefetch(&profile->nodes.items[parent + 1]);
	map_expect(&profile->child_index, child_key(parent, frame));
}

struct profile_sum profile_total(const struct profile *profile)
{
	struct profile_sum total = {};

	vec_for_each(node, &profile->nodes) {
		total.weight += node->weight;
		total.samples += node->samples;
	}
	return total;
}

struct profile_sum *profile_subtree_sums(const struct profile *profile)
{
	struct profile_sum *sums = xcalloc(profile->nodes.count, sizeof(*sums));

	for (size_t i = profile->nodes.count; i-- > 0;) {
		const struct node *node = &profile->nodes.items[i];

		sums[i].weight += node->weight;
		sums[i].samples += node->samples;
		if (i != PROFILE_ROOT) {
			sums[node->parent].weight += sums[i].weight;
			sums[node->parent].samples += sums[i].samples;
		}
	}
	return sums;
}

void profile_stack(const struct profile *profile, uint32_t node, id_vec *frames)
{
	const struct node *nodes = profile->nodes.items;
	size_t depth = 0;

	for (uint32_t at = node; at != PROFILE_ROOT; at = nodes[at].parent)
		depth++;
	vec_resize(frames, depth);
	for (uint32_t at = node; at != PROFILE_ROOT; at = nodes[at].parent)
		frames->items[--depth] = nodes[at].frame;
}

size_t profile_bytes(const struct profile *profile)
{
	return vec_bytes(&profile->frames) + vec_bytes(&profile->nodes) +
	       map_bytes(&profile->frame_index) + map_bytes(&profile->child_index) +
	       map_bytes(&profile->place_index) + profile->strings.bytes;
}

static uint32_t copy_frame(struct profile_copier *copier, uint32_t frame)
{
	uint32_t *known = &copier->frames.items[frame];

	if (!*known) {
		struct frame copy = copier->from->frames.items[frame];

		copy.at = copier->unlined && copier->unlined[frame] ? 0 : copy.at;
		*known = profile_frame(copier->into, &copy) + 1;
	}
	return *known - 1;
}

uint32_t profile_copy_stack(struct profile_copier *copier, uint32_t node)
{
	const struct node *nodes = copier->from->nodes.items;
	uint32_t mark = copier->beneath + 1;
	uint32_t copy;

	vec_resize(&copier->copies, copier->from->nodes.count);
	vec_resize(&copier->marks, copier->from->nodes.count);
	vec_resize(&copier->frames, copier->from->frames.count);
	for (; node != PROFILE_ROOT && copier->marks.items[node] != mark; node = nodes[node].parent)
		vec_push(&copier->pending, node);
	copy = node == PROFILE_ROOT ? copier->beneath : copier->copies.items[node];
	while (copier->pending.count) {
		node = vec_pop(&copier->pending);
		if (!copier->hidden || !copier->hidden[nodes[node].frame])
			copy = profile_child(copier->into, copy,
					     copy_frame(copier, nodes[node].frame));
		copier->copies.items[node] = copy;
		copier->marks.items[node] = mark;
	}
	return copy;
}

void profile_copier_free(struct profile_copier *copier)
{
	vec_free(&copier->copies);
	vec_free(&copier->marks);
	vec_free(&copier->frames);
	vec_free(&copier->pending);
}
