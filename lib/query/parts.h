/* What a profile's tree does not say of its weight: what it waited for, and which build it is of.
 */
#pragma once

#include "profile/capture.h"

/* Some of the weight of the stack that ends at a node. A node may have many. */
struct stack_part {
	uint32_t node;
	uint32_t build; /* an index, where there is a list of builds */
	enum wait_cause
		wait; /* WAIT_NONE on the CPU; WAIT_OTHER also where the cause is not known */
	double weight;
};

typedef VEC(struct stack_part) stack_part_vec;
