/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How much of a compiled method's frame is on the stack. It has a fixed size, except in the
 * prologue and the epilogue, where the instructions around the leaf tell. */
#pragma once

#include "arch/arm64/encoding.h"
#include "bpf/runtimes/hotspot/code.h"

/* In instructions. No prologue runs further once it has moved SP, nor an epilogue. */
#define HOTSPOT_LOOK_AHEAD 40
#define HOTSPOT_LOOK_BACK  6

#define A64_PAIR_OFFSET	 (0x7fU << 15)
#define A64_STORE_RECORD 0xa9007bfdU /* stp x29, x30, [sp, #N] */
#define A64_LOAD_RECORD	 0xa9407bfdU /* ldp x29, x30, [sp, #N] */
#define A64_SUB_SP_X8	 0xcb2863ffU
#define A64_PUSH_RETURN	 0xa9bf27ffU /* stp xzr, x9, [sp, #-16]! */

static __always_inline __u32 hotspot_code(const struct unwind_walk *walk, __u64 index)
{
	return walk_fetched(walk, index * A64_SIZE);
}

static __always_inline int hotspot_moves_sp(__u32 code)
{
	return (code & 0xbf8003ff) == 0x910003ff;
}

/* A prologue is `sub sp, sp, #N; stp x29, x30, [sp, #N - 16]`, or for a large frame a push of that
 * pair and then the rest, with checks before and after. `left` instructions are still to run. */
UNWIND_FUNCTION int hotspot_prologue_stage(struct unwind_walk *walk, __u64 left)
{
	if (!walk || left > HOTSPOT_LOOK_AHEAD)
		return HOTSPOT_RETURN_ONLY;
	for (int i = 0; i < HOTSPOT_LOOK_AHEAD && i < left; i++) {
		__u32 code = hotspot_code(walk, i);

		if (code == A64_PUSH_RECORD)
			return HOTSPOT_RETURN_ONLY;
		if ((code & ~A64_PAIR_OFFSET) == A64_STORE_RECORD)
			return HOTSPOT_UNLINKED;
		if (hotspot_moves_sp(code) || code == A64_SUB_SP_X8)
			return (hotspot_code(walk, i + 1) & ~A64_PAIR_OFFSET) == A64_STORE_RECORD ?
				       HOTSPOT_RETURN_ONLY :
				       HOTSPOT_RETURN_AND_LINK;
	}
	return HOTSPOT_COMPLETE;
}

/* An epilogue undoes that. Before `ret`, it then polls for a safepoint or an exception. */
UNWIND_FUNCTION int hotspot_epilogue_stage(struct unwind_walk *walk)
{
	if (!walk)
		return HOTSPOT_COMPLETE;
	if (hotspot_code(walk, HOTSPOT_LOOK_BACK) == A64_POP_RECORD)
		return HOTSPOT_RETURN_AND_LINK;
	for (int i = HOTSPOT_LOOK_BACK - 1; i > 0; i--) {
		__u32 code = hotspot_code(walk, i);

		if (code == A64_RET || a64_is_b(code) || code >> 21 == A64_BR(0) >> 21)
			break;
		if (code == A64_POP_RECORD ||
		    (hotspot_moves_sp(code) &&
		     (hotspot_code(walk, i - 1) & ~A64_PAIR_OFFSET) == A64_LOAD_RECORD))
			return HOTSPOT_RETURN_ONLY;
	}
	return HOTSPOT_COMPLETE;
}

static __always_inline int hotspot_leaf_stage(struct unwind_walk *walk)
{
	const struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 ip = walk->at.regs.value[REG_IP];

	if (ip < blob->complete)
		return walk_fetch(walk, ip, (HOTSPOT_LOOK_AHEAD + 1) * A64_SIZE) ?
			       hotspot_prologue_stage(walk, (blob->complete - ip) / A64_SIZE) :
			       HOTSPOT_COMPLETE;
	return walk_fetch(walk, ip - HOTSPOT_LOOK_BACK * A64_SIZE,
			  (HOTSPOT_LOOK_BACK + 1) * A64_SIZE) ?
		       hotspot_epilogue_stage(walk) :
		       HOTSPOT_COMPLETE;
}

/* Around some calls, compiled code has two more words on the stack: C2 has the return address of a
 * call of the VM, and others pop a pair of registers as soon as the call returns. */
UNWIND_FUNCTION __u64 hotspot_pushed_around_call(struct unwind_walk *walk)
{
	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP] - 2 * A64_SIZE, 3 * A64_SIZE))
		return 0;

	__u32 next = hotspot_code(walk, 2);
	int pops = (next & 0xffff83e0) == (A64_POP_RECORD & 0xffff83e0) && next != A64_POP_RECORD;

	return pops || hotspot_code(walk, 0) == A64_PUSH_RETURN ||
			       hotspot_code(walk, 1) == A64_PUSH_RETURN ?
		       16 :
		       0;
}
