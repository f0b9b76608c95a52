#include "arch/instruction.h"

#include "arch/arm64/encoding.h"

#define PACIASP	      0xd503233f
#define PACIBSP	      0xd503237f
#define BTI_C	      0xd503245f
#define BTI_JC	      0xd50324df
#define CLEAR_FP      0xd280001d	 /* mov x29, #0 */
#define COPY_ZERO     0xaa1f03fd	 /* mov x29, xzr */
#define SIGRETURN     0xd4000001d2801168 /* mov x8, #139 (rt_sigreturn); svc #0 */
#define CONTEXT_NEXT  0xaa1303e0	 /* mov x0, x19 */
#define CONTEXT_REACH 1024

enum indexing { INDEX_NONE, INDEX_AFTER, INDEX_OFFSET, INDEX_BEFORE };

/* As a destination, 31 is the zero register unless the instruction says that it is SP. */
static struct instruction write_to(uint32_t reg)
{
	bool tracked = reg == REG_FP || reg == REG_LINK || reg == REG_EXTRA;

	return (struct instruction){ tracked ? EFFECT_WRITE : EFFECT_NONE, .value = reg };
}

static struct instruction classify_jump(uint32_t code)
{
	uint32_t operation = code >> 21 & 7;

	if (a64_is_b(code) || a64_is_bl(code))
		return (struct instruction){ a64_is_b(code) ? EFFECT_JUMP : EFFECT_CALL,
					     .value = a64_distance(code) };
	if (a64_is_branch(code))
		return (struct instruction){ EFFECT_BRANCH, .value = a64_distance(code) };
	if (code >> 21 == 0x6a1 || code >> 21 == 0x6a2) /* brk, hlt */
		return (struct instruction){ .effect = EFFECT_TRAP };
	if (code >> 25 != 0x6b)
		return (struct instruction){};
	if (operation == 1)
		return (struct instruction){ .effect = EFFECT_CALL };
	/* Stubs and tail calls leave through the two registers that the ABI keeps for linkers. */
	if (operation || code == A64_BR(16) || code == A64_BR(17))
		return (struct instruction){ .effect = EFFECT_RETURN };
	return (struct instruction){ .effect = EFFECT_JUMP_INDIRECT };
}

/* An adr is not taken for the address of a function: compilers use it for the cases of a switch. */
static struct instruction classify_constant(uint32_t code)
{
	uint32_t to = a64_rd(code), from = a64_rn(code);

	if (a64_is_add(code) && to == REG_SP && from == REG_SP)
		return (struct instruction){ EFFECT_GROW, .value = -a64_addend(code) };
	if (a64_is_add(code) && to == REG_SP && from == REG_FP)
		return (struct instruction){ EFFECT_SP_FROM_FP, .value = a64_addend(code) };
	if (a64_is_add(code) && to == REG_FP && from == REG_SP)
		return (struct instruction){ EFFECT_SET_FP, .value = a64_addend(code) };
	if (to == REG_SP && (a64_is_add(code) || code >> 23 == 0x124)) /* and */
		return (struct instruction){ .effect = EFFECT_LOSE_SP };
	return write_to(to);
}

/* A load or a store of `first`, and perhaps of `second`, at `distance` from SP. */
static struct instruction transfer(bool loads, enum indexing indexing, int32_t distance, int first,
				   int second)
{
	return (struct instruction){
		loads ? EFFECT_LOAD : EFFECT_STORE,
		.value = indexing == INDEX_AFTER || indexing == INDEX_BEFORE ? -distance : 0,
		.offset = indexing == INDEX_AFTER ? 0 : distance,
		.registers = { first, second },
	};
}

static struct instruction classify_pair(uint32_t code)
{
	bool loads = code >> 22 & 1, is_vector = code >> 26 & 1;
	bool is_whole = !is_vector && code >> 30 == 2;
	int32_t size = is_vector ? 4 << (code >> 30) : is_whole ? 8 : 4;

	if (a64_rn(code) == REG_SP)
		return transfer(loads, code >> 23 & 3, size * a64_signed(code, 15, 7),
				is_whole ? (int)a64_rd(code) : -1,
				is_whole ? (int)a64_rt2(code) : -1);
	return loads && !is_vector ? write_to(a64_rd(code)) : (struct instruction){};
}

static struct instruction classify_single(uint32_t code)
{
	bool loads = code >> 22 & 3, is_vector = code >> 26 & 1, is_scaled = code >> 24 & 1;
	int reg = !is_vector && code >> 30 == 3 ? (int)a64_rd(code) : -1;

	if (a64_rn(code) != REG_SP || (!is_scaled && code >> 21 & 1) || (is_scaled && reg < 0))
		return loads && !is_vector ? write_to(a64_rd(code)) : (struct instruction){};
	if (is_scaled)
		return transfer(loads, INDEX_OFFSET, (int32_t)a64_ldr_offset(code), reg, -1);
	return transfer(loads, code >> 10 & 3, a64_signed(code, 12, 9), reg, -1);
}

static struct instruction classify(uint32_t code)
{
	if (code == A64_NOP)
		return (struct instruction){ .effect = EFFECT_PADDING };
	if (code == PACIASP || code == PACIBSP || code == BTI_C || code == BTI_JC)
		return (struct instruction){ .effect = EFFECT_LANDING };
	if (code == CLEAR_FP || code == COPY_ZERO)
		return (struct instruction){ .effect = EFFECT_CLEAR_FP };
	if (!(code >> 16)) /* udf */
		return (struct instruction){ .effect = EFFECT_TRAP };
	if ((code >> 26 & 7) == 5)
		return classify_jump(code);
	if ((code >> 26 & 7) == 4)
		return classify_constant(code);
	if ((code >> 27 & 7) == 5 && !(code >> 25 & 1))
		return classify_pair(code);
	if ((code >> 27 & 7) == 7 && !(code >> 25 & 1))
		return classify_single(code);
	if ((code & 0xbfe0001f) == 0x8b20001f) /* add or sub sp, xN, xM */
		return (struct instruction){ .effect = EFFECT_LOSE_SP };
	return (code >> 25 & 7) == 5 ? write_to(a64_rd(code)) : (struct instruction){};
}

struct instruction instruction_read(struct cursor *code)
{
	struct cursor ahead = *code;

	if (cursor_left(code) < A64_SIZE) {
		cursor_take(code, cursor_left(code));
		return (struct instruction){ .effect = EFFECT_TRAP };
	}
	if (cursor_u64(&ahead) != SIGRETURN)
		return classify(cursor_u32(code));
	*code = ahead;
	return (struct instruction){ .effect = EFFECT_SIGRETURN };
}

/* mov x0, x19; cbnz x0, setcontext; b exit. It comes just after setcontext. */
size_t find_context_start(struct cursor code)
{
	while (cursor_left(&code) >= A64_SIZE) {
		if (cursor_u32(&code) != CONTEXT_NEXT)
			continue;

		struct cursor rest = code;
		uint32_t test = cursor_u32(&rest), jump = cursor_u32(&rest);

		if ((test & 0xff00001f) == 0xb5000000 && a64_distance(test) < 0 &&
		    a64_distance(test) > -CONTEXT_REACH && a64_is_b(jump) &&
		    abs(a64_distance(jump)) > CONTEXT_REACH)
			return cursor_offset(&code) - A64_SIZE;
	}
	return 0;
}
