/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* HotSpot's frames.
 *
 * Java runs on the thread's own stack, so each frame in the code cache is stepped where the native
 * walk meets it. Compiled code keeps no frame pointer, but saves the register like any other, and
 * so the interpreter's is there when its frame is reached. */
#pragma once

#include "bpf/runtimes/hotspot/blobs.h"
#include MACHINE_RUNTIME(hotspot_frame.h)

/* Gives a frame's mark, or 0 if the address is not a Method's. The interpreter keeps the address of
 * the running bytecode in a register, `live`, and has `saved` it by the time that it calls. */
UNWIND_FUNCTION __u64 hotspot_identify(struct unwind_walk *walk,
				       const struct hotspot_layout *layout, __u64 method,
				       __u64 live, __u64 saved)
{
	if (!walk || !layout)
		return 0;

	__u64 constant = walk_word(walk, method + layout->method_const);

	if (!walk_fetch(walk, constant, layout->const_fetch))
		return 0;

	__u16 name_index = walk_fetched(walk, layout->const_name);
	__u16 size = walk_fetched(walk, layout->const_code_size);
	__u64 first = constant + layout->const_size;
	__u64 place = hotspot_place(live, first, size) ?: hotspot_place(saved, first, size);
	__u64 class = walk_word(walk, walk_fetched(walk, layout->const_pool) + layout->pool_class);
	__u64 name = walk_word(walk, class + layout->class_name);

	if (walk_take_failure(&walk->failed) || !walk_fetch(walk, name + layout->symbol_hash, 2))
		return 0;
	return hotspot_mark(name, walk_fetched(walk, 0), name_index) | place;
}

/* The index of the edge that the leaf is at, or -1. */
UNWIND_FUNCTION int hotspot_find_edge(const struct hotspot_description *vm, __u64 ip)
{
	for (int i = 0; vm && i < HOTSPOT_MAX_EDGES; i++) {
		if (ip - vm->interpreter_start - vm->edges[i].start < vm->edges[i].size)
			return i;
	}
	return -1;
}

UNWIND_FUNCTION int hotspot_leave_interpreted(struct unwind_walk *walk,
					      const struct hotspot_description *vm, __u32 ip_in,
					      __u32 sp_in)
{
	if (!walk || !vm)
		return STACK_RUNTIME;

	__u64 fp = walk->at.regs.value[REG_FP];
	__u64 sp = sp_in == REG_FP ? walk_stack_word(walk, fp + HOTSPOT_SENDER_SP_SLOT) :
				     walk_register(walk, sp_in);
	__u64 ip = walk_register(walk, ip_in);

	/* A callee may have raised SP into the room that an interpreted caller keeps for operands.
	 */
	if (HAS_LINK_REGISTER && walk->at.regs.value[REG_SP] - sp < HOTSPOT_MAX_FRAME)
		sp = walk->at.regs.value[REG_SP];
	if (ip_in == REG_SP) {
		ip = walk_stack_word(walk, ip);
	} else if (ip_in == REG_FP) {
		ip = walk_stack_word(walk, fp + 8);
		fp = walk_stack_word(walk, fp);
	}
	return hotspot_return(walk, vm, ip, sp, fp);
}

/* A method that has taken its frame down is no longer known, so the time is its caller's. */
static __always_inline int hotspot_step_interpreted(struct unwind_walk *walk,
						    const struct hotspot_description *vm)
{
	const __u64 *regs = walk->at.regs.value;
	struct hotspot_edge edge = { .ip = REG_FP, .sp = REG_FP };
	__u64 at = walk->at.regs.exact ? hotspot_find_edge(vm, regs[REG_IP]) : -1;
	__u64 method = regs[HOTSPOT_REG_METHOD];

	if (at < HOTSPOT_MAX_EDGES)
		edge = vm->edges[bounded(at, HOTSPOT_MAX_EDGES - 1)];
	else if (regs[REG_FP] - regs[REG_SP] < HOTSPOT_MAX_FRAME)
		method = walk_stack_word(walk, regs[REG_FP] + HOTSPOT_METHOD_SLOT);
	else
		return hotspot_lost(walk);
	if (edge.sp == REG_FP || edge.sp == vm->sender_sp) {
		__u64 live = walk->at.regs.exact ? regs[HOTSPOT_REG_BYTECODE] : 0;
		__u64 saved = at < HOTSPOT_MAX_EDGES ?
				      0 :
				      walk_stack_word(walk, regs[REG_FP] + HOTSPOT_BYTECODE_SLOT);

		walk->failed = 0;

		__u64 mark = hotspot_identify(walk, &vm->layout, method, live, saved);

		if (!mark)
			return hotspot_lost(walk);
		if (!hotspot_push(walk, HOTSPOT_INTERPRETED, method, mark))
			return STACK_TOO_DEEP;
	}
	return hotspot_leave_interpreted(walk, vm, edge.ip, edge.sp);
}

UNWIND_FUNCTION int hotspot_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct hotspot_description *vm = (const void *)process->words;
	__u64 address = registers_address(&walk->at.regs);

	if (!hotspot_is_code(vm, address)) {
		/* So that the collector marks the VM's own threads too. */
		walk_push_process(walk);
		return RUNTIME_PASS;
	}
	if (walk->at.regs.value[REG_IP] == vm->call_stub_return)
		return hotspot_step_to_native(walk);
	if (address - vm->interpreter_start < vm->interpreter_size)
		return hotspot_step_interpreted(walk, vm);
	if (!hotspot_find_blob(walk, vm, address))
		return hotspot_lost(walk);
	return hotspot_blob(walk)->is_nmethod ? hotspot_step_compiled(walk, vm) :
						hotspot_step_stub(walk, vm);
}
