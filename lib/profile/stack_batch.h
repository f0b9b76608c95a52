/* Adds stacks to a profile's tree a few dozen at a time.
 *
 * Where a stack branches off, the tree's index is searched, and in a large profile that misses the
 * cache. A batch asks for the memory that each stack needs next, and goes on with the other stacks
 * while it is fetched. So the time for a stack hardly grows with the size of the profile. */
#pragma once

#include "profile/profile.h"

#define STACK_BATCH_SIZE 32

/* Set `profile`, and leave the rest zero. */
struct stack_batch {
	struct profile *profile;
	/* The caller appends each stack's frames, root first. A flush turns each into its node,
	 * and those stay until the next stack begins. */
	id_vec steps;
	struct batched_stack {
		uint32_t node;
		size_t next, end; /* in `steps` */
		struct profile_sum sum;
	} stacks[STACK_BATCH_SIZE];
	size_t count;
};

/* Begins a stack beneath a node, after a flush if the batch is full. */
void stack_batch_begin(struct stack_batch *batch, uint32_t beneath, struct profile_sum sum);

/* Until this is called, the profile may lack the last stacks. */
void stack_batch_flush(struct stack_batch *batch);
