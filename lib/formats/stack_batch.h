/* Adds stacks to a profile a few dozen at a time.
 *
 * Where a stack branches off, the tree's index is searched, and in a large profile that misses the
 * cache. A batch asks for each stack's next place in the index, and goes on with the other stacks
 * while it is fetched. So the time for a stack does not grow with the size of the profile. */
#pragma once

#include "profile/profile.h"

#define STACK_BATCH_SIZE 32

/* Set `profile`, and leave the rest zero. */
struct stack_batch {
	struct profile *profile;
	id_vec frames; /* the caller appends a stack's, root first */
	struct batched_stack {
		uint32_t node;
		size_t next, end; /* in `frames` */
		struct profile_sum sum;
	} stacks[STACK_BATCH_SIZE];
	size_t count;
};

/* Ends the stack whose frames were appended, which goes beneath a node. */
void stack_batch_add(struct stack_batch *batch, uint32_t beneath, struct profile_sum sum);

/* Until this is called, the profile may lack the last stacks. */
void stack_batch_flush(struct stack_batch *batch);
