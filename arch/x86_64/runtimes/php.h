/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What PHP and PCRE's compiler do with x86-64's registers. */
#pragma once

#include "bpf/runtimes/runtime.h"

#define PHP_INSTRUCTION_REGISTER 15

/* A compiled pattern pushes five registers, the last of which is rbp. It then keeps its argument in
 * rbp: the address of a struct near the bottom of its caller's frame. */
#define PCRE_SAVED_WORDS  5
#define PCRE_CALLER_WORDS 8

/* Whether these eight bytes of code end with `call *REGISTER` or `call *OFFSET(REGISTER)`. */
static __always_inline int pcre_ends_with_call(__u64 code)
{
	return (code >> 48 & 0xf8ff) == 0xd0ff || (code >> 48 & 0xf8ff) == 0x10ff ||
	       (code >> 40 & 0xf8ff) == 0x50ff;
}

static __always_inline int php_step_out_of_regexp(struct unwind_walk *walk)
{
	__u64 slot = walk_register(walk, REG_FP);

	if (slot - walk->at.regs.value[REG_SP] > FRAME_POINTER_REACH)
		return STACK_NO_RULE;
	for (int i = 0; i < PCRE_CALLER_WORDS; i++) {
		slot -= 8;

		__u64 ip = walk_stack_word(walk, slot);

		if (pcre_ends_with_call(walk_word(walk, ip - 8))) {
			position_move(&walk->at, ip, slot + 8,
				      walk_stack_word(walk, slot - 8ULL * PCRE_SAVED_WORDS));
			walk->at.guessed = 1;
			return STACK_GOES_ON;
		}
	}
	return STACK_NO_RULE;
}
