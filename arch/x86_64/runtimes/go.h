/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What Go's calling convention says about the running goroutine. */
#pragma once

#include "bpf/runtimes/runtime.h"

/* Go code keeps the current `g` in this register, so the leaf's value holds in its callers. */
#define GO_REG_G 14

/* Where runtime.asmcgocall keeps the `g` that called it, and how deep its stack was. With no `g` it
 * has stayed on the same stack, and keeps its old SP in place of the depth. */
#define GO_CGO_DEPTH_AT 40
#define GO_CGO_G_AT	48

/* Steps to the caller of a function that has no frame, given the SP that it was entered with. */
static __always_inline int go_leave_frameless(struct unwind_walk *walk, __u64 sp)
{
	__u64 ip = walk_stack_word(walk, sp);

	if (walk->failed)
		return STACK_RUNTIME;
	position_move(&walk->at, ip, sp + 8, walk->at.regs.value[REG_FP]);
	return STACK_GOES_ON;
}
