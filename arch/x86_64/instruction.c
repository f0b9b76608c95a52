#include "arch/instruction.h"

#include <Zydis/Zydis.h>

#include "arch/registers.h"

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[2]; /* a destination is among the first two */
};

/* REG_SP, REG_FP or REG_EXTRA if it is that register or a part of it, else -1. */
static int tracked(ZydisRegister reg)
{
	switch (reg) {
	case ZYDIS_REGISTER_RSP:
	case ZYDIS_REGISTER_ESP:
		return REG_SP;
	case ZYDIS_REGISTER_RBP:
	case ZYDIS_REGISTER_EBP:
	case ZYDIS_REGISTER_BP:
	case ZYDIS_REGISTER_BPL:
		return REG_FP;
	case ZYDIS_REGISTER_RBX:
	case ZYDIS_REGISTER_EBX:
	case ZYDIS_REGISTER_BX:
	case ZYDIS_REGISTER_BL:
	case ZYDIS_REGISTER_BH:
		return REG_EXTRA;
	default:
		return -1;
	}
}

static int operand_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(operand->reg.value) : -1;
}

static int32_t target_of(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operand = &decoded->operands[0];

	if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	return (int32_t)(decoded->head.length + operand->imm.value.u);
}

/* A mov or lea. EFFECT_NONE unless it is between SP and FP, or takes an address in the file. */
static struct instruction classify_move(const struct decoded *decoded)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	int to = operand_register(&decoded->operands[0]);
	int from = operand_register(source);
	int32_t offset = 0;

	if (decoded->head.mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.index) {
		from = tracked(source->mem.base);
		offset = (int32_t)source->mem.disp.value;
		if (source->mem.base == ZYDIS_REGISTER_RIP && to < 0)
			return (struct instruction){ EFFECT_TAKE_ADDRESS,
						     .value = (uint32_t)offset +
							      decoded->head.length };
	}
	if (to == REG_SP && from == REG_SP)
		return (struct instruction){ EFFECT_GROW, .value = -(uint32_t)offset };
	if (to == REG_SP && from == REG_FP)
		return (struct instruction){ EFFECT_SP_FROM_FP, .value = offset };
	if (to == REG_FP && from == REG_SP)
		return (struct instruction){ EFFECT_SET_FP, .value = offset };
	return (struct instruction){};
}

static struct instruction classify_arithmetic(const struct decoded *decoded)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	int to = operand_register(&decoded->operands[0]);
	ZydisMnemonic mnemonic = decoded->head.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_XOR) {
		bool clears = to == REG_FP && operand_register(source) == REG_FP;

		return (struct instruction){ .effect = clears ? EFFECT_CLEAR_FP : EFFECT_NONE };
	}
	if (to != REG_SP || source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return (struct instruction){};

	uint32_t amount = source->imm.value.u;

	return (struct instruction){ EFFECT_GROW,
				     .value = mnemonic == ZYDIS_MNEMONIC_SUB ? amount : -amount };
}

static struct instruction classify_by_mnemonic(const struct decoded *decoded)
{
	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return (struct instruction){ .effect = EFFECT_PADDING };
	case ZYDIS_MNEMONIC_ENDBR64:
		return (struct instruction){ .effect = EFFECT_LANDING };
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return (struct instruction){ decoded->head.meta.category == ZYDIS_CATEGORY_PUSH ?
						     EFFECT_PUSH :
						     EFFECT_POP,
					     .value = operand_register(decoded->operands) };
	case ZYDIS_MNEMONIC_LEAVE:
		return (struct instruction){ .effect = EFFECT_LEAVE };
	case ZYDIS_MNEMONIC_RET:
		return (struct instruction){ .effect = EFFECT_RETURN };
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return (struct instruction){ .effect = EFFECT_TRAP };
	case ZYDIS_MNEMONIC_CALL:
		return (struct instruction){ EFFECT_CALL, .value = target_of(decoded) };
	case ZYDIS_MNEMONIC_JMP:
		if (decoded->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return (struct instruction){ .effect = EFFECT_JUMP_INDIRECT };
		return (struct instruction){ EFFECT_JUMP, .value = target_of(decoded) };
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		return classify_move(decoded);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_XOR:
		return classify_arithmetic(decoded);
	default:
		return (struct instruction){};
	}
}

static struct instruction classify(const struct decoded *decoded)
{
	struct instruction instruction = classify_by_mnemonic(decoded);

	if (instruction.effect != EFFECT_NONE)
		return instruction;
	if (decoded->head.meta.category == ZYDIS_CATEGORY_COND_BR)
		return (struct instruction){ EFFECT_BRANCH, .value = target_of(decoded) };
	for (int i = 0; i < MIN(decoded->head.operand_count_visible, 2); i++) {
		int reg = operand_register(&decoded->operands[i]);

		if (reg >= 0 && decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return (struct instruction){ reg == REG_SP ? EFFECT_LOSE_SP : EFFECT_WRITE,
						     .value = reg };
	}
	return instruction;
}

static bool take_bytes(struct cursor *code, const char *bytes, size_t size)
{
	return cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       cursor_take(code, size);
}

static bool decode(struct cursor code, struct decoded *ret)
{
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code.at,
						      cursor_left(&code), &ret->head)))
		return false;
	ret->operands[0].type = ret->operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &ret->head,
						       ret->operands,
						       MIN(ret->head.operand_count_visible, 2)));
}

struct instruction instruction_read(struct cursor *code)
{
	struct decoded decoded;

	/* mov $15 (rt_sigreturn), to rax or to eax; syscall */
	if (take_bytes(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) ||
	    take_bytes(code, "\xb8\x0f\0\0\0\x0f\x05", 7))
		return (struct instruction){ .effect = EFFECT_SIGRETURN };
	if (!decode(*code, &decoded)) {
		cursor_u8(code);
		return (struct instruction){ .effect = EFFECT_TRAP };
	}
	cursor_take(code, decoded.head.length);
	return classify(&decoded);
}

size_t find_context_start(struct cursor code)
{
	/* mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
	static const char start[] = "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff";
	const uint8_t *found = memmem(code.at, cursor_left(&code), start, sizeof(start) - 1);

	return found ? found - code.at : 0;
}
