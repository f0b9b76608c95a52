/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How much of a compiled method's frame is on the stack. It has a fixed size, except in the
 * prologue and the epilogue, where the instructions around the leaf tell. */
#pragma once

#include "bpf/runtimes/hotspot/code.h"

#define HOTSPOT_LOOK_BACK  16
#define HOTSPOT_LOOK_AHEAD 96 /* further than any prologue runs once it has moved SP */

#define X86_PUSH_RBP	0x55
#define X86_POP_RBP	0x5d
#define X86_LEAVE	0xc9
#define X86_RET		0xc3
#define X86_MOV_RBP_RSP 0xec8b48
#define X86_SUB_RSP	0xec8148 /* with bit 9, its operand is one byte */
#define X86_ADD_RSP_8	0xc48348
#define X86_ADD_RSP_32	0xc48148

/* The three bytes at a distance from the leaf's instruction, of which the first is the lowest. */
static __always_inline __u32 hotspot_bytes(const struct unwind_walk *walk, int distance)
{
	return walk_fetched(walk, HOTSPOT_LOOK_BACK + distance) & 0xffffff;
}

/* A prologue is `push rbp; [mov rbp, rsp;] sub rsp, N` or `sub rsp, N; mov [rsp + N - 8], rbp`,
 * with checks before and after it that leave SP alone. `left` bytes of it are still to run. */
UNWIND_FUNCTION int hotspot_prologue_stage(struct unwind_walk *walk, __u64 left)
{
	if (!walk || left > HOTSPOT_LOOK_AHEAD)
		return HOTSPOT_RETURN_ONLY;
	for (int i = 0; i < HOTSPOT_LOOK_AHEAD && i < left; i++) {
		if ((hotspot_bytes(walk, i) & ~0x200) != X86_SUB_RSP)
			continue;

		int push = hotspot_bytes(walk, i - 3) == X86_MOV_RBP_RSP ? i - 4 : i - 1;

		return push < 0 && (__u8)hotspot_bytes(walk, push) == X86_PUSH_RBP ?
			       HOTSPOT_RETURN_AND_LINK :
			       HOTSPOT_RETURN_ONLY;
	}
	/* With `push rbp`, the register may have changed since; otherwise `mov` comes next. */
	return (hotspot_bytes(walk, 0) & 0x3fffff) == 0x2c8948 ? HOTSPOT_UNLINKED :
								 HOTSPOT_COMPLETE;
}

/* Whether `add rsp, N; pop rbp` ends just before a distance from the leaf's instruction. */
static __always_inline int hotspot_popped_at(const struct unwind_walk *walk, int distance)
{
	return (__u8)hotspot_bytes(walk, distance - 1) == X86_POP_RBP &&
	       (hotspot_bytes(walk, distance - 5) == X86_ADD_RSP_8 ||
		hotspot_bytes(walk, distance - 8) == X86_ADD_RSP_32);
}

/* The same for a wrapper's `leave`, which `cmp qword [r15 + 8], 0` follows. */
static __always_inline int hotspot_left_at(const struct unwind_walk *walk, int distance)
{
	return (walk_fetched(walk, HOTSPOT_LOOK_BACK + distance - 1) & 0xfffffdffff) ==
	       (0x087f8149ULL << 8 | X86_LEAVE);
}

/* Between taking the frame down and `ret` come two instructions, which poll for a safepoint or an
 * exception. The first has 4 or 7 bytes in a method, and 5 or 8 in a wrapper. */
UNWIND_FUNCTION int hotspot_epilogue_stage(struct unwind_walk *walk)
{
	if (!walk)
		return HOTSPOT_COMPLETE;

	__u8 next = hotspot_bytes(walk, 0);

	if (next == X86_POP_RBP)
		return HOTSPOT_RETURN_AND_LINK;
	if (next == X86_RET || hotspot_popped_at(walk, 0) || hotspot_left_at(walk, 0) ||
	    hotspot_left_at(walk, -5) || hotspot_left_at(walk, -8))
		return HOTSPOT_RETURN_ONLY;
	for (int length = 4; length <= 7; length += 3) {
		/* It has r15 as its base, and so one of two prefixes: 0x49 or 0x4d. */
		if (hotspot_popped_at(walk, -length) &&
		    (hotspot_bytes(walk, -length) & 0xfb) == 0x49)
			return HOTSPOT_RETURN_ONLY;
	}
	return HOTSPOT_COMPLETE;
}

static __always_inline int hotspot_leaf_stage(struct unwind_walk *walk)
{
	const struct hotspot_blob *blob = hotspot_blob(walk);
	__u64 ip = walk->at.regs.value[REG_IP];
	int in_prologue = ip < blob->complete;

	if (!walk_fetch(walk, ip - HOTSPOT_LOOK_BACK,
			HOTSPOT_LOOK_BACK + (in_prologue ? HOTSPOT_LOOK_AHEAD : 4)))
		return HOTSPOT_COMPLETE;
	return in_prologue ? hotspot_prologue_stage(walk, blob->complete - ip) :
			     hotspot_epilogue_stage(walk);
}

/* What compiled code pushes for a call is taken off by hotspot_drop_arguments(). */
static __always_inline __u64 hotspot_pushed_around_call(struct unwind_walk *walk
							__attribute__((unused)))
{
	return 0;
}
