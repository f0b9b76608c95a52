#include "binary/cfi.h"

#include <dwarf.h>

#include "arch/registers.h"

#define MAX_REMEMBERED 16
#define PLT_ENTRY_SIZE 16

/* arm64's, which say that the return address is now signed, or no longer is. */
#define CFA_NEGATE_RA_STATE	    0x2d
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c

struct machine {
	const struct cfi_common *common;
	struct cursor code;
	struct cfi_state state;
	struct cfi_state remembered[MAX_REMEMBERED];
	size_t remembered_count;
	int32_t far; /* the offset that has just been read, if a rule cannot hold it */
};

static bool take_op(struct cursor *expression, uint8_t op)
{
	if (!cursor_left(expression) || *expression->at != op)
		return false;
	expression->at++;
	return true;
}

/* One of the `count` operations from `first` on: which, or -1. */
static int take_op_among(struct cursor *expression, uint8_t first, int count)
{
	if (!cursor_left(expression) || *expression->at < first || *expression->at >= first + count)
		return -1;
	return cursor_u8(expression) - first;
}

/* What linkers write for the PLT, after `sp + 8`: ip; lit15; and; litN; ge; lit3; shl; plus. */
static bool take_plt_term(struct cursor *expression, struct cfi_state *state)
{
	struct cursor rest = *expression;

	if (!take_op(&rest, DW_OP_breg0 + REG_IP) || !take_op(&rest, 0) ||
	    !take_op(&rest, DW_OP_lit15) || !take_op(&rest, DW_OP_and))
		return false;

	int from = take_op_among(&rest, DW_OP_lit0, PLT_ENTRY_SIZE);

	if (from <= 0 || !take_op(&rest, DW_OP_ge) || !take_op(&rest, DW_OP_lit3) ||
	    !take_op(&rest, DW_OP_shl) || !take_op(&rest, DW_OP_plus))
		return false;
	state->pushed_from = from;
	*expression = rest;
	return true;
}

/* What realigned frames and OpenSSL's assembly have after a base: [+ 8 * index]; deref; [+ N]. */
static bool take_indirection(struct cursor *expression, struct unwind_rule *rule)
{
	int index = take_op_among(expression, DW_OP_breg0, REG_IP);

	if (index >= 0 && !(take_op(expression, 0) && take_op(expression, DW_OP_lit8) &&
			    take_op(expression, DW_OP_mul) && take_op(expression, DW_OP_plus)))
		return false;
	if (!take_op(expression, DW_OP_deref))
		return false;

	uint64_t addend = take_op(expression, DW_OP_plus_uconst) ? cursor_varint(expression) : 0;

	rule->kind = RULE_INDIRECT;
	rule->index = index < 0 ? RULE_NO_INDEX : index;
	rule->addend = addend;
	return addend <= INT16_MAX;
}

static void define_cfa(struct cfi_state *state, uint64_t base, int64_t offset)
{
	bool fits = base < REG_IP && offset >= INT32_MIN / 2 && offset <= INT32_MAX / 2;

	state->rule.kind = fits ? RULE_OFFSET : RULE_NONE;
	state->rule.base = base < REG_IP ? base : REG_IP;
	state->rule.offset = (int32_t)offset;
	state->rule.index = state->rule.addend = state->pushed_from = 0;
}

static void define_cfa_by(struct cfi_state *state, struct cursor expression)
{
	int base = take_op_among(&expression, DW_OP_breg0, REG_IP);

	define_cfa(state, base, cursor_sleb128(&expression));
	if (state->rule.kind == RULE_NONE)
		return;

	bool known = !cursor_left(&expression) || take_plt_term(&expression, state) ||
		     take_indirection(&expression, &state->rule);

	if (!known || expression.failed || cursor_left(&expression))
		state->rule.kind = RULE_NONE;
}

static int16_t saved_by(struct cursor expression)
{
	int base = take_op_among(&expression, DW_OP_breg0, REG_IP);
	int64_t offset = cursor_sleb128(&expression);

	if (expression.failed || cursor_left(&expression) || (base != REG_FP && base != REG_SP))
		return saved_make(SAVED_LOST, 0);
	return saved_at(base == REG_FP ? SAVED_AT_FP : SAVED_AT_SP, offset);
}

static void save(struct machine *machine, uint64_t reg, int16_t saved)
{
	struct cfi_state *state = &machine->state;

	if (reg == machine->common->return_register) {
		/* A link register that has not changed holds the return address. */
		state->rule.ip = saved == SAVED_SAME && reg < REG_IP ?
					 saved_make(SAVED_IN_REGISTER, reg) :
					 saved;
		state->far_ip = machine->far;
	} else if (reg == REG_FP) {
		state->rule.fp = saved;
		state->far_fp = machine->far;
	} else if (reg == REG_EXTRA) {
		state->rule.extra = saved;
	}
	machine->far = 0;
}

static int64_t scaled(const struct machine *machine, uint64_t factored)
{
	return (int64_t)(factored * (uint64_t)machine->common->data_factor);
}

static int16_t saved_at_cfa(struct machine *machine, uint64_t factored)
{
	int64_t bytes = scaled(machine, factored);
	int16_t saved = saved_at(SAVED_AT_CFA, bytes);

	if (saved_how(saved) == SAVED_LOST && bytes < 0 && bytes >= INT32_MIN)
		machine->far = (int32_t)bytes;
	return saved;
}

static void restore(struct machine *machine, uint64_t reg)
{
	const struct unwind_rule *initial = &machine->common->initial.rule;

	save(machine, reg,
	     reg == REG_FP    ? initial->fp :
	     reg == REG_EXTRA ? initial->extra :
				initial->ip);
}

/* A return address that is undefined marks the root, so one that is only lost must differ. */
#define SAVED_UNDEFINED saved_make(SAVED_LOST, 1)

/* Reads the rest of an instruction that says where a register is. */
static int16_t read_saved(struct machine *machine, uint8_t op)
{
	struct cursor *code = &machine->code;
	uint64_t other;

	switch (op) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return saved_at_cfa(machine, cursor_varint(code));
	case DW_CFA_offset_extended_sf:
		return saved_at_cfa(machine, cursor_sleb128(code));
	case DW_CFA_GNU_negative_offset_extended:
		return saved_at_cfa(machine, -cursor_varint(code));
	case DW_CFA_undefined:
		return SAVED_UNDEFINED;
	case DW_CFA_same_value:
		return saved_make(SAVED_SAME, 0);
	case DW_CFA_register:
		other = cursor_varint(code);
		return other < REG_IP ? saved_make(SAVED_IN_REGISTER, other) :
					saved_make(SAVED_LOST, 0);
	case DW_CFA_expression:
		return saved_by(cursor_blob(code));
	case DW_CFA_val_expression:
		cursor_blob(code);
		return saved_make(SAVED_LOST, 0);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_varint(code);
		return saved_make(SAVED_LOST, 0);
	default:
		cursor_fail(code);
		return saved_make(SAVED_LOST, 0);
	}
}

/* Returns false unless the instruction is about the CFA. */
static inline __attribute__((always_inline)) bool run_cfa_instruction(struct machine *machine,
								      uint8_t op)
{
	struct cfi_state *state = &machine->state;
	struct cursor *code = &machine->code;
	uint64_t base = state->rule.base;
	int64_t offset = state->rule.offset;

	if (op == DW_CFA_def_cfa_expression) {
		define_cfa_by(state, cursor_blob(code));
		return true;
	}
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
		base = cursor_varint(code);
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset)
		offset = (int64_t)cursor_varint(code);
	else if (op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf)
		offset = scaled(machine, cursor_sleb128(code));
	else if (op != DW_CFA_def_cfa_register)
		return false;
	define_cfa(state, base, offset);
	return true;
}

static void remember(struct machine *machine)
{
	if (machine->remembered_count < MAX_REMEMBERED)
		machine->remembered[machine->remembered_count++] = machine->state;
	else
		cursor_fail(&machine->code);
}

static void recall(struct machine *machine)
{
	if (machine->remembered_count)
		machine->state = machine->remembered[--machine->remembered_count];
	else
		cursor_fail(&machine->code);
}

/* Returns by how many code units it moves on. */
static inline __attribute__((always_inline)) uint32_t run_instruction(struct machine *machine)
{
	struct cursor *code = &machine->code;
	uint8_t byte = cursor_u8(code);
	uint8_t op = byte & 0xc0 ?: byte;
	uint64_t operand = byte & 0x3f;

	switch (op) {
	case DW_CFA_nop:
	case CFA_NEGATE_RA_STATE: /* a walk takes the signature off every return address */
	case CFA_NEGATE_RA_STATE_WITH_PC:
		return 0;
	case DW_CFA_advance_loc:
		return operand;
	case DW_CFA_advance_loc1:
		return cursor_u8(code);
	case DW_CFA_advance_loc2:
		return cursor_u16(code);
	case DW_CFA_advance_loc4:
		return cursor_u32(code);
	case DW_CFA_remember_state:
		remember(machine);
		return 0;
	case DW_CFA_restore_state:
		recall(machine);
		return 0;
	case DW_CFA_GNU_args_size:
		cursor_varint(code);
		return 0;
	}
	if (run_cfa_instruction(machine, op))
		return 0;

	uint64_t reg = byte & 0xc0 ? operand : cursor_varint(code);

	if (op == DW_CFA_restore || op == DW_CFA_restore_extended)
		restore(machine, reg);
	else
		save(machine, reg, read_saved(machine, op));
	return 0;
}

bool cfi_read_initial(struct cfi_common *common, struct cursor instructions)
{
	struct machine machine = { .common = common, .code = instructions };

	save(&machine, common->return_register, SAVED_SAME);
	common->initial = machine.state;
	while (cursor_left(&machine.code))
		run_instruction(&machine);
	common->initial = machine.state;
	return !machine.code.failed;
}

static void add_plt_rows(const struct cfi_state *state, uint64_t start, uint64_t end,
			 struct rule_rows *rows)
{
	for (uint64_t at = start; at < end && !rows->full;) {
		struct unwind_rule rule = state->rule;
		bool pushed = at % PLT_ENTRY_SIZE >= state->pushed_from;

		rule.offset += pushed ? 8 : 0;
		rule_rows_add(rows, at, &rule);
		at += (pushed ? PLT_ENTRY_SIZE : state->pushed_from) - at % PLT_ENTRY_SIZE;
	}
}

/* arm64's PLT pushes two words on its way to glibc's lazy binder, whose CFI leaves them out. It
 * shows as a return address that is saved above the frame. */
static void add_pushed_pair(struct unwind_rule *rule)
{
	if (!HAS_LINK_REGISTER || rule->kind != RULE_OFFSET ||
	    rule->ip != saved_at(SAVED_AT_CFA, 8))
		return;
	rule->offset += 16;
	rule->ip = saved_at(SAVED_AT_CFA, RETURN_SLOT);
}

static void add_rows(const struct cfi_state *state, uint64_t start, uint64_t end,
		     struct rule_rows *rows)
{
	struct unwind_rule rule = state->rule;

	if (state->far_ip)
		rule.ip = saved_in_frame(&rule, state->far_ip);
	if (state->far_fp)
		rule.fp = saved_in_frame(&rule, state->far_fp);
	add_pushed_pair(&rule);
	if (rule.ip == SAVED_UNDEFINED)
		rule_rows_add_kind(rows, start, RULE_ROOT);
	else if (rule.kind == RULE_NONE || saved_how(rule.ip) <= SAVED_LOST)
		rule_rows_add_kind(rows, start, RULE_NONE);
	else if (state->pushed_from)
		add_plt_rows(state, start, end, rows);
	else
		rule_rows_add(rows, start, &rule);
}

void cfi_add_rows(const struct cfi_common *common, struct cursor instructions, uint64_t start,
		  uint64_t end, struct rule_rows *rows)
{
	struct machine machine;
	uint64_t at = start;

	if (common->is_signal_frame) {
		rule_rows_add_kind(rows, start, RULE_SIGNAL);
		return;
	}
	machine.common = common;
	machine.code = instructions;
	machine.state = common->initial;
	machine.remembered_count = machine.far = 0;
	while (cursor_left(&machine.code) && at < end) {
		uint64_t advance = run_instruction(&machine) * common->code_factor;

		if (advance) {
			advance = MIN(advance, end - at);
			add_rows(&machine.state, at, at + advance, rows);
			at += advance;
		}
	}
	if (at < end)
		add_rows(machine.code.failed ? &(struct cfi_state){} : &machine.state, at, end,
			 rows);
}
