/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of the code that CPython generates for `-X perf`. */
#pragma once

#include "bpf/runtimes/runtime.h"

/* What follows the call in a trampoline, which has a frame of one word. */
#define PYTHON_TRAMPOLINE_ADDS 0xc308c48348ULL /* add $8, %rsp; ret */
#define PYTHON_TRAMPOLINE_POPS 0xc35d	       /* pop %rbp; ret */

/* A trampoline only names the Python frame that is pushed anyway. */
static __always_inline int python_step_generated(struct unwind_walk *walk)
{
	const __u64 *regs = walk->at.regs.value;
	__u64 code = walk_word(walk, regs[REG_IP]);
	int pops = (__u16)code == PYTHON_TRAMPOLINE_POPS;

	if (pops || code << 24 == PYTHON_TRAMPOLINE_ADDS << 24) {
		__u64 fp = pops ? walk_stack_word(walk, regs[REG_SP]) : regs[REG_FP];

		position_move(&walk->at, walk_stack_word(walk, regs[REG_SP] + 8), regs[REG_SP] + 16,
			      fp);
		return walk->failed ? STACK_UNREADABLE : STACK_GOES_ON;
	}
	return RUNTIME_PASS;
}
