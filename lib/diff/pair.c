#include "diff/pair.h"

#include <math.h>

#include "base/text.h"
#include "diff/attribution.h"
#include "diff/match.h"
#include "diff/names.h"
#include "languages/layer.h"
#include "query/reshape.h"
#include "query/tree.h"

/* A module has moved if each side has this much of it at offsets that the other lacks. */
#define MOVED_SHARE	 0.02
#define MUCH_MOVED_SHARE 0.2
/* A function is missing from a side if sampling alone would miss it less often than this. */
#define MISSING_CHANCE 0.002

static struct both *reset(struct both *array, size_t count)
{
	free(array);
	return xcalloc(count + 1, sizeof(*array));
}

static void add_up(struct pair *pair)
{
	const struct profile *tree = pair->tree;
	AUTO_FREE uint32_t *frames = xcalloc(tree->nodes.count, sizeof(*frames));
	AUTO_FREE uint32_t *repeats = NULL;

	pair->self = reset(pair->self, tree->nodes.count);
	pair->total = reset(pair->total, tree->nodes.count);
	pair->function_self = reset(pair->function_self, tree->frames.count);
	pair->function_total = reset(pair->function_total, tree->frames.count);
	for (int side = 0; side < SIDES; side++)
		vec_for_each(entry, &pair->sides[side].entries)
			amount_add(&pair->self[entry->node].of[side], entry->amount);
	for (size_t i = 0; i < tree->nodes.count; i++)
		frames[i] = tree->nodes.items[i].frame;
	repeats = tree_count_repeats(tree, frames, tree->frames.count);
	for (size_t i = tree->nodes.count; i-- > 0;) {
		both_add(&pair->total[i], &pair->self[i]);
		if (i == PROFILE_ROOT)
			break;
		both_add(&pair->total[tree->nodes.items[i].parent], &pair->total[i]);
		both_add(&pair->function_self[frames[i]], &pair->self[i]);
		if (!repeats[i])
			both_add(&pair->function_total[frames[i]], &pair->total[i]);
	}
}

/* Adds the nodes of `from` to the tree with the given frames. The caller frees where each went. */
static uint32_t *graft(struct profile *tree, const struct profile *from, const uint32_t *frames)
{
	uint32_t *moved = xcalloc(from->nodes.count, sizeof(*moved));

	for (size_t i = 1; i < from->nodes.count; i++) {
		moved[i] = moved[from->nodes.items[i].parent];
		if (frames[i] == PROFILE_NONE)
			continue;
		/* A hook's cost is no part of the code that set it off. */
		if (text_equal(tree->frames.items[frames[i]].name, FRAME_TRACING))
			moved[i] = PROFILE_ROOT;
		moved[i] = profile_child(tree, moved[i], frames[i]);
	}
	return moved;
}

static void move_entries(struct side *side, const uint32_t *moved)
{
	vec_for_each(entry, &side->entries)
		entry->node = moved[entry->node];
}

void pair_rebuild(struct pair *pair, const uint32_t *frames)
{
	AUTO(profile) struct profile *old = pair->tree;
	AUTO_FREE uint32_t *moved = NULL;

	pair->tree = profile_with_frames_of(old);
	moved = graft(pair->tree, old, frames);
	move_entries(&pair->sides[BASE], moved);
	move_entries(&pair->sides[TARGET], moved);
	add_up(pair);
}

static uint32_t stand_in(struct profile *tree, enum attribution attribution)
{
	struct frame interpreter = { .name = FRAME_INTERPRETER, .layer = LAYER_INTERPRETER };
	struct frame tracing = { .name = FRAME_TRACING, .kind = FRAME_KERNEL };

	if (attribution == LEFT_OUT)
		return PROFILE_NONE;
	return profile_frame(tree, attribution == AS_TRACING ? &tracing : &interpreter);
}

static void join_side(struct pair *pair, const uint32_t *joined, struct side *side)
{
	AUTO(profile) struct profile *own = MOVE(side->stacks);
	AUTO_FREE uint32_t *frames = xcalloc(own->nodes.count, sizeof(*frames));
	AUTO_FREE uint8_t *attributions = attribute_nodes(own, side->shows_interpreter);
	AUTO_FREE uint32_t *moved = NULL;

	for (size_t i = 1; i < own->nodes.count; i++) {
		uint32_t frame = own->nodes.items[i].frame;
		uint32_t caller = own->nodes.items[own->nodes.items[i].parent].frame;
		/* "f" calling "f.part.0" is no recursion. */
		bool split = caller != PROFILE_NONE && caller != frame &&
			     joined[caller] == joined[frame];

		if (attributions[i] != KEPT)
			frames[i] = stand_in(pair->tree, attributions[i]);
		else
			frames[i] = split ? PROFILE_NONE : joined[frame];
	}
	moved = graft(pair->tree, own, frames);
	move_entries(side, moved);
}

struct module {
	struct both all, one_sided;
};

static double one_sided_share(const struct module *module, int side)
{
	const struct amount *own = &module->one_sided.of[side];

	return own->weight <= 0 ? 0 : own->weight / module->all.of[side].weight;
}

static bool has_moved(const struct module *module)
{
	return MIN(one_sided_share(module, BASE), one_sided_share(module, TARGET)) >= MOVED_SHARE;
}

static bool has_moved_much(const struct module *module)
{
	return has_moved(module) && MAX(one_sided_share(module, BASE),
					one_sided_share(module, TARGET)) >= MUCH_MOVED_SHARE;
}

static bool is_one_sided(const struct both *both)
{
	return both_only(both, BASE) || both_only(both, TARGET);
}

bool pair_surely_one_sided(const struct pair *pair, const struct both *both)
{
	int side = both_only(both, BASE) ? BASE : TARGET;
	double part = pair->sides[side].total.samples / both_samples(&pair->total[PROFILE_ROOT]);

	return is_one_sided(both) && pow(part, both->of[side].samples) < MISSING_CHANCE;
}

/* For each frame, the frame that pools its module's unnamed functions, or itself. */
static uint32_t *find_pools(struct profile *tree)
{
	size_t count = tree->frames.count;
	uint32_t *pools = xcalloc(count + 1, sizeof(*pools));
	AUTO(buf) struct buf name = {};

	for (uint32_t i = 0; i < count; i++) {
		struct frame frame = tree->frames.items[i];

		pools[i] = i;
		if (name_of_unnamed(frame.name, &name))
			pools[i] = profile_frame_named(tree, name.data, name.size, frame.kind);
	}
	return pools;
}

/* An offset names a function only within one build. Once many have moved, one that both sides
 * have is likely two functions. Returns whether any frame is left in a pool. */
static bool keep_moved(struct pair *pair, uint32_t *pools, size_t count)
{
	AUTO_FREE struct module *modules = xcalloc(pair->tree->frames.count + 1, sizeof(*modules));

	for (size_t i = 0; i < count; i++) {
		if (pools[i] == i)
			continue;
		both_add(&modules[pools[i]].all, &pair->function_total[i]);
		if (pair_surely_one_sided(pair, &pair->function_total[i]))
			both_add(&modules[pools[i]].one_sided, &pair->function_total[i]);
	}
	for (uint32_t i = 0; i < count; i++)
		if (is_one_sided(&pair->function_total[i]) ? !has_moved(&modules[pools[i]]) :
							     !has_moved_much(&modules[pools[i]]))
			pools[i] = i;
	for (uint32_t i = 0; i < pair->tree->frames.count; i++)
		if (has_moved(&modules[i]))
			vec_push(&pair->pooled, i);
	return pair->pooled.count;
}

static void pool_unnamed(struct pair *pair)
{
	struct profile *tree = pair->tree;
	size_t count = tree->frames.count;
	AUTO_FREE uint32_t *pools = find_pools(tree);
	AUTO_FREE uint32_t *frames = xcalloc(tree->nodes.count, sizeof(*frames));

	if (!keep_moved(pair, pools, count)) {
		if (tree->frames.count > count)
			add_up(pair);
		return;
	}
	for (size_t i = 1; i < tree->nodes.count; i++) {
		uint32_t frame = tree->nodes.items[i].frame;
		uint32_t caller = tree->nodes.items[tree->nodes.items[i].parent].frame;
		bool repeats = pools[frame] != frame && caller != PROFILE_NONE &&
			       pools[caller] == pools[frame];

		frames[i] = repeats ? PROFILE_NONE : pools[frame];
	}
	pair_rebuild(pair, frames);
}

static int check(const struct pair *pair, const struct budget *budget, struct error *err)
{
	size_t bytes =
		profile_bytes(pair->tree) + 2 * pair->tree->nodes.count * sizeof(struct both) +
		vec_bytes(&pair->sides[BASE].entries) + vec_bytes(&pair->sides[TARGET].entries);

	if (budget_check(budget, bytes, err) < 0)
		return error_hint(err, "compare shorter windows, or choose less with 'match'");
	return 0;
}

int pair_join(struct pair *pair, const struct budget *budget, struct error *err)
{
	uint32_t *joined[SIDES];

	pair->tree = profile_new(pair->sides[BASE].stacks->unit);
	match_functions(pair->tree, pair->sides, joined);
	for (int side = 0; side < SIDES; side++) {
		join_side(pair, joined[side], &pair->sides[side]);
		free(joined[side]);
	}
	if (check(pair, budget, err) < 0)
		return error_code(err->code);
	add_up(pair);
	pool_unnamed(pair);
	return check(pair, budget, err);
}

double pair_share(const struct pair *pair, const struct both *both)
{
	double share = 0;

	for (int side = 0; side < SIDES; side++)
		if (both->of[side].weight > 0)
			share += both->of[side].weight / pair->sides[side].total.weight / SIDES;
	return share;
}

void pair_free(struct pair *pair)
{
	side_free(&pair->sides[BASE]);
	side_free(&pair->sides[TARGET]);
	profile_free(MOVE(pair->tree));
	free(MOVE(pair->self));
	free(MOVE(pair->total));
	free(MOVE(pair->function_self));
	free(MOVE(pair->function_total));
	vec_free(&pair->absorbed);
	vec_free(&pair->pooled);
}
