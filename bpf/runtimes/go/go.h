/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Go is unwound by tables, as native code is, except where its runtime moves from a goroutine's
 * stack to the thread's own, and leaves no link back.
 *
 * The way back is then through the runtime's structures, as in Go's own tracebacks: from the
 * running `g` to its thread, `m`, and on to the goroutine that the thread is serving, which has
 * saved its registers. The layouts are those of Go's runtime/runtime2.go.
 *
 * This also compiles for the host, after bpf/unwind/step.h and a walk_word(). */
#pragma once

#include "bpf/runtimes/go/layout.h"
#ifdef __bpf__
#include "bpf/runtimes/runtime.h"
#endif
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

static __always_inline int go_leave_cgo_call(struct unwind_walk *walk)
{
	__u64 sp = walk->at.regs.value[REG_SP];
	__u64 g = walk_stack_word(walk, sp + GO_CGO_G_AT);
	__u64 depth = walk_stack_word(walk, sp + GO_CGO_DEPTH_AT);

	return go_leave_switch(walk, g ? walk_word(walk, g + GO_G_STACK_HIGH) - depth : depth);
}

/* The goroutine that a thread is serving, or 0. */
static __always_inline __u64 go_served_goroutine(struct unwind_walk *walk, __u64 m)
{
	for (__u64 at = GO_M_CURG_FIRST; at <= GO_M_CURG_LAST; at += 8) {
		__u64 g = walk_word(walk, m + at);
		int points_back = g && walk_word(walk, g + GO_G_M) == m;

		walk->failed = 0;
		if (points_back)
			return g;
	}
	return 0;
}

/* Steps out of a frame that has a RULE_GOROUTINE, and has been added. */
UNWIND_FUNCTION int go_step(struct unwind_walk *walk)
{
	if (!walk)
		return STACK_RUNTIME;
	walk->failed = 0;
	if (walk->rule.index == GO_INJECTED)
		return go_leave_injected(walk);
	if (walk->rule.index == GO_ASMCGOCALL && !walk->at.regs.exact)
		return go_leave_cgo_call(walk);

	__u64 sp = walk->at.regs.value[REG_SP];
	__u64 m = walk_word(walk, walk->at.regs.value[GO_REG_G] + GO_G_M);
	int has_moved = go_stack_holds(walk, walk_word(walk, m + GO_M_G0), sp);

	if (walk->failed || (!has_moved && !walk->at.regs.exact))
		return STACK_RUNTIME;
	if (!has_moved)
		return walk->rule.index == GO_MORESTACK ? go_leave_morestack(walk, 0, 0, sp) :
							  go_leave_switch(walk, sp);

	__u64 g = go_served_goroutine(walk, m);

	/* The goroutine was preempted or has ended, and the thread has gone on to the scheduler. */
	if (!g)
		return STACK_WHOLE;
	sp = walk_word(walk, g + GO_G_SAVED_SP);
	if (walk->rule.index != GO_MORESTACK)
		return go_leave_switch(walk, sp);
	return go_leave_morestack(walk, g, walk_word(walk, g + GO_G_SAVED_PC), sp);
}
