/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the blob that holds an address in HotSpot's code cache, and moves from frame to frame. */
#pragma once

#include "bpf/runtimes/hotspot/layout.h"
#include "bpf/runtimes/runtime.h"

#define HOTSPOT_MAX_HOPS  32 /* each goes back up to 254 segments, of 64 bytes or more */
#define HOTSPOT_MAX_FRAME (1 << 20)

/* The blob of the frame that is being stepped. */
struct hotspot_blob {
	__u64 start, size;
	__u64 name;
	__u64 code;
	__u64 complete;	  /* where its frame has been built; 0 if it does not say */
	__u64 frame_size; /* in bytes, with the return address; 0 if it has no fixed one */
	__u64 is_nmethod;
};

/* How much of a compiled method's frame is on the stack. */
enum hotspot_stage {
	HOTSPOT_RETURN_ONLY, /* no more than the call has put there */
	HOTSPOT_RETURN_AND_LINK,
	HOTSPOT_UNLINKED, /* all of it, but its record may not be stored yet */
	HOTSPOT_COMPLETE,
};

_Static_assert(sizeof(struct hotspot_blob) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");
_Static_assert(sizeof(struct hotspot_description) <= RUNTIME_DESCRIPTION_WORDS * 8, "it fits");

static __always_inline struct hotspot_blob *hotspot_blob(struct unwind_walk *walk)
{
	return (struct hotspot_blob *)walk->at.runtime_state;
}

static __always_inline int hotspot_is_code(const struct hotspot_description *vm, __u64 address)
{
	return address - vm->code_start < vm->code_size;
}

/* 0 if the address is in no block. */
UNWIND_FUNCTION __u64 hotspot_find_block(struct unwind_walk *walk, const struct hotspot_heap *heap,
					 __u64 address)
{
	if (!walk || !heap)
		return 0;

	__u64 segment = (address - heap->start) >> heap->segment_bits;

	for (int i = 0; i < HOTSPOT_MAX_HOPS; i++) {
		if (!walk_fetch(walk, heap->map + segment, 1) ||
		    walk->fetched[0] == HOTSPOT_FREE_SEGMENT)
			return 0;
		if (!walk->fetched[0])
			return heap->start + (segment << heap->segment_bits);
		segment -= walk->fetched[0];
	}
	return 0;
}

/* Fills in hotspot_blob(). Returns 0 if there is none at the address. */
UNWIND_FUNCTION int hotspot_find_blob(struct unwind_walk *walk,
				      const struct hotspot_description *vm, __u64 address)
{
	if (!walk || !vm)
		return 0;

	const struct hotspot_layout *layout = &vm->layout;
	struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 block = 0;

	for (int i = 0; i < HOTSPOT_MAX_HEAPS; i++) {
		if (address - vm->heaps[i].start < vm->heaps[i].size)
			block = hotspot_find_block(walk, &vm->heaps[i], address);
	}
	if (!block || !walk_fetch(walk, block, layout->blob_fetch) ||
	    !(__u8)walk_fetched(walk, layout->block_used))
		return 0;

	__u64 at = layout->block_size;
	__s16 complete = walk_fetched(walk, at + layout->blob_frame_complete);
	__u32 words = walk_fetched(walk, at + layout->blob_frame_size);
	__u64 code = walk_fetched(walk, at + layout->blob_code);

	blob->start = block + at;
	blob->size = (__u32)walk_fetched(walk, at + layout->blob_size);
	blob->name = walk_fetched(walk, at + layout->blob_name);
	blob->code = layout->code_is_address ? code : blob->start + (__u32)code;
	blob->complete = complete < 0 ? 0 : blob->code + complete;
	blob->frame_size = words < HOTSPOT_MAX_FRAME / 8 ? 8 * words : 0;
	blob->is_nmethod =
		(__u16)walk_fetched(walk, at + layout->blob_header_size) == layout->nmethod_size;
	return address - blob->start < blob->size;
}

/* Moves to a caller. Java is only ever called from the code cache, and from further up the stack.
 */
static __always_inline int hotspot_return(struct unwind_walk *walk,
					  const struct hotspot_description *vm, __u64 ip, __u64 sp,
					  __u64 fp)
{
	if (walk_take_failure(&walk->failed) ||
	    !hotspot_is_code(vm, registers_plain(&walk->at.regs, ip)) ||
	    sp - walk->at.regs.value[REG_SP] > HOTSPOT_MAX_FRAME)
		return STACK_RUNTIME;
	position_move(&walk->at, ip, sp, fp);
	walk->at.guessed = 0;
	return STACK_GOES_ON;
}

/* Out of a frame of `size` bytes, with any return address. If `linked`, it ends with its record;
 * otherwise the caller's frame pointer is still in its register, and so is a link register. */
UNWIND_FUNCTION int hotspot_pop(struct unwind_walk *walk, const struct hotspot_description *vm,
				__u64 size, int linked)
{
	if (!walk || !vm)
		return STACK_RUNTIME;

	__u64 sp = walk->at.regs.value[REG_SP] + size;
	__u64 fp =
		linked ? walk_stack_word(walk, sp + FRAME_LINK_SLOT) : walk->at.regs.value[REG_FP];
	__u64 ip = HAS_LINK_REGISTER && !linked ? walk_frameless_return(walk) :
						  walk_stack_word(walk, sp + RETURN_SLOT);

	return hotspot_return(walk, vm, ip, sp, fp);
}

/* Adds a frame, and sees that the collector hears of it. Returns 0 if the stack is full. */
UNWIND_FUNCTION int hotspot_push(struct unwind_walk *walk, __u64 kind, __u64 value, __u64 mark)
{
	if (!walk)
		return 0;

	struct hotspot_frame *frame = (struct hotspot_frame *)walk->scratch.message.data;
	__u64 head = hotspot_head(kind, value);

	frame->head = head;
	frame->mark = mark & ~HOTSPOT_PLACE_MASK;
	if (head)
		runtime_send_once(walk,
				  walk_mix(walk_mix(walk_mix(0, walk->image), head), frame->mark),
				  sizeof(*frame));
	return runtime_push(walk, head, kind == HOTSPOT_INTERPRETED, mark, 0, 0);
}

/* Ends the stack with a frame that could not be read. */
static __always_inline int hotspot_lost(struct unwind_walk *walk)
{
	hotspot_push(walk, 0, 0, 0);
	return STACK_RUNTIME;
}
