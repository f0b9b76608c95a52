/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Go is unwound by tables, as native code is, except where a goroutine's stack grows.
 *
 * runtime.morestack then moves to the thread's own stack, and leaves no link back on it. The way
 * back is through the runtime's structures, as in Go's own tracebacks: from the running `g` to its
 * thread, `m`, and on to the goroutine that the thread is serving, which has saved its registers.
 * The layouts are those of Go's runtime/runtime2.go. */
#pragma once

#include "bpf/runtimes/runtime.h"
#include MACHINE_RUNTIME(go.h)

#define GO_G_STACK_LOW	0
#define GO_G_STACK_HIGH 8
#define GO_G_M		48
#define GO_G_SAVED_SP	56
#define GO_G_SAVED_PC	64
#define GO_M_G0		0

/* m.curg is at 192 up to Go 1.24, and then at 184. It is known by pointing back at the `m`. */
#define GO_M_CURG_FIRST 176
#define GO_M_CURG_LAST	200

static __always_inline int go_stack_holds(struct unwind_walk *walk, __u64 g, __u64 sp)
{
	return sp >= walk_word(walk, g + GO_G_STACK_LOW) &&
	       sp < walk_word(walk, g + GO_G_STACK_HIGH);
}

/* Steps out of runtime.morestack, whose frame has been added. */
UNWIND_FUNCTION int go_step(struct unwind_walk *walk)
{
	if (!walk)
		return STACK_RUNTIME;
	walk->failed = 0;

	__u64 m = walk_word(walk, walk->at.regs.value[GO_REG_G] + GO_G_M);
	int has_moved =
		go_stack_holds(walk, walk_word(walk, m + GO_M_G0), walk->at.regs.value[REG_SP]);

	if (walk->failed)
		return STACK_RUNTIME;
	if (!has_moved)
		return walk->at.regs.exact ? go_leave_frameless(walk) : STACK_RUNTIME;
	for (__u64 at = GO_M_CURG_FIRST; at <= GO_M_CURG_LAST; at += 8) {
		__u64 g = walk_word(walk, m + at);

		if (!g || walk_word(walk, g + GO_G_M) != m)
			continue;
		walk->failed = 0;
		position_move(&walk->at, walk_word(walk, g + GO_G_SAVED_PC),
			      walk_word(walk, g + GO_G_SAVED_SP), 0);
		return walk->failed ? STACK_RUNTIME : STACK_GOES_ON;
	}
	/* The goroutine was preempted, and the thread has gone on to the scheduler. */
	return STACK_WHOLE;
}
