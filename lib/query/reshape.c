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

static uint32_t find_on_stack(struct reshaper *reshaper, uint32_t node, uint32_t frame)
{
	const struct node *nodes = reshaper->made->nodes.items;

	for (; node != PROFILE_ROOT; node = nodes[node].parent, reshaper->steps++)
		if (nodes[node].frame == frame)
			return node;
	return PROFILE_NONE;
}

int profile_fold_recursion(const struct profile *profile, const struct budget *budget,
			   struct profile **ret, struct error *err)
{
	AUTO(profile) struct profile *made = profile_with_frames_of(profile);
	AUTO_FREE uint32_t *folded = xcalloc(profile->nodes.count, sizeof(*folded));
	AUTO_FREE bool *seen = xcalloc(profile->frames.count + 1, sizeof(*seen));
	struct reshaper reshaper = { .made = made, .budget = budget };

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (i != PROFILE_ROOT) {
			uint32_t parent = folded[node->parent];

			folded[i] = seen[node->frame] ?
					    find_on_stack(&reshaper, parent, node->frame) :
					    PROFILE_NONE;
			if (folded[i] == PROFILE_NONE)
				folded[i] = profile_child(made, parent, node->frame);
			seen[node->frame] = true;
		}
		profile_add(made, folded[i], node->weight, node->samples);
		if (check(&reshaper, err) < 0)
			return error_wrap(err, "cannot fold recursion");
	}
	*ret = MOVE(made);
	return 0;
}
