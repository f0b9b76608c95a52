/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of HotSpot's stubs: whatever in the code cache is not a Java method.
 *
 * Few of them say how large their frame is, but most that have one link it. A frame pointer alone
 * proves nothing, since compiled code leaves an older frame's in place. */
#pragma once

#include "arch/arm64/encoding.h"
#include "bpf/runtimes/hotspot/code.h"

#define HOTSPOT_MAX_STUB_FRAME (16 << 10)

enum hotspot_call { HOTSPOT_NO_CALL, HOTSPOT_SOME_CALL, HOTSPOT_CALL_OF_BLOB };

/* What the instruction before `ip` is. A call through a register or a trampoline may be of any. */
UNWIND_FUNCTION int hotspot_call_before(struct unwind_walk *walk,
					const struct hotspot_description *vm, __u64 ip)
{
	if (!walk || !vm)
		return HOTSPOT_NO_CALL;

	const struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 call = registers_plain(&walk->at.regs, ip) - A64_SIZE;

	if (!hotspot_is_code(vm, call) || !walk_fetch(walk, call, A64_SIZE))
		return HOTSPOT_NO_CALL;

	__u32 code = walk_fetched(walk, 0);

	if (a64_is_bl(code) && call + a64_distance(code) - blob->start < blob->size)
		return HOTSPOT_CALL_OF_BLOB;
	return a64_is_call(code) ? HOTSPOT_SOME_CALL : HOTSPOT_NO_CALL;
}

/* An adapter from compiled code to the interpreter copies its caller's SP, makes room for the
 * arguments, and ends with a jump. One in the other direction has a caller that needs no SP. */
UNWIND_FUNCTION int hotspot_adapter_has_sp(struct unwind_walk *walk, __u32 sender_sp)
{
	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP], WALK_FETCH_MAX))
		return 0;
	for (int i = 0; i < WALK_FETCH_MAX; i += A64_SIZE) {
		__u32 code = walk_fetched(walk, i);

		if (code == ((A64_SET_FP & ~31U) | sender_sp))
			return 0;
		if (code == A64_BR(8))
			return 1;
	}
	return 0;
}

static __always_inline int hotspot_step_adapter(struct unwind_walk *walk,
						const struct hotspot_description *vm)
{
	const __u64 *regs = walk->at.regs.value;
	__u64 ip = regs[REG_LINK];
	int to_interpreter =
		ip - vm->interpreter_start >= vm->interpreter_size && ip != vm->call_stub_return;

	return hotspot_return(walk, vm, ip,
			      to_interpreter && hotspot_adapter_has_sp(walk, vm->sender_sp) ?
				      walk_register(walk, vm->sender_sp) :
				      regs[REG_SP],
			      regs[REG_FP]);
}

/* For a leaf that has made no call: how much it has on the stack, which ends with its return
 * address unless it is 0. */
static __always_inline __u64 hotspot_depth_of_leaf(struct unwind_walk *walk, __u64 linked,
						   __u64 linked_return)
{
	const struct hotspot_blob *blob = hotspot_blob(walk);
	const __u64 *regs = walk->at.regs.value;
	__u32 next = walk_word(walk, regs[REG_IP]);

	if (next == A64_SET_FP || next == A64_POP_RECORD)
		return 16;
	if (linked_return == regs[REG_LINK])
		return linked;
	return blob->frame_size && walk_stack_word(walk, regs[REG_SP] + blob->frame_size +
								 RETURN_SLOT) == regs[REG_LINK] ?
		       blob->frame_size :
		       0;
}

UNWIND_FUNCTION int hotspot_step_routine(struct unwind_walk *walk,
					 const struct hotspot_description *vm)
{
	if (!walk || !vm)
		return STACK_RUNTIME;

	const struct hotspot_blob *blob = hotspot_blob(walk);
	const __u64 *regs = walk->at.regs.value;
	__u64 linked = regs[REG_FP] - regs[REG_SP] - FRAME_LINK_SLOT;
	__u64 linked_return = linked >= 16 && linked < HOTSPOT_MAX_STUB_FRAME ?
				      walk_stack_word(walk, regs[REG_FP] + 8) :
				      0;
	int call = hotspot_call_before(walk, vm, linked_return);

	walk->failed = 0;
	if (walk->at.regs.exact && regs[REG_LINK] - blob->start >= blob->size &&
	    hotspot_call_before(walk, vm, regs[REG_LINK])) {
		__u64 depth = hotspot_depth_of_leaf(walk, linked, linked_return);

		return hotspot_pop(walk, vm, depth, depth != 0);
	}
	if (call != HOTSPOT_CALL_OF_BLOB && blob->frame_size &&
	    hotspot_pop(walk, vm, blob->frame_size, 1) == STACK_GOES_ON)
		return STACK_GOES_ON;
	return call ? hotspot_pop(walk, vm, linked, 1) : STACK_RUNTIME;
}

static __always_inline int hotspot_step_leaf_routine(struct unwind_walk *walk,
						     const struct hotspot_description *vm)
{
	return hotspot_step_routine(walk, vm);
}
