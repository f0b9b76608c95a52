/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where Erlang's JIT keeps a process's stack pointer on x86-64. For bpf/runtimes/erlang/erlang.h.
 */
#pragma once

#include "bpf/runtimes/runtime.h"

#define ERLANG_CODE_SEARCHED 96

/* Their first three bytes. */
#define ERLANG_SP_FROM_FP      0xec8948 /* mov %rbp, %rsp */
#define ERLANG_SP_FROM_PROCESS 0x658b49 /* mov OFFSET(%r13), %rsp */

/* A call leaves its return address on the process's stack, whatever it calls. */
static __always_inline __u64 erlang_caller_of_routine(struct unwind_walk *walk
						      __attribute__((unused)))
{
	return 0;
}

/* Compiled code runs with SP itself in the process's stack. To call C, it saves that in the process
 * if C may need it, and otherwise in rbp. The way that it later takes it back says which. */
static __always_inline __u64 erlang_stack_pointer(struct unwind_walk *walk,
						  const struct erlang_process *process)
{
	const __u64 *regs = walk->at.regs.value;

	if (erlang_holds(process, regs[REG_SP]))
		return regs[REG_SP];
	if (!walk_fetch(walk, regs[REG_IP], ERLANG_CODE_SEARCHED))
		return 0;
	for (int i = 0; i < ERLANG_CODE_SEARCHED - 2; i++) {
		__u32 code = walk_fetched(walk, i) & 0xffffff;

		if (code == ERLANG_SP_FROM_FP)
			return walk_register(walk, REG_FP);
		if (code == ERLANG_SP_FROM_PROCESS)
			break;
	}
	return process->saved;
}
