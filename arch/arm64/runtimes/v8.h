/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* V8's registers and calls, and the prologue of a function that it has compiled, within which its
 * frame is incomplete. */
#pragma once

#include "arch/arm64/encoding.h"
#include "bpf/runtimes/runtime.h"

#define V8_REG_FUNCTION 1 /* as the function is entered */

/* As the handler of a bytecode starts. It may then use them for something else. */
#define V8_REG_OFFSET	 19
#define V8_REG_BYTECODES 20

/* These two take the eight bytes before a return address. */
static __always_inline int v8_ends_in_call(__u64 code)
{
	return a64_is_call(code >> 32);
}

/* ldr x2, [x21, x1]; blr x2: the interpreter's one call of a handler. */
static __always_inline int v8_ends_in_dispatch(__u64 code)
{
	return code == ((__u64)A64_BLR(2) << 32 | 0xf8616aa2);
}

/* stp x29, x30, [sp, #-16]!; mov x29, sp; and two stores, of which one has the function and the
 * context. A few checks come before it. These count instructions. */
#define V8_PROLOGUE	   ((__u64)A64_SET_FP << 32 | A64_PUSH_RECORD)
#define V8_PROLOGUE_SIZE   4
#define V8_PROLOGUE_AHEAD  10
#define V8_PROLOGUE_LINKED 2 /* after so many, the frame pointer leads to the caller */

/* How much of its prologue the leaf has run: V8_PROLOGUE_SIZE if all of it, or if it has none. */
UNWIND_FUNCTION __u64 v8_prologue_done(struct unwind_walk *walk)
{
	const __u64 behind = V8_PROLOGUE_SIZE - 1;

	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP] - behind * A64_SIZE,
				 (behind + V8_PROLOGUE_AHEAD + 2) * A64_SIZE))
		return V8_PROLOGUE_SIZE;
	for (__u64 at = 0; at <= behind + V8_PROLOGUE_AHEAD; at++) {
		if (walk_fetched(walk, at * A64_SIZE) == V8_PROLOGUE)
			return at < behind ? behind - at : 0;
	}
	return V8_PROLOGUE_SIZE;
}

/* Steps to the caller, from fewer than V8_PROLOGUE_LINKED instructions into the prologue. */
static __always_inline int v8_leave_unlinked(struct unwind_walk *walk, __u64 done)
{
	const __u64 *regs = walk->at.regs.value;

	position_move(&walk->at, regs[REG_LINK], regs[REG_SP] + 16 * done, regs[REG_FP]);
	return STACK_GOES_ON;
}
