#include "query/reshape.h"

#define STEPS_A_CHECK 65536

struct reshaper {
	struct profile *made;
	const struct budget *budget;
	size_t steps; /* since the budget was checked */
};

struct profile *profile_with_frames_of(const struct profile *profile)
{
	struct profile *made = profile_new(profile->unit);

	vec_for_each(frame, &profile->frames)
		profile_frame(made, frame);
	return made;
}

static int check(struct reshaper *reshaper, struct error *err)
{
	if (reshaper->steps < STEPS_A_CHECK)
		return 0;
	reshaper->steps = 0;
	if (budget_check(reshaper->budget, profile_bytes(reshaper->made), err) < 0)
		return error_hint(err, "choose fewer stacks with 'match' or 'focus'");
	return 0;
}

static uint32_t add_reversed(struct profile *made, const id_vec *stack)
{
	uint32_t node = PROFILE_ROOT;
	size_t labels = 0;

	while (labels < stack->count &&
	       made->frames.items[stack->items[labels]].kind == FRAME_LABEL)
		node = profile_child(made, node, stack->items[labels++]);
	for (size_t i = stack->count; i-- > labels;)
		node = profile_child(made, node, stack->items[i]);
	return node;
}

int profile_invert(const struct profile *profile, const struct budget *budget, struct profile **ret,
		   struct error *err)
{
	AUTO(profile) struct profile *made = profile_with_frames_of(profile);
	struct reshaper reshaper = { .made = made, .budget = budget };
	AUTO_FREE id_vec stack = {};

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (node->weight == 0 && !node->samples)
			continue;
		profile_stack(profile, i, &stack);
		profile_add(made, add_reversed(made, &stack), node->weight, node->samples);
		reshaper.steps += stack.count;
		if (check(&reshaper, err) < 0)
			return error_wrap(err, "cannot invert the stacks");
	}
	*ret = MOVE(made);
	return 0;
}

struct folder {
	struct reshaper reshaper;
	bool *seen;	 /* by frame: whether any folded stack has it yet */
	VEC(bool) first; /* by folded node: whether no caller of it has the same frame */
};

/* The folded node for a call from `caller` to `frame`. */
static uint32_t fold_call(struct folder *folder, uint32_t caller, uint32_t frame)
{
	struct profile *made = folder->reshaper.made;
	uint32_t earlier = folder->seen[frame] ? caller : PROFILE_ROOT;
	bool loses_one = false;
	uint32_t child;

	for (; earlier != PROFILE_ROOT && made->nodes.items[earlier].frame != frame;
	     earlier = made->nodes.items[earlier].parent, folder->reshaper.steps++)
		loses_one |= folder->first.items[earlier];
	if (earlier != PROFILE_ROOT && !loses_one)
		return earlier;
	child = profile_child(made, caller, frame);
	vec_resize(&folder->first, made->nodes.count);
	folder->first.items[child] = earlier == PROFILE_ROOT;
	folder->seen[frame] = true;
	return child;
}

static void folder_free(struct folder *folder)
{
	free(folder->seen);
	vec_free(&folder->first);
}
DEFINE_AUTO_VALUE(folder, folder_free);

int profile_fold_recursion(const struct profile *profile, const struct budget *budget,
			   struct profile **ret, struct error *err)
{
	AUTO(profile) struct profile *made = profile_with_frames_of(profile);
	AUTO_FREE uint32_t *folded = xcalloc(profile->nodes.count, sizeof(*folded));
	AUTO(folder) struct folder folder = {
		.reshaper = { .made = made, .budget = budget },
		.seen = xcalloc(profile->frames.count + 1, sizeof(bool)),
	};

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (i != PROFILE_ROOT)
			folded[i] = fold_call(&folder, folded[node->parent], node->frame);
		profile_add(made, folded[i], node->weight, node->samples);
		if (check(&folder.reshaper, err) < 0)
			return error_wrap(err, "cannot fold recursion");
	}
	*ret = MOVE(made);
	return 0;
}
