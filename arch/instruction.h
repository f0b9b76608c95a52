/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Says what an instruction does to the stack frame, and nothing else about it. */
#pragma once

#include "base/cursor.h"

enum effect {
	EFFECT_NONE,
	EFFECT_PADDING,
	EFFECT_LANDING, /* marks where an indirect call or jump may arrive */
	EFFECT_PUSH,	/* `value` is the register, or -1 */
	EFFECT_POP,
	/* These move `registers` to or from SP + `offset`, and then SP -= value. */
	EFFECT_STORE,
	EFFECT_LOAD,
	EFFECT_WRITE,	   /* to REG_FP, REG_LINK or REG_EXTRA, which `value` is */
	EFFECT_GROW,	   /* SP -= value */
	EFFECT_LOSE_SP,	   /* SP changes by an amount that is not known */
	EFFECT_SET_FP,	   /* FP = SP + value */
	EFFECT_SP_FROM_FP, /* SP = FP + value */
	EFFECT_LEAVE,
	EFFECT_CLEAR_FP,
	EFFECT_SIGRETURN, /* a whole signal trampoline */
	EFFECT_RETURN,
	EFFECT_TRAP,
	EFFECT_JUMP_INDIRECT,
	/* For these, `value` is the target, from the instruction's own address. */
	EFFECT_JUMP,
	EFFECT_BRANCH,
	EFFECT_CALL, /* 0 if indirect */
	EFFECT_TAKE_ADDRESS,
};

struct instruction {
	enum effect effect;
	int32_t value;
	int16_t offset;
	int8_t registers[2]; /* a word for each; -1 for none */
};

/* An offset in some code that is within glibc's __start_context, or 0 if it is not there. */
size_t find_context_start(struct cursor code);

/* Reads one instruction from code that is not at its end. A byte that starts none is a trap. */
struct instruction instruction_read(struct cursor *code);
