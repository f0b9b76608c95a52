/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps from one frame to its caller. This compiles for BPF and for the host alike.
 *
 * Before including it, define UNWIND_FUNCTION, and a `struct unwind_walk` with the members `stack`,
 * `max_words`, `image`, `at`, `mapping`, `rule` and `failed`, and these functions of a walk:
 *
 *   __u64 walk_stack_word(walk, __u64 address)       sets `failed` if it cannot be read
 *   const __u32 *walk_table_line(walk, __u32 line)   or NULL
 *
 * In BPF an UNWIND_FUNCTION is global, so that it is verified once; the verifier then takes its
 * pointers to be possibly NULL. Calls may nest only eight deep, so the others are inlined. */
#pragma once

#include "bpf/unwind/position.h"

static __always_inline __u32 table_cell(struct unwind_walk *walk, __u32 cell)
{
	__u32 at = walk->mapping.file.table.start + cell;
	const __u32 *line = walk_table_line(walk, at / TABLE_LINE_CELLS);

	return line ? line[bounded(at % TABLE_LINE_CELLS, TABLE_LINE_CELLS - 1)] : 0;
}

static __always_inline __u64 walk_file_offset(const struct unwind_walk *walk)
{
	return registers_address(&walk->at.regs) - walk->mapping.start + walk->mapping.offset;
}

/* The number of the rule for an offset in the current mapping's file. */
UNWIND_FUNCTION __u32 table_search(struct unwind_walk *walk, __u64 offset)
{
	if (!walk)
		return 0;

	const struct table_place *table = &walk->mapping.file.table;
	__u64 block = (offset >> TABLE_BLOCK_BITS) - table->first_block;

	if (block >= table->blocks)
		return 0;

	/* The row before a block's first holds until that one, and the table starts with one. */
	__u32 row = table_cell(walk, table->index + block) - 1;
	__u32 end = table_cell(walk, table->index + block + 1);
	__u32 last = (__u32)offset << ROW_RULE_BITS | ROW_RULE_MASK;

	for (int i = 0; i <= TABLE_BLOCK_BITS && end - row > 1; i++) {
		__u32 middle = row + (end - row) / 2;

		if (table_cell(walk, middle) <= last)
			row = middle;
		else
			end = middle;
	}
	return table_cell(walk, row) & ROW_RULE_MASK;
}

static __always_inline void walk_find_rule(struct unwind_walk *walk, __u64 offset)
{
	__u32 at = walk->mapping.file.table.start + TABLE_HEADER_CELLS +
		   table_search(walk, offset) * TABLE_RULE_CELLS;
	const __u32 *line = walk_table_line(walk, at / TABLE_LINE_CELLS);
	__u64 cell = bounded(at % TABLE_LINE_CELLS, TABLE_LINE_CELLS - TABLE_RULE_CELLS);

	if (line && walk->mapping.file.table.blocks)
		walk->rule = *(const struct unwind_rule *)&line[cell];
	else
		walk->rule.kind = RULE_NONE;
}

/* Sets `failed` if the frame does not know it. */
static __always_inline __u64 walk_register(struct unwind_walk *walk, __u64 reg)
{
	if (reg < REG_COUNT && walk->at.regs.known >> reg & 1)
		return walk->at.regs.value[bounded(reg, REG_COUNT - 1)];
	walk->failed = 1;
	return 0;
}

/* The caller's value of a register. Sets `failed` if it is lost. */
static __always_inline __u64 step_restore(struct unwind_walk *walk, __u64 cfa, __s16 saved,
					  __u32 reg)
{
	enum saved_how how = saved_how(saved);

	if (how == SAVED_LOST) {
		walk->failed = 1;
		return 0;
	}
	if (how == SAVED_SAME || how == SAVED_IN_REGISTER)
		return walk_register(walk, how == SAVED_SAME ? reg : saved_number(saved));

	__u64 base = how == SAVED_AT_CFA ?
			     cfa :
			     walk_register(walk, how == SAVED_AT_FP ? REG_FP : REG_SP);

	return walk_stack_word(walk, base + 8 * saved_number(saved));
}

/* Moves to the caller of the frame at `cfa`, whose registers are where the rule says. */
UNWIND_FUNCTION int step_to_caller(struct unwind_walk *walk, __u64 cfa)
{
	if (!walk)
		return STACK_UNREADABLE;

	__u64 ip = registers_plain(&walk->at.regs, step_restore(walk, cfa, walk->rule.ip, REG_IP));

	if (walk_take_failure(&walk->failed))
		return STACK_UNREADABLE;
	/* Some runtimes end their stacks so; a guess that finds a zero has only gone astray. */
	if (!ip)
		return walk->rule.inferred ? STACK_NO_RULE : STACK_WHOLE;

	__u64 fp = step_restore(walk, cfa, walk->rule.fp, REG_FP);
	__u64 lost = (__u64)walk_take_failure(&walk->failed) << REG_FP;
	__u64 extra = step_restore(walk, cfa, walk->rule.extra, REG_EXTRA);

	position_move(&walk->at, ip, cfa, fp);
	walk->at.regs.known &= ~lost;
	/* One that is lost keeps its last value, which a runtime may know to hold still. */
	if (!walk_take_failure(&walk->failed)) {
		walk->at.regs.value[REG_EXTRA] = extra;
		walk->at.regs.known |= REG_BIT(REG_EXTRA);
	}
	walk->at.guessed = walk->rule.inferred;
	walk->at.regs.exact = walk->rule.index == RULE_INJECTED;
	return STACK_GOES_ON;
}

#define FRAME_POINTER_REACH (16 << 20)

/* A step by frame pointer may leave SP too low for a rule that counts from it. If the rule says
 * that this frame has a record too, the frame pointer is at that, and so gives the true SP. */
static __always_inline void step_settle_sp(struct unwind_walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;
	enum saved_how how = saved_how(rule->fp);
	__u64 *regs = walk->at.regs.value;
	__u64 sp = regs[REG_FP] - 8 * saved_number(rule->fp) -
		   (how == SAVED_AT_CFA ? rule->offset : 0);

	if (rule->base == REG_SP && (how == SAVED_AT_CFA || how == SAVED_AT_SP) &&
	    rule->ip == saved_make(how, saved_number(rule->fp) + 1) &&
	    sp - regs[REG_SP] <= FRAME_POINTER_REACH)
		regs[REG_SP] = sp;
}

static __always_inline int step_by_rule(struct unwind_walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;

	if (HAS_LINK_REGISTER && walk->at.regs.sp_is_least)
		step_settle_sp(walk);

	__u64 cfa = walk_register(walk, rule->base) + rule->offset;

	if (rule->kind == RULE_INDIRECT && rule->index != RULE_NO_INDEX)
		cfa += 8 * walk_register(walk, rule->index);
	if (walk_take_failure(&walk->failed))
		return STACK_NO_RULE;
	if (rule->kind == RULE_INDIRECT)
		cfa = walk_stack_word(walk, cfa) + rule->addend;
	return step_to_caller(walk, cfa);
}

/* Code with no frame pointer keeps anything in that register, so it must at least point a little
 * way up the stack, unless the function is known to change stacks. */
static __always_inline int step_by_frame_pointer(struct unwind_walk *walk, int same_stack)
{
	__u64 fp = walk_register(walk, REG_FP);

	if (walk_take_failure(&walk->failed) || !fp || fp % 8 ||
	    (same_stack && fp - walk->at.regs.value[REG_SP] > FRAME_POINTER_REACH))
		return STACK_NO_RULE;
	walk->rule.inferred = 1;
	walk->rule.ip = saved_make(SAVED_AT_CFA, RETURN_SLOT / 8);
	walk->rule.fp = saved_make(SAVED_AT_CFA, FRAME_LINK_SLOT / 8);
	walk->rule.extra = saved_make(SAVED_LOST, 0);
	if (step_to_caller(walk, fp - FRAME_LINK_SLOT) != STACK_GOES_ON)
		return STACK_NO_RULE;
	walk->at.regs.sp_is_least = HAS_LINK_REGISTER;
	return STACK_GOES_ON;
}

/* The return address of a leaf that has built no frame. Its caller's SP is CALL_PUSHES higher. */
static __always_inline __u64 walk_frameless_return(struct unwind_walk *walk)
{
	return HAS_LINK_REGISTER ? registers_plain(&walk->at.regs, walk_register(walk, REG_LINK)) :
				   walk_stack_word(walk, walk->at.regs.value[REG_SP]);
}

static __always_inline int step_out_of_frameless(struct unwind_walk *walk)
{
	const __u64 *regs = walk->at.regs.value;

	position_move(&walk->at, walk_frameless_return(walk), regs[REG_SP] + CALL_PUSHES,
		      regs[REG_FP]);
	return walk->failed ? STACK_UNREADABLE : STACK_GOES_ON;
}

UNWIND_FUNCTION int step_out_of_signal(struct unwind_walk *walk)
{
	if (!walk)
		return STACK_UNREADABLE;

	__u64 context = walk->at.regs.value[REG_SP] + SIGNAL_CONTEXT_AT;

	for (__u32 reg = 0; reg < REG_COUNT; reg++)
		walk->at.regs.value[reg] =
			walk_stack_word(walk, context + 8 * signal_context_slot(reg));
	walk->at.regs.known = REGS_ALL;
	walk->at.regs.exact = 1;
	walk->at.regs.sp_is_least = 0;
	return walk_take_failure(&walk->failed) ? STACK_UNREADABLE : STACK_GOES_ON;
}

/* Steps out of the frame, which is in `walk->mapping`: STACK_GOES_ON, or why the stack ends. */
UNWIND_FUNCTION int step_native(struct unwind_walk *walk)
{
	if (!walk)
		return STACK_NO_RULE;
	walk->failed = 0;
	walk_find_rule(walk, walk_file_offset(walk));
	switch (walk->rule.kind) {
	case RULE_OFFSET:
	case RULE_INDIRECT:
		return step_by_rule(walk);
	case RULE_SIGNAL:
		return step_out_of_signal(walk);
	case RULE_ROOT:
	case RULE_CONTEXT:
		return STACK_WHOLE;
	case RULE_GOROUTINE:
		return STACK_RUNTIME;
	default:
		return step_by_frame_pointer(walk, walk->rule.kind != RULE_OTHER_STACK);
	}
}

/* Returns 0 if the stack is full. */
static __always_inline int walk_push(struct unwind_walk *walk, __u64 word)
{
	__u64 count = walk->stack.count;

	if (count >= USER_STACK_WORDS || count >= walk->max_words)
		return 0;
	walk->stack.words[bounded(count, USER_STACK_WORDS - 1)] = word;
	walk->stack.count = count + 1;
	return 1;
}

/* Comes before the first frame that means something only in its own process. */
static __always_inline int walk_push_process(struct unwind_walk *walk)
{
	__u64 value = (__u64)walk->at.stamp << PROCESS_IMAGE_BITS | walk->image;

	if (!walk->at.process_pushed)
		walk->at.process_pushed = walk_push(walk, word_make(WORD_PROCESS, value));
	return walk->at.process_pushed;
}

/* Adds the frame, as what its mapping makes it. Returns 0 if the stack is full. */
UNWIND_FUNCTION int walk_push_frame(struct unwind_walk *walk)
{
	if (!walk)
		return 0;
	if (mapping_is_generated(&walk->mapping))
		return walk_push_process(walk) &&
		       walk_push(walk, word_make(WORD_JIT, registers_address(&walk->at.regs)));

	__u64 offset = walk_file_offset(walk);

	return walk_push(walk, word_make(WORD_NATIVE, (__u64)walk->mapping.file.id << 32 |
							      (offset >> 32 ? ~0U : offset)));
}

/* Why a stack ends at an address that is not code. */
static __always_inline int walk_gone_astray(const struct unwind_walk *walk)
{
	return walk->at.guessed ? STACK_NO_RULE : STACK_BAD_ADDRESS;
}

/* A thread that was stopped where there is no code has most likely called a bad pointer, so its
 * return address is still where the call left it. That is not so if it got there by returning from
 * a frame that was overwritten, which leaves the address just below SP. */
static __always_inline int step_out_of_nowhere(struct unwind_walk *walk)
{
	__u64 ip = walk->at.regs.value[REG_IP];

	walk->failed = 0;
	if (!walk->at.regs.exact ||
	    (CALL_PUSHES && ip && walk_stack_word(walk, walk->at.regs.value[REG_SP] - 8) == ip))
		return walk_gone_astray(walk);
	walk->at.guessed = walk->at.called_nowhere = 1;
	return step_out_of_frameless(walk);
}

/* Adds the frame and steps out of it. A file with no table still has its frame pointer tried. */
static __always_inline int walk_plain_frame(struct unwind_walk *walk)
{
	if (!walk_push_frame(walk))
		return STACK_TOO_DEEP;

	__u64 last = walk->stack.count - 1;
	int was_called = !walk->at.regs.exact;
	int end = step_native(walk);

	/* These have made no call: the address is their first byte, and one less is not theirs. */
	if ((walk->rule.kind == RULE_SIGNAL || walk->rule.kind == RULE_CONTEXT) && was_called)
		walk->stack.words[bounded(last, USER_STACK_WORDS - 1)]++;
	if (end != STACK_NO_RULE || walk->mapping.kind != MAPPING_FILE)
		return end;
	if (walk->mapping.file.state == FILE_NO_ROOM)
		return STACK_TABLE_BUDGET;
	if (walk->mapping.file.state == FILE_STALLED)
		return STACK_STALLED;
	return walk->mapping.file.state == FILE_UNREADABLE ? STACK_BAD_FILE : end;
}
