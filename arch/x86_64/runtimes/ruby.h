/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of the code that YJIT and ZJIT generate.
 *
 * By default YJIT keeps no frame pointer. It has one frame however many methods it calls, which
 * holds a few saved registers, so its end is the first word that is the return address of an
 * indirect call in Ruby's own code. */
#pragma once

#include "bpf/runtimes/ruby/thread.h"

#define RUBY_JIT_MAX_WORDS 24

/* `call *%reg` is ff d0 to ff d7, and `call *N(%reg)` is ff 50 to ff 57 and then N. */
UNWIND_FUNCTION int ruby_called_jit(struct unwind_walk *walk, const struct ruby_description *ruby,
				    __u64 address)
{
	if (!walk || !ruby ||
	    !range_holds(&ruby->script.tls.code, address - ruby_state(walk)->bias) ||
	    !walk_fetch(walk, address - 3, 3))
		return 0;

	__u32 code = walk_fetched(walk, 0);

	return (code & 0xf8ff00) == 0xd0ff00 || (code & 0xf8ff) == 0x50ff;
}

UNWIND_FUNCTION int ruby_step_generated(struct unwind_walk *walk,
					const struct ruby_description *ruby)
{
	if (!walk || !ruby)
		return RUNTIME_PASS;

	__u64 slot = walk->at.regs.value[REG_SP], fp = walk->at.regs.value[REG_FP];

	for (int i = 0; i < RUBY_JIT_MAX_WORDS; i++, slot += 8) {
		__u64 word = walk_stack_word(walk, slot);

		if (slot == fp) /* this code does keep frame pointers */
			fp = word;
		else if (ruby_called_jit(walk, ruby, word)) {
			position_move(&walk->at, word, slot + 8, fp);
			return STACK_GOES_ON;
		}
	}
	return RUNTIME_PASS;
}
