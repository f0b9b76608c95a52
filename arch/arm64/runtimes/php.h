/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What PHP and PCRE's compiler do with arm64's registers. */
#pragma once

#include "bpf/runtimes/runtime.h"

#define PHP_INSTRUCTION_REGISTER 28

/* A compiled pattern saves FP and the link register at the bottom of its frame. It then points FP
 * there, or in some versions leaves it as it was. Its caller's frame starts with that caller's own
 * such pair. */
static __always_inline int php_step_out_of_regexp(struct unwind_walk *walk)
{
	__u64 sp = walk->at.regs.value[REG_SP], fp = walk_register(walk, REG_FP);

	if (fp == sp)
		return step_by_frame_pointer(walk, 1);
	if (walk->failed || walk_stack_word(walk, sp) != fp)
		return STACK_NO_RULE;
	position_move(&walk->at, walk_stack_word(walk, sp + 8), fp, fp);
	walk->at.guessed = 1;
	return STACK_GOES_ON;
}
