/* Priority sampling (Duffield, Lund and Thorup, 2007), which bounds a read's stacks without bias.
 *
 * ClickHouse keeps the sums with the highest weight / u, for a uniform u. If the first that it left
 * out has the priority tau, each kept one stands for max(weight, tau). */
#pragma once

#include "profile/profile.h"

struct stack_sum {
	uint32_t cell;
	uint16_t expires; /* a partition that describes the stack */
	uint64_t stack;
	struct profile_sum sum;
	/* Turns a level's mean over its slice into its part of the mean over the window. Else 1. */
	double scale;
};

typedef VEC(struct stack_sum) stack_sum_vec;

/* Makes one cell's sums add up to its exact total: those of tau or more stay as they are, and the
 * lighter ones share the rest equally. Returns what is left, where there is no lighter one. */
struct profile_sum thin_restore_total(struct stack_sum *sums, size_t count, double tau,
				      struct profile_sum total);
