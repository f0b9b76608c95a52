#include "formats/stack_batch.h"

/* Whether profile_child() will find or add this child without its index. */
static bool needs_no_index(const struct profile *profile, uint32_t parent, uint32_t frame)
{
	const struct node *next = &profile->nodes.items[parent + 1];

	return parent + 1 == profile->nodes.count ||
	       (next->parent == parent && next->frame == frame);
}

/* Adds frames until one needs a place in the index that is not fetched yet. True at the end. */
static bool advance(struct stack_batch *batch, struct batched_stack *stack, bool asked)
{
	for (; stack->next < stack->end; stack->next++, asked = false) {
		uint32_t frame = batch->frames.items[stack->next];

		if (!asked && !needs_no_index(batch->profile, stack->node, frame)) {
			profile_expect_child(batch->profile, stack->node, frame);
			return false;
		}
		stack->node = profile_child(batch->profile, stack->node, frame);
	}
	profile_add(batch->profile, stack->node, stack->sum.weight, stack->sum.samples);
	return true;
}

void stack_batch_flush(struct stack_batch *batch)
{
	for (bool asked = false; batch->count; asked = true) {
		size_t left = 0;

		for (size_t i = 0; i < batch->count; i++)
			if (!advance(batch, &batch->stacks[i], asked))
				batch->stacks[left++] = batch->stacks[i];
		batch->count = left;
	}
	batch->frames.count = 0;
}

void stack_batch_add(struct stack_batch *batch, uint32_t beneath, struct profile_sum sum)
{
	size_t first = batch->count ? batch->stacks[batch->count - 1].end : 0;

	batch->stacks[batch->count++] =
		(struct batched_stack){ beneath, first, batch->frames.count, sum };
	if (batch->count == STACK_BATCH_SIZE)
		stack_batch_flush(batch);
}
