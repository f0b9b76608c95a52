/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of a blob in HotSpot's code cache: a compiled method, a JNI wrapper or a stub. What
 * their instructions say of a frame is left to the processor's folder. */
#pragma once

#include "bpf/runtimes/hotspot/code.h"
#include MACHINE_RUNTIME(hotspot_compiled.h)
#include MACHINE_RUNTIME(hotspot_stubs.h)

#define HOTSPOT_CALL_STUB_REACH 256 /* on either side of its return address */

/* Blobs are told apart by the first four letters of their names. */
#define HOTSPOT_NAME(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

enum hotspot_stub {
	HOTSPOT_ADAPTERS = HOTSPOT_NAME('I', '2', 'C', '/'),
	HOTSPOT_DISPATCH = HOTSPOT_NAME('v', 't', 'a', 'b'),	   /* vtable chunks */
	HOTSPOT_INLINE_CACHES = HOTSPOT_NAME('I', 'n', 'l', 'i'),  /* InlineCacheBuffer */
	HOTSPOT_METHOD_HANDLES = HOTSPOT_NAME('M', 'e', 't', 'h'), /* MethodHandles adapters */
	HOTSPOT_SIGNATURES = HOTSPOT_NAME('n', 'a', 't', 'i'),	   /* native signature handlers */
	HOTSPOT_FLUSH = HOTSPOT_NAME('f', 'l', 'u', 's'),	   /* flush_icache_stub */
	HOTSPOT_JNI_FIELDS = HOTSPOT_NAME('j', 'n', 'i', '_'),	   /* jni_fast_GetIntField */
	HOTSPOT_UPCALL = HOTSPOT_NAME('u', 'p', 'c', 'a'),	   /* upcall_stub */
};

static __always_inline int hotspot_step_compiled(struct unwind_walk *walk,
						 const struct hotspot_description *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	const struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 address = registers_address(&walk->at.regs);
	int stage = HOTSPOT_COMPLETE;

	if (!walk_fetch(walk, blob->start + layout->nmethod_from, layout->nmethod_fetch))
		return hotspot_lost(walk);

	__u64 id = walk_fetched(walk, layout->nmethod_id) & HOTSPOT_ID_MASK;
	__u64 stubs = blob->start + (__u32)walk_fetched(walk, layout->nmethod_stubs);
	__s32 original = walk_fetched(walk, layout->nmethod_original_pc);

	if (walk->at.regs.exact) {
		/* A method's own stubs, and a method-handle intrinsic, only pass a call on. */
		stage = address >= stubs || !blob->frame_size ? HOTSPOT_RETURN_ONLY :
								hotspot_leaf_stage(walk);
	} else if (address >= stubs) {
		/* A deoptimised frame returns to a handler, and keeps its real address. */
		address = walk_stack_word(walk, walk->at.regs.value[REG_SP] + original) - 1;
		if (address - blob->start >= blob->size)
			return hotspot_lost(walk);
	}

	int is_body = stage == HOTSPOT_COMPLETE && address >= blob->complete;

	/* At one of its stubs the method is the caller, and the next step adds it. */
	if (address < stubs &&
	    !hotspot_push(walk, is_body ? HOTSPOT_COMPILED : HOTSPOT_UNINLINED,
			  id << 32 | (__u32)((is_body ? address : blob->code) - vm->code_start), 0))
		return STACK_TOO_DEEP;
	if (stage == HOTSPOT_RETURN_ONLY || stage == HOTSPOT_RETURN_AND_LINK)
		return hotspot_pop(walk, vm, stage == HOTSPOT_RETURN_ONLY ? CALL_PUSHES : 16,
				   stage == HOTSPOT_RETURN_AND_LINK);
	if (!blob->frame_size)
		return STACK_RUNTIME;
	return hotspot_pop(walk, vm, blob->frame_size + hotspot_pushed_around_call(walk),
			   stage == HOTSPOT_COMPLETE);
}

/* The stubs by which native code calls Java keep a frame pointer. */
static __always_inline int hotspot_step_to_native(struct unwind_walk *walk)
{
	return step_by_frame_pointer(walk, 1) == STACK_GOES_ON ? STACK_GOES_ON : STACK_RUNTIME;
}

static __always_inline int hotspot_step_stub(struct unwind_walk *walk,
					     const struct hotspot_description *vm)
{
	const __u64 *regs = walk->at.regs.value;

	if (!hotspot_push(walk, HOTSPOT_STUB, hotspot_blob(walk)->name, 0))
		return STACK_TOO_DEEP;

	__u32 name = walk_word(walk, hotspot_blob(walk)->name);

	if (name == HOTSPOT_UPCALL ||
	    regs[REG_IP] - vm->call_stub_return + HOTSPOT_CALL_STUB_REACH <
		    2 * HOTSPOT_CALL_STUB_REACH)
		return hotspot_step_to_native(walk);
	if (!walk->at.regs.exact)
		return hotspot_step_routine(walk, vm);
	switch (name) {
	case HOTSPOT_ADAPTERS:
		return hotspot_step_adapter(walk, vm);
	case HOTSPOT_DISPATCH:
	case HOTSPOT_INLINE_CACHES:
	case HOTSPOT_METHOD_HANDLES:
	case HOTSPOT_SIGNATURES:
		return hotspot_pop(walk, vm, CALL_PUSHES, 0);
	case HOTSPOT_FLUSH:
	case HOTSPOT_JNI_FIELDS:
		return step_out_of_frameless(walk);
	default:
		return hotspot_step_leaf_routine(walk, vm);
	}
}
