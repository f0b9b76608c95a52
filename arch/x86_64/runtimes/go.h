/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What Go's calling convention says about the running goroutine. */
#pragma once

#ifdef __bpf__
#include "bpf/runtimes/runtime.h"
#endif

/* Go code keeps the current `g` in this register, so the leaf's value holds in its callers. */
#define GO_REG_G 14

/* Where runtime.asmcgocall keeps the `g` that called it, and how deep its stack was. With no `g` it
 * has stayed on the same stack, and keeps its old SP in place of the depth. */
#define GO_CGO_DEPTH_AT 40
#define GO_CGO_G_AT	48

/* Steps to the caller of systemstack or asmcgocall, given its SP on the goroutine's stack. */
static __always_inline int go_leave_switch(struct unwind_walk *walk, __u64 sp)
{
	__u64 ip = walk_stack_word(walk, sp);

	if (walk->failed)
		return STACK_RUNTIME;
	position_move(&walk->at, ip, sp + 8, walk->at.regs.value[REG_FP]);
	return STACK_GOES_ON;
}

/* Steps to the function that has called morestack. `g` is its goroutine, once that has been left.
 */
static __always_inline int go_leave_morestack(struct unwind_walk *walk, __u64 g, __u64 ip, __u64 sp)
{
	if (!g)
		return go_leave_switch(walk, sp);
	position_move(&walk->at, ip, sp, 0);
	return walk->failed ? STACK_RUNTIME : STACK_GOES_ON;
}

/* A call that a signal's handler injects has a plain rule here, with RULE_INJECTED. */
static __always_inline int go_leave_injected(struct unwind_walk *walk __attribute__((unused)))
{
	return STACK_RUNTIME;
}

#ifdef __bpf__
/* C may have used the register for something else, so this takes it from thread-local storage. */
static __always_inline __u64 go_running_g(struct unwind_walk *walk, __s64 offset)
{
	return walk_word(walk, task_thread_pointer(walk->task) + offset);
}
#endif
