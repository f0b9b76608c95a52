/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Go ends a process on the thread's own stack, or on that for signals, while the code that failed
 * is on a goroutine's. If the program is too new to have a table, a copy of the current stack would
 * show only the runtime. So the copy also gets the other stacks, and all that go_step() reads to
 * find them. */
#pragma once

#include "bpf/runtimes/go/go.h"
#include "bpf/unwind/copy.h"

#define GO_COPIED_STRUCT 256
#define GO_COPIED_STACK	 (COPY_MAX_PAGES / 4 * USER_PAGE)

/* A stack that is in use has no saved SP, so its outermost part is taken. */
static __always_inline void go_copy_stack_of(struct unwind_walk *walk, __u64 g, __u64 sp)
{
	__u64 low = walk_word(walk, g + GO_G_STACK_LOW),
	      high = walk_word(walk, g + GO_G_STACK_HIGH);

	if (sp < low || sp >= high)
		sp = high - low > GO_COPIED_STACK ? high - GO_COPIED_STACK : low;
	copy_add_extra(walk, g, g + GO_COPIED_STRUCT);
	copy_add_extra(walk, sp - 8, high - sp > GO_COPIED_STACK ? sp + GO_COPIED_STACK : high);
}

/* For any program. It is taken for Go's if the register leads to a `g` whose stack is in use, and
 * whose thread has a `g0` that points back. */
UNWIND_FUNCTION int go_extend_copy(struct unwind_walk *walk)
{
	if (!walk)
		return 0;

	__u64 g = walk->at.regs.value[GO_REG_G];
	__u64 m = walk_word(walk, g + GO_G_M);
	__u64 g0 = walk_word(walk, m + GO_M_G0);

	if (!m || walk_word(walk, g0 + GO_G_M) != m ||
	    !go_stack_holds(walk, g, walk->at.regs.value[REG_SP]))
		return 0;
	copy_add_extra(walk, g, g + GO_COPIED_STRUCT);
	copy_add_extra(walk, m, m + GO_COPIED_STRUCT);
	if (g != g0)
		go_copy_stack_of(walk, g0, 0);

	__u64 served = go_served_goroutine(walk, m);

	if (served && served != g)
		go_copy_stack_of(walk, served, walk_word(walk, served + GO_G_SAVED_SP));
	return 0;
}
