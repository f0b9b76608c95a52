/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What Go's calling convention says about the running goroutine. */
#pragma once

#include "bpf/runtimes/runtime.h"

/* Go code keeps the current `g` in this register, so the leaf's value holds in its callers. */
#define GO_REG_G 14

/* Steps to the caller of a function that has no frame. */
static __always_inline int go_leave_frameless(struct unwind_walk *walk)
{
	const __u64 *regs = walk->at.regs.value;

	position_move(&walk->at, walk_stack_word(walk, regs[REG_SP]), regs[REG_SP] + 8,
		      regs[REG_FP]);
	return walk->failed ? STACK_UNREADABLE : STACK_GOES_ON;
}
