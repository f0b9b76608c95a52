/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of the code that CPython generates for `-X perf`. */
#pragma once

#include "arch/arm64/encoding.h"
#include "bpf/runtimes/runtime.h"

/* A trampoline only names the Python frame that is pushed anyway. Its frame is two words. */
static __always_inline int python_step_generated(struct unwind_walk *walk)
{
	__u64 sp = walk->at.regs.value[REG_SP];
	__u64 code = walk_word(walk, walk->at.regs.value[REG_IP]);

	if ((__u32)code != A64_POP_RECORD || (code >> 32 != A64_RET && code >> 32 != A64_AUTIASP))
		return RUNTIME_PASS;
	position_move(&walk->at, walk_stack_word(walk, sp + 8), sp + 16, walk_stack_word(walk, sp));
	return walk->failed ? STACK_UNREADABLE : STACK_GOES_ON;
}
