#include "diff/match.h"

#include "base/text.h"
#include "diff/names.h"
#include "profile/namesakes.h"

/* Namesakes that have moved are compared each with each. */
#define MAX_MOVED 64

/* A function of one side. */
struct side_function {
	struct frame frame;
	int side;
	uint32_t next;	  /* the next of its name, on either side */
	uint32_t partner; /* PROFILE_NONE until one is found */
	uint32_t joined;
};

struct matching {
	VEC(struct side_function) candidates;
	struct map by_name, by_place[SIDES];
	struct arena names;
	struct buf name;
	bool by_shown_name; /* a side has no places, as folded text has none */
};

static void matching_free(struct matching *matching)
{
	vec_free(&matching->candidates);
	map_free(&matching->by_name);
	map_free(&matching->by_place[BASE]);
	map_free(&matching->by_place[TARGET]);
	arena_free(&matching->names);
	buf_free(&matching->name);
}
DEFINE_AUTO_VALUE(matching, matching_free);

static uint64_t function_key(const struct frame *frame)
{
	return frame_name_key(frame) + frame_place_key(frame);
}

static uint32_t add_candidate(struct matching *matching, int side, struct frame frame)
{
	bool added;
	struct map_entry *entry =
		map_insert(&matching->by_place[side], function_key(&frame), &added);
	uint32_t id = (uint32_t)matching->candidates.count;

	if (!added)
		return (uint32_t)entry->value;
	entry->value = id;
	entry = map_insert(&matching->by_name, frame_name_key(&frame), &added);
	frame.name = arena_strdup(&matching->names, frame.name);
	vec_push(&matching->candidates,
		 { frame, side, added ? PROFILE_NONE : (uint32_t)entry->value, PROFILE_NONE,
		   PROFILE_NONE });
	entry->value = id;
	return id;
}

/* A part that the compiler split off, such as "f.cold", may have no file of its own. */
static uint32_t add_part(struct matching *matching, int side, struct frame frame)
{
	const struct map_entry *first = map_find(&matching->by_name, frame_name_key(&frame));
	const struct side_function *all = matching->candidates.items;
	uint32_t id = first && !frame.file ? (uint32_t)first->value : PROFILE_NONE;

	for (int left = MAX_MOVED; id != PROFILE_NONE && left--; id = all[id].next)
		if (all[id].side == side && frame_same_module(&all[id].frame, &frame))
			return id;
	return add_candidate(matching, side, frame);
}

static uint32_t *add_side(struct matching *matching, int side, const struct profile *stacks)
{
	uint32_t *ids = xcalloc(stacks->frames.count + 1, sizeof(*ids));

	for (int parts = 0; parts < 2; parts++) {
		for (size_t i = 0; i < stacks->frames.count; i++) {
			struct frame frame = stacks->frames.items[i];
			const char *own =
				matching->by_shown_name ? frame.name : frame_plain_name(&frame);

			name_normalize(own, &matching->name);
			frame.name = buf_text(&matching->name);
			frame.plain = NULL;
			frame.at = 0;
			frame.kind = frame.kind == FRAME_INLINED ? FRAME_USER : frame.kind;
			if (parts != text_equal(own, frame.name))
				ids[i] = (parts ? add_part : add_candidate)(matching, side, frame);
		}
	}
	return ids;
}

static bool has_root(const struct frame *frame)
{
	return frame->root || (frame->file && frame->file[0] != '/');
}

/* How alike two namesakes' places are; 0 if they cannot be one function. */
static size_t likeness(const struct frame *a, const struct frame *b)
{
	const char *left = frame_path(a), *right = frame_path(b);
	size_t i = strlen(left), j = strlen(right), folders = 0;

	if (!*left || !*right)
		return frame_same_module(a, b);
	if (text_equal(left, right))
		return SIZE_MAX / 2 + frame_same_module(a, b);
	if (has_root(a) && has_root(b))
		return 0;
	for (; i && j && left[i - 1] == right[j - 1]; i--, j--)
		folders += left[i - 1] == '/';
	folders += (!i && right[j - 1] == '/') || (!j && left[i - 1] == '/');
	return folders ? 2 * folders + frame_same_module(a, b) : 0;
}

static void marry(struct side_function *all, uint32_t a, uint32_t b)
{
	all[a].partner = b;
	all[b].partner = a;
}

static int by_line(const void *left, const void *right, void *context)
{
	const struct side_function *all = context;

	return COMPARE(all[*(const uint32_t *)left].frame.line,
		       all[*(const uint32_t *)right].frame.line);
}

/* The most alike first. Equals go by their order in the file, as anonymous functions must. */
static void match_moved(struct side_function *all, id_vec single[SIDES])
{
	for (int side = 0; side < SIDES; side++)
		qsort_r(single[side].items, single[side].count, sizeof(uint32_t), by_line, all);
	for (;;) {
		uint32_t base = 0, target = 0;
		size_t best = 0;

		vec_for_each(a, &single[BASE]) {
			vec_for_each(b, &single[TARGET]) {
				if (all[*a].partner != PROFILE_NONE ||
				    all[*b].partner != PROFILE_NONE ||
				    likeness(&all[*a].frame, &all[*b].frame) <= best)
					continue;
				best = likeness(&all[*a].frame, &all[*b].frame);
				base = *a;
				target = *b;
			}
		}
		if (!best)
			return;
		marry(all, base, target);
	}
}

static void match_name(struct matching *matching, uint32_t first, id_vec single[SIDES])
{
	struct side_function *all = matching->candidates.items;
	size_t count = 0;

	single[BASE].count = single[TARGET].count = 0;
	for (uint32_t id = first; id != PROFILE_NONE; id = all[id].next, count++) {
		const struct map_entry *same =
			map_find(&matching->by_place[!all[id].side], function_key(&all[id].frame));

		if (same)
			marry(all, id, (uint32_t)same->value);
		else
			vec_push(&single[all[id].side], id);
	}
	if (!single[BASE].count || !single[TARGET].count)
		return;
	if (count == SIDES)
		marry(all, single[BASE].items[0], single[TARGET].items[0]);
	else if (MAX(single[BASE].count, single[TARGET].count) <= MAX_MOVED)
		match_moved(all, single);
}

static bool has_places(const struct profile *stacks)
{
	vec_for_each(frame, &stacks->frames)
		if (frame->module || frame->file)
			return true;
	return false;
}

void match_functions(struct profile *tree, const struct side sides[SIDES], uint32_t *joined[SIDES])
{
	AUTO(matching) struct matching matching = {};
	id_vec single[SIDES] = {};
	struct side_function *all;

	matching.by_shown_name =
		!has_places(sides[BASE].stacks) || !has_places(sides[TARGET].stacks);
	for (int side = 0; side < SIDES; side++)
		joined[side] = add_side(&matching, side, sides[side].stacks);
	map_for_each(first, &matching.by_name)
		match_name(&matching, (uint32_t)first->value, single);
	all = matching.candidates.items;
	vec_for_each(one, &matching.candidates) {
		if (one->joined == PROFILE_NONE)
			one->joined = profile_frame(tree, &one->frame);
		if (one->partner != PROFILE_NONE)
			all[one->partner].joined = one->joined;
	}
	for (int side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < sides[side].stacks->frames.count; i++)
			joined[side][i] = all[joined[side][i]].joined;
		vec_free(&single[side]);
	}
	profile_name_namesakes(tree);
}
