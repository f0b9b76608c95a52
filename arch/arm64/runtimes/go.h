/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What Go's calling convention says about the running goroutine. A function that has a frame keeps
 * its return address at SP, and its caller's frame pointer just below that. */
#pragma once

#ifdef __bpf__
#include "bpf/runtimes/runtime.h"
#endif

/* Go code keeps the current `g` in this register, and the walk restores it in the callers of C. */
#define GO_REG_G REG_EXTRA

/* Where runtime.asmcgocall keeps the `g` that called it, and how deep its stack was. With no `g` it
 * has stayed on the same stack, and keeps its old SP in place of the depth. */
#define GO_CGO_G_AT	0
#define GO_CGO_DEPTH_AT 8

#define GO_SMALLEST_FRAME 16
#define GO_REG_OUTER_LINK 3 /* as morestack is entered, the return address of its caller */

/* g.sched.lr. Up to Go 1.24 it comes a word later, after one that is 0. */
#define GO_G_SAVED_LINK 88

static __always_inline int go_return(struct unwind_walk *walk, __u64 ip, __u64 sp, __u64 fp)
{
	if (walk->failed)
		return STACK_RUNTIME;
	position_move(&walk->at, ip, sp, fp);
	return STACK_GOES_ON;
}

/* For a frame that was stopped before it had saved its return address. */
static __always_inline void go_set_link(struct unwind_walk *walk, __u64 address)
{
	walk->at.regs.value[REG_LINK] = address;
	walk->at.regs.known |= REG_BIT(REG_LINK);
}

/* Steps to the caller of systemstack or asmcgocall, given its SP on the goroutine's stack. */
static __always_inline int go_leave_switch(struct unwind_walk *walk, __u64 sp)
{
	return go_return(walk, walk_stack_word(walk, sp), sp + GO_SMALLEST_FRAME,
			 walk_stack_word(walk, sp - 8));
}

/* Steps to the function that has called morestack. `g` is its goroutine, once that has been left.
 */
static __always_inline int go_leave_morestack(struct unwind_walk *walk, __u64 g, __u64 ip, __u64 sp)
{
	const __u64 *regs = walk->at.regs.value;
	__u64 link = !g					  ? regs[GO_REG_OUTER_LINK] :
		     walk_word(walk, g + GO_G_SAVED_LINK) ?:
							    walk_word(walk, g + GO_G_SAVED_LINK + 8);
	int end = go_return(walk, g ? ip : regs[REG_LINK], sp, 0);

	go_set_link(walk, link);
	return end;
}

/* A signal's handler has made it look as if the function had been called, after pushing the link
 * register of the one that was interrupted. The rule's offset is the size of the frame. */
static __always_inline int go_leave_injected(struct unwind_walk *walk)
{
	__u64 sp = walk->at.regs.value[REG_SP], depth = walk->rule.offset;
	__u64 link = walk_stack_word(walk, sp + depth);
	int end = go_return(walk, depth ? walk_stack_word(walk, sp) : walk_register(walk, REG_LINK),
			    sp + depth + GO_SMALLEST_FRAME, 0);

	go_set_link(walk, link);
	walk->at.regs.exact = 1;
	return end;
}

/* Only a program that uses cgo keeps `g` in thread-local storage, so this takes it from the walk.
 */
static __always_inline __u64 go_running_g(struct unwind_walk *walk,
					  __s64 offset __attribute__((unused)))
{
	return walk->at.regs.value[GO_REG_G];
}
