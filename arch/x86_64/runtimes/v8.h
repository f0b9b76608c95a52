/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* V8's registers and calls, and the prologue of a function that it has compiled, within which its
 * frame is incomplete. */
#pragma once

#include "arch/x86_64/runtimes/calls.h"
#include "bpf/runtimes/runtime.h"

#define V8_REG_FUNCTION REG_DI /* as the function is entered */

/* As the handler of a bytecode starts. It may then use them for something else. */
#define V8_REG_OFFSET	 9
#define V8_REG_BYTECODES 12

/* These two take the eight bytes before a return address. */
static __always_inline int v8_ends_in_call(__u64 code)
{
	return code_ends_in_call(code);
}

/* mov (%r15,%r10,8), %rcx; call *%rcx: the interpreter's one call of a handler. */
static __always_inline int v8_ends_in_dispatch(__u64 code)
{
	return code >> 16 == 0xd1ffd70c8b4bULL;
}

/* push %rbp; mov %rsp, %rbp; push %rsi; push %rdi. A few checks come before it. */
#define V8_PROLOGUE	   0x5756e5894855ULL
#define V8_PROLOGUE_SIZE   6
#define V8_PROLOGUE_AHEAD  26
#define V8_PROLOGUE_LINKED 2 /* after so many bytes, the frame pointer leads to the caller */

/* How much of its prologue the leaf has run: V8_PROLOGUE_SIZE if all of it, or if it has none. */
UNWIND_FUNCTION __u64 v8_prologue_done(struct unwind_walk *walk)
{
	const __u64 behind = V8_PROLOGUE_SIZE - 1;

	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP] - behind,
				 behind + V8_PROLOGUE_AHEAD + V8_PROLOGUE_SIZE))
		return V8_PROLOGUE_SIZE;
	for (__u64 at = 0; at <= behind + V8_PROLOGUE_AHEAD; at++) {
		if (walk_fetched(walk, at) << 16 == V8_PROLOGUE << 16)
			return at < behind ? behind - at : 0;
	}
	return V8_PROLOGUE_SIZE;
}

/* Steps to the caller, from fewer than V8_PROLOGUE_LINKED bytes into the prologue. */
static __always_inline int v8_leave_unlinked(struct unwind_walk *walk, __u64 done)
{
	const __u64 *regs = walk->at.regs.value;
	__u64 slot = regs[REG_SP] + 8 * done;

	walk->failed = 0;
	position_move(&walk->at, walk_stack_word(walk, slot), slot + 8, regs[REG_FP]);
	return walk->failed ? STACK_UNREADABLE : STACK_GOES_ON;
}
