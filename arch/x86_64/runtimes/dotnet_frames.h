/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of .NET's functions and stubs.
 *
 * Small methods keep no frame pointer, so this goes by the unwind information that each function
 * has. That is in Windows' format: a code for each instruction of the prologue, last first. */
#pragma once

#include "arch/x86_64/runtimes/calls.h"
#include "bpf/runtimes/dotnet/code.h"

enum dotnet_unwind_operation {
	UWOP_PUSH_NONVOL,
	UWOP_ALLOC_LARGE,
	UWOP_ALLOC_SMALL,
	UWOP_SET_FPREG,
	UWOP_SAVE_NONVOL,
	UWOP_SET_FPREG_LARGE = 11,
};

#define UWOP_RBP	   5
#define DOTNET_MAX_CODES   32
#define DOTNET_MAX_POPS	   12
#define DOTNET_STUB_PUSHES 2 /* at most, before it jumps on */

static __always_inline int dotnet_return(struct unwind_walk *walk, __u64 slot, __u64 fp)
{
	__u64 ip = walk_stack_word(walk, slot);

	if (walk_take_failure(&walk->failed))
		return STACK_UNREADABLE;
	position_move(&walk->at, ip, slot + 8, fp);
	walk->at.guessed = 0;
	return STACK_GOES_ON;
}

/* Undoes the instruction of a code, if that is among the `done` bytes that the function has run.
 * `codes` has this one and the next three. Returns how many it takes up. */
UNWIND_FUNCTION __u64 dotnet_undo(struct unwind_walk *walk, __u64 codes, __u64 done,
				  __u64 frame_offset)
{
	if (!walk)
		return 1;

	struct dotnet_state *state = dotnet_state(walk);
	__u64 info = codes >> 12 & 15, next = (__u16)(codes >> 16), next_two = (__u32)(codes >> 16);
	__u64 sp = state->sp, saved = 0, taken = 1;

	switch (codes >> 8 & 15) {
	case UWOP_PUSH_NONVOL:
		saved = sp;
		sp += 8;
		break;
	case UWOP_ALLOC_LARGE:
		sp += info ? next_two : 8 * next;
		taken = info ? 3 : 2;
		break;
	case UWOP_ALLOC_SMALL:
		sp += 8 * info + 8;
		break;
	case UWOP_SET_FPREG:
		sp = state->fp - 16 * frame_offset;
		break;
	case UWOP_SET_FPREG_LARGE:
		sp = state->fp - 16 * next_two;
		taken = 3;
		break;
	case UWOP_SAVE_NONVOL:
		saved = sp + 8 * next;
		taken = 2;
		break;
	default:
		walk->failed = 1;
	}
	if ((__u8)codes > done)
		return taken;
	if (saved && info == UWOP_RBP)
		state->fp = walk_stack_word(walk, saved);
	state->sp = sp;
	return taken;
}

/* The information starts with a version, the prologue's size, the count of codes, and in the upper
 * half of a byte, the frame pointer's offset. Returns 0 if it cannot be read. */
UNWIND_FUNCTION int dotnet_undo_prologue(struct unwind_walk *walk, __u64 done)
{
	if (!walk)
		return 0;

	__u64 info = dotnet_state(walk)->unwind_info;
	__u32 head = walk_word(walk, info);
	__u64 count = head >> 16 & 0xff, at = 0;

	for (int i = 0; i < DOTNET_MAX_CODES && at < count; i++)
		at += dotnet_undo(walk, walk_word(walk, info + 4 + 2 * at), done, head >> 28);
	return !walk_take_failure(&walk->failed) && at == count;
}

/* Whether the instruction returns, or jumps to another function. A jump through a register does so
 * only with a REX.W prefix, and is otherwise a switch's. */
static __always_inline int dotnet_leaves(const struct dotnet_state *state, __u64 ip, __u64 code)
{
	if ((__u8)code == 0xe9)
		return ip + 5 + (__s32)(code >> 8) - state->function >= state->function_size;
	return (__u8)code == 0xc3 || (__u16)code == 0x25ff || (code & 0x38fff8) == 0x20ff48;
}

/* No codes describe an epilogue, which is some pops and then a way out. Returns 0 if the leaf is
 * not in one; otherwise it has been run to its end. */
UNWIND_FUNCTION int dotnet_finish_epilogue(struct unwind_walk *walk)
{
	if (!walk)
		return 0;

	struct dotnet_state *state = dotnet_state(walk);
	__u64 ip = walk->at.regs.value[REG_IP], sp = state->sp, fp = state->fp;

	for (int i = 0; i < DOTNET_MAX_POPS; i++, sp += 8) {
		__u64 code = walk_word(walk, ip);

		if ((code & 0xf8ff) == 0x5841) {
			ip += 2;
		} else if ((code & 0xf8) == 0x58) {
			fp = (code & 7) == UWOP_RBP ? walk_stack_word(walk, sp) : fp;
			ip++;
		} else if (i && (code & 0xfffdff) == 0xc48148) {
			/* A method that replaced a running one also frees that one's frame. */
			sp += (code & 0x200 ? (__u8)(code >> 24) : (__u32)(code >> 24)) - 8;
			ip += code & 0x200 ? 4 : 7;
		} else if (dotnet_leaves(state, ip, code)) {
			state->sp = sp;
			state->fp = fp;
			return 1;
		} else {
			break;
		}
	}
	walk->failed = 0;
	return 0;
}

/* Out of the current function. Returns RUNTIME_PASS if its unwind information cannot be read. */
static __always_inline int dotnet_leave_function(struct unwind_walk *walk)
{
	struct dotnet_state *state = dotnet_state(walk);
	__u64 done = walk->at.regs.value[REG_IP] - state->function;

	state->sp = walk->at.regs.value[REG_SP];
	state->fp = walk->at.regs.value[REG_FP];
	if (walk->at.regs.exact && dotnet_finish_epilogue(walk))
		return dotnet_return(walk, state->sp, state->fp);
	return dotnet_undo_prologue(walk, done) ? dotnet_return(walk, state->sp, state->fp) :
						  RUNTIME_PASS;
}

/* Out of a stub, which has no frame, and is only ever a leaf. Returns RUNTIME_PASS if there is no
 * return address on top of the stack. */
UNWIND_FUNCTION int dotnet_leave_stub(struct unwind_walk *walk)
{
	if (!walk || !walk->at.regs.exact)
		return RUNTIME_PASS;

	__u64 slot = walk->at.regs.value[REG_SP];

	for (int i = 0; i <= DOTNET_STUB_PUSHES; i++, slot += 8) {
		__u64 code = walk_word(walk, walk_stack_word(walk, slot) - 8);

		if (!walk_take_failure(&walk->failed) && code_ends_in_call(code))
			return dotnet_return(walk, slot, walk->at.regs.value[REG_FP]);
	}
	return RUNTIME_PASS;
}
