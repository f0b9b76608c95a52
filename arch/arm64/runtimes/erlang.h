/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where Erlang's JIT keeps a process's stack pointer on arm64. For bpf/runtimes/erlang/erlang.h. */
#pragma once

#include "bpf/runtimes/runtime.h"

#define ERLANG_STACK_REGISTER 20
#define ERLANG_CODE_SEARCHED  16 /* instructions */

/* With the offsets of `stop` and `htop` in the process, which is in x21. */
#define ERLANG_LOAD_STACK	   0xf9402eb4 /* ldr x20, [x21, #88] */
#define ERLANG_LOAD_HEAP_AND_STACK 0xa94552b7 /* ldp x23, x20, [x21, #80] */

/* One of the JIT's own routines may save its return address on the thread's stack, in a frame just
 * below the scheduler's registers. FP points at those otherwise. */
static __always_inline __u64 erlang_caller_of_routine(struct unwind_walk *walk)
{
	__u64 fp = walk_register(walk, REG_FP);

	return walk_stack_word(walk, fp) == fp + 16 ? walk_stack_word(walk, fp + 8) : 0;
}

/* It is in a register, and is saved in the process only for C that may need it. A walk does not
 * restore that register, so under other C it is known only if that has left it alone. */
static __always_inline __u64 erlang_stack_pointer(struct unwind_walk *walk,
						  const struct erlang_process *process)
{
	const __u64 *regs = walk->at.regs.value;

	if (!walk->at.regs.exact && walk_fetch(walk, regs[REG_IP], ERLANG_CODE_SEARCHED * 4)) {
		for (int i = 0; i < ERLANG_CODE_SEARCHED; i++) {
			__u32 code = walk_fetched(walk, i * 4ULL);

			if (code == ERLANG_LOAD_STACK || code == ERLANG_LOAD_HEAP_AND_STACK)
				return process->saved;
		}
	}
	return regs[ERLANG_STACK_REGISTER];
}
