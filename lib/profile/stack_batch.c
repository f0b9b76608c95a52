#include "profile/stack_batch.h"

/* Asks for both places where the stack's next node may be: after its last, and in the index. */
static void expect_next(const struct stack_batch *batch, const struct batched_stack *stack)
{
	__builtin_prefetch(&batch->profile->nodes.items[stack->node], 1);
	if (stack->next < stack->end)
		profile_expect_child(batch->profile, stack->node, batch->steps.items[stack->next]);
}

/* Adds frames until it needs memory that it has not asked for. True at the stack's end. */
static bool advance(struct stack_batch *batch, struct batched_stack *stack)
{
	struct profile *profile = batch->profile;
	uint32_t *steps = batch->steps.items;
	uint32_t node = stack->node;
	size_t at = stack->next;

	while (at < stack->end) {
		const struct node *after = &profile->nodes.items[node + 1];

		if (node + 1 == profile->nodes.count) {
			vec_push(&profile->nodes, { .parent = node, .frame = steps[at] });
		} else if (after->parent != node || after->frame != steps[at]) {
			if (at != stack->next)
				break;
			node = profile_child(profile, node, steps[at]);
			steps[at++] = node;
			if (node + 1 == profile->nodes.count)
				continue;
			stack->node = node;
			stack->next = at;
			return false;
		}
		steps[at++] = ++node;
	}
	stack->node = node;
	stack->next = at;
	return at == stack->end;
}

void stack_batch_flush(struct stack_batch *batch)
{
	if (batch->count)
		batch->stacks[batch->count - 1].end = batch->steps.count;
	while (batch->count) {
		size_t left = 0;

		for (size_t i = 0; i < batch->count; i++)
			expect_next(batch, &batch->stacks[i]);
		for (size_t i = 0; i < batch->count; i++) {
			struct batched_stack *stack = &batch->stacks[i];

			if (advance(batch, stack))
				profile_add(batch->profile, stack->node, stack->sum.weight,
					    stack->sum.samples);
			else
				batch->stacks[left++] = *stack;
		}
		batch->count = left;
	}
}

void stack_batch_begin(struct stack_batch *batch, uint32_t beneath, struct profile_sum sum)
{
	if (batch->count == STACK_BATCH_SIZE)
		stack_batch_flush(batch);
	if (batch->count)
		batch->stacks[batch->count - 1].end = batch->steps.count;
	else
		batch->steps.count = 0;
	batch->stacks[batch->count++] =
		(struct batched_stack){ beneath, .next = batch->steps.count, .sum = sum };
}
