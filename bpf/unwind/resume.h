/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds a JIT's frames beyond a library that has no table yet.
 *
 * The collector walks such a stack from a copy, but cannot tell which function a JIT's frame runs:
 * only BPF sees the heap as it was. So BPF searches the stack for a saved frame pointer beside a
 * return address into the runtime, and walks on from there. What it finds may be left over from an
 * earlier call. It therefore says at which stack pointer its frames start, and the collector takes
 * them only if its own walk comes to that very place. */
#pragma once

#include "bpf/runtimes/runtime.h"
#include "bpf/unwind/mappings.h"

#define RESUME_SLOTS_A_STEP 8

/* For a walk that has just sent a copy. */
static __always_inline int resume_begin(struct unwind_walk *walk)
{
	if (!walk_push_process(walk) || !walk_push(walk, word_make(WORD_RESUME, 0)))
		return STACK_COPIED;
	walk->at.resume.phase = RESUME_SEEKING;
	walk->at.resume.base = walk->stack.count;
	walk->at.resume.slot = walk->at.regs.value[REG_SP] & ~7ULL;
	return STACK_GOES_ON;
}

UNWIND_FUNCTION int resume_try_slot(struct unwind_walk *walk)
{
	if (!walk)
		return 0;

	__u64 slot = walk->at.resume.slot;
	__u64 fp = walk_stack_word(walk, slot);

	walk->at.resume.slot += 8;
	if (fp <= slot || fp >= walk->copy.stack_end || fp % 8)
		return 0;

	__u64 ip = registers_plain(&walk->at.regs,
				   walk_stack_word(walk, slot + RETURN_SLOT - FRAME_LINK_SLOT));

	mapping_find(walk, ip - 1);
	if (!walk->mapping.file.runtime && !mapping_is_generated(&walk->mapping))
		return 0;
	position_move(&walk->at, ip, slot - FRAME_LINK_SLOT, fp);
	walk->at.regs.sp_is_least = HAS_LINK_REGISTER;
	__builtin_memset(walk->at.runtime_state, 0, sizeof(walk->at.runtime_state));
	walk->at.resume.phase = RESUME_TRYING;
	return 1;
}

static __always_inline int resume_seek(struct unwind_walk *walk)
{
	for (int i = 0; i < RESUME_SLOTS_A_STEP; i++) {
		if (walk->at.resume.slot >= walk->copy.end)
			return STACK_COPIED;
		if (resume_try_slot(walk))
			break;
	}
	return STACK_GOES_ON;
}

/* Call after each step. Frames before the runtime's first are left to the collector, so a start in
 * a dead native frame does no harm if that leads to a live one. */
UNWIND_FUNCTION int resume_check(struct unwind_walk *walk, int end)
{
	if (!walk)
		return STACK_COPIED;

	__u64 base = walk->at.resume.base;

	for (__u64 i = base; i < base + 2 && i < walk->stack.count; i++) {
		if (word_tag(walk->stack.words[bounded(i, USER_STACK_WORDS - 1)]) == WORD_RUNTIME)
			walk->at.resume.phase = RESUME_JOINED;
	}
	if (end == STACK_WHOLE && walk->at.resume.phase == RESUME_JOINED) {
		walk->at.resume.phase = RESUME_DONE;
		return STACK_COPIED;
	}
	if (end != STACK_GOES_ON)
		walk->at.resume.phase = RESUME_SEEKING;
	if (walk->at.resume.phase != RESUME_JOINED)
		walk->stack.count = base;
	return STACK_GOES_ON;
}

/* Call before each step. */
static __always_inline void resume_mark(struct unwind_walk *walk)
{
	if (walk->at.resume.phase == RESUME_TRYING)
		walk->stack.words[bounded(walk->at.resume.base - 1, USER_STACK_WORDS - 1)] =
			word_make(WORD_RESUME, walk->at.regs.value[REG_SP]);
}

/* Takes back the words of a search that has found nothing. */
static __always_inline void resume_finish(struct unwind_walk *walk)
{
	if (walk->at.resume.phase && walk->at.resume.phase != RESUME_DONE)
		walk->stack.count = walk->at.resume.base - 1;
}
