/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of HotSpot's stubs: whatever in the code cache is not a Java method.
 *
 * Few of them say how large their frame is. A frame pointer proves nothing here, since compiled
 * code leaves an older frame's in place; so a return address counts only if it follows a call of
 * this very blob. */
#pragma once

#include "arch/x86_64/runtimes/hotspot_frame.h"
#include "bpf/runtimes/hotspot/code.h"

#define HOTSPOT_SAVED_WORDS 24 /* that a stub with no frame may have pushed */
#define HOTSPOT_CALL_BYTES  13

#define X86_REX_B	0x41
#define X86_POP		0x58 /* and a register, in the low three bits */
#define X86_CALL	0xe8
#define X86_MOV_R10	0xba49
#define X86_CALL_R10	0xd2ff41
#define X86_JMP_RCX	0xe1ff
#define X86_MOV_R13_RSP 0xec8b4c
#define X86_LEA_R13_RSP 0x246c8d4c

/* Whether the instruction before `ip` calls into the blob. */
UNWIND_FUNCTION int hotspot_calls_blob(struct unwind_walk *walk,
				       const struct hotspot_description *vm, __u64 ip)
{
	if (!walk || !vm || !hotspot_is_code(vm, ip) ||
	    !walk_fetch(walk, ip - HOTSPOT_CALL_BYTES, HOTSPOT_CALL_BYTES))
		return 0;

	const struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 near = ip + (__s32)walk_fetched(walk, HOTSPOT_CALL_BYTES - 4);

	if (walk->fetched[HOTSPOT_CALL_BYTES - 5] == X86_CALL && near - blob->start < blob->size)
		return 1;
	return (__u16)walk_fetched(walk, 0) == X86_MOV_R10 &&
	       (walk_fetched(walk, HOTSPOT_CALL_BYTES - 3) & 0xffffff) == X86_CALL_R10 &&
	       walk_fetched(walk, 2) - blob->start < blob->size;
}

/* An adapter from compiled code to the interpreter puts its caller's SP in r13, makes room for the
 * arguments, and ends with a jump. One in the other direction has a caller that needs no SP. */
UNWIND_FUNCTION int hotspot_adapter_has_sp(struct unwind_walk *walk)
{
	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP], WALK_FETCH_MAX))
		return 0;
	for (int i = 0; i < WALK_FETCH_MAX - 4; i++) {
		__u32 code = walk_fetched(walk, i);

		if ((code & 0xffffff) == X86_MOV_R13_RSP || code == X86_LEA_R13_RSP)
			return 0;
		if ((__u16)code == X86_JMP_RCX)
			return 1;
	}
	return 0;
}

/* While an adapter moves the stack, the return address is in rax. */
static __always_inline int hotspot_step_adapter(struct unwind_walk *walk,
						const struct hotspot_description *vm)
{
	const __u64 *regs = walk->at.regs.value;
	__u64 ip = hotspot_is_code(vm, regs[REG_AX]) ? regs[REG_AX] :
						       walk_stack_word(walk, regs[REG_SP]);
	int to_interpreter =
		ip - vm->interpreter_start >= vm->interpreter_size && ip != vm->call_stub_return;
	__u64 sp = regs[REG_SP];

	if (to_interpreter && hotspot_adapter_has_sp(walk))
		sp = regs[HOTSPOT_REG_SENDER_SP];
	else if (to_interpreter && walk_stack_word(walk, sp) == ip)
		sp += 8;
	return hotspot_return(walk, vm, ip, sp, regs[REG_FP]);
}

UNWIND_FUNCTION int hotspot_step_routine(struct unwind_walk *walk,
					 const struct hotspot_description *vm)
{
	if (!walk || !vm)
		return STACK_RUNTIME;

	const struct hotspot_blob *blob = hotspot_blob(walk);
	const __u64 *regs = walk->at.regs.value;
	__u64 linked = regs[REG_FP] - regs[REG_SP] - FRAME_LINK_SLOT;
	int is_leaf = walk->at.regs.exact;

	if (is_leaf && hotspot_calls_blob(walk, vm, walk_stack_word(walk, regs[REG_SP])))
		return hotspot_pop(walk, vm, 8, 0);
	if (linked < USER_PAGE * 4 &&
	    hotspot_calls_blob(walk, vm, walk_stack_word(walk, regs[REG_FP] + 8)))
		return hotspot_pop(walk, vm, linked, 1);
	/* The barrier at a method's entry pushes a word of its own before the frame pointer. */
	if (linked < USER_PAGE * 4 &&
	    hotspot_calls_blob(walk, vm, walk_stack_word(walk, regs[REG_FP] + 16)))
		return hotspot_return(walk, vm, walk_stack_word(walk, regs[REG_FP] + 16),
				      regs[REG_FP] + 24, walk_stack_word(walk, regs[REG_FP]));
	walk->failed = 0;
	if (blob->frame_size && (!is_leaf || regs[REG_IP] >= blob->complete) &&
	    hotspot_pop(walk, vm, blob->frame_size, 1) == STACK_GOES_ON)
		return STACK_GOES_ON;
	for (int i = 1; i < HOTSPOT_SAVED_WORDS && is_leaf; i++) {
		if (hotspot_calls_blob(walk, vm, walk_stack_word(walk, regs[REG_SP] + 8 * i)))
			return hotspot_pop(walk, vm, 8 * i + 8, 0);
	}
	return STACK_RUNTIME;
}

/* C1 pushes two arguments for its check of a subtype, and pops them as soon as that returns. */
static __always_inline int hotspot_drop_arguments(struct unwind_walk *walk)
{
	__u64 code = walk_word(walk, walk->at.regs.value[REG_IP]);

	for (int i = 0; i < 2; i++) {
		code >>= (__u8)code == X86_REX_B ? 8 : 0;
		if ((code & 0xf8) != X86_POP)
			return STACK_GOES_ON;
		code >>= 8;
	}
	walk->at.regs.value[REG_SP] += 16;
	return STACK_GOES_ON;
}

static __always_inline int hotspot_step_leaf_routine(struct unwind_walk *walk,
						     const struct hotspot_description *vm)
{
	return hotspot_step_routine(walk, vm) == STACK_GOES_ON ? hotspot_drop_arguments(walk) :
								 STACK_RUNTIME;
}
