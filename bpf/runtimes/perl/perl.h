/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Perl's frames.
 *
 * All of a thread's frames are pushed at once, at the first native frame that is Perl's, and the
 * collector puts them in order among the native ones. The context of a call has the sub, and the
 * statement that called it. So the line of a frame comes from the context before its own. */
#pragma once

#include "bpf/runtimes/perl/names.h"
#include "bpf/runtimes/tls.h"

#define PERL_MAX_CONTEXTS (2 * USER_STACK_WORDS) /* and stacks, looked at in one walk */

enum perl_phase { PERL_AT_LEAF, PERL_NEXT_STACK, PERL_NEXT_CONTEXT, PERL_AT_ROOT, PERL_DONE };

struct perl_state {
	__u64 phase;
	__u64 stack;	 /* the next one */
	__u64 contexts;	 /* of the one before that, */
	__u64 left;	 /* and how many of them have yet to be looked at */
	__u64 statement; /* that the next frame is running */
	__u64 seen;
	__u32 has_frames;
	__u32 run_ended; /* at the last context of this stack */
};

_Static_assert(sizeof(struct perl_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");

static __always_inline struct perl_state *perl_state(struct unwind_walk *walk)
{
	return (struct perl_state *)walk->at.runtime_state;
}

static __always_inline int perl_go(struct unwind_walk *walk, enum perl_phase phase)
{
	perl_state(walk)->phase = phase;
	return STACK_GOES_ON;
}

static __always_inline int perl_push(struct unwind_walk *walk, __u64 id, __u32 line)
{
	if (script_push(walk, id, line))
		return STACK_GOES_ON;
	perl_go(walk, PERL_DONE);
	return STACK_TOO_DEEP;
}

/* A sub that is written in C has no context. But while the op that called it is the current one,
 * what it popped is still just above the stack: the sub, its glob, or a reference to it. */
UNWIND_FUNCTION __u64 perl_find_xs(struct unwind_walk *walk, const struct perl_description *perl,
				   __u64 base)
{
	if (!walk || !perl ||
	    (perl_word(walk, perl_word(walk, base + perl->op) + PERL_OP_TYPE) &
	     PERL_OP_TYPE_MASK) != perl->op_call)
		return 0;

	__u64 sub = perl_word(walk, perl_word(walk, base + perl->stack_top) + 8);

	if (!walk_fetch(walk, sub, PERL_VALUE_DATA + 8))
		return 0;

	__u32 flags = walk_fetched(walk, 8) >> 32;

	if ((__u8)flags == PERL_VALUE_GLOB)
		sub = perl_word(walk, walk_fetched(walk, PERL_VALUE_DATA) + PERL_SLOTS_SUB);
	else if (flags & PERL_VALUE_IS_REFERENCE)
		sub = walk_fetched(walk, PERL_VALUE_DATA);
	flags = perl_word(walk, perl_body(walk, sub, PERL_VALUE_SUB) + PERL_SUB_FLAGS - 4) >> 32;
	return flags & PERL_SUB_IS_XS ? sub : 0;
}

static __always_inline int perl_begin(struct unwind_walk *walk, const struct perl_description *perl)
{
	struct perl_state *state = perl_state(walk);

	if (!tls_is_placed(walk, &perl->script.tls))
		return RUNTIME_PASS;

	__u64 base =
		perl->home == PERL_IN_GLOBALS ?
			tls_bias(walk, &perl->script.tls) :
			walk_word(walk, tls_block(walk, &perl->script.tls) + perl->interpreter);

	state->statement = walk_word(walk, base + perl->statement);
	state->stack = walk_word(walk, base + perl->stacks);
	if (!state->statement || !state->stack)
		return perl_go(walk, PERL_DONE);
	perl_go(walk, PERL_NEXT_STACK);

	__u64 xs = perl_find_xs(walk, perl, base);

	return xs ? perl_push(walk, perl_identify_sub(walk, perl, xs) | PERL_IS_XS, 0) :
		    STACK_GOES_ON;
}

static __always_inline int perl_next_stack(struct unwind_walk *walk)
{
	struct perl_state *state = perl_state(walk);

	if (!state->stack)
		return perl_go(walk, PERL_AT_ROOT);
	if (!walk_fetch(walk, state->stack, PERL_STACK_TOP + 4))
		return STACK_RUNTIME;
	state->stack = walk_fetched(walk, PERL_STACK_OUTER);
	state->contexts = walk_fetched(walk, PERL_STACK_CONTEXTS);
	state->left = (__u32)(walk_fetched(walk, PERL_STACK_TOP) + 1);
	state->run_ended = 0;
	return perl_go(walk, PERL_NEXT_CONTEXT);
}

static __always_inline __u32 perl_line(struct unwind_walk *walk, __u64 statement)
{
	return perl_word(walk, statement + PERL_STATEMENT_LINE - 4) >> 32;
}

static __always_inline int perl_next_context(struct unwind_walk *walk,
					     const struct perl_description *perl)
{
	struct perl_state *state = perl_state(walk);

	if (!state->left)
		return perl_go(walk, PERL_NEXT_STACK);
	if (!walk_fetch(walk, state->contexts + --state->left * PERL_CONTEXT_SIZE,
			PERL_CONTEXT_SUB + 8))
		return STACK_RUNTIME;

	__u32 flags = walk->fetched[0], type = flags & PERL_TYPE_MASK;
	__u64 id = walk_fetched(walk, PERL_CONTEXT_RETURN) ? 0 : PERL_ENDS_RUN;
	__u64 statement = state->statement, run_ended = state->run_ended;

	/* These blocks are part of the sub around them, but a loop of their own runs them. A call
	 * that is such a block's last op has nowhere to return to, and so has ended the run. */
	state->run_ended = 0;
	if (type == PERL_TYPE_SORT || (type == PERL_TYPE_SUB && flags & PERL_SUB_IS_FAKE))
		return run_ended ? STACK_GOES_ON : perl_push(walk, PERL_HIDDEN | PERL_ENDS_RUN, 0);
	if (type != PERL_TYPE_SUB && (type != PERL_TYPE_EVAL || flags & PERL_EVAL_IS_BLOCK))
		return STACK_GOES_ON;
	state->statement = walk_fetched(walk, PERL_CONTEXT_CALLER);
	state->run_ended = id;
	/* Until a call's first statement, its context may be only half written. */
	if (statement == state->statement && !state->has_frames && state->seen <= 2)
		return perl_push(walk, id | PERL_HIDDEN, 0);
	state->has_frames = 1;
	id |= type == PERL_TYPE_SUB ?
		      perl_identify_sub(walk, perl, walk_fetched(walk, PERL_CONTEXT_SUB)) :
		      perl_identify_file(walk, perl, statement);
	return perl_push(walk, id, perl_line(walk, statement));
}

/* Only the first thread runs the main program. While that is being compiled or destroyed, the
 * statement is no real op, and no loop is running it. */
static __always_inline int perl_push_main(struct unwind_walk *walk,
					  const struct perl_description *perl)
{
	__u64 statement = perl_state(walk)->statement;

	perl_go(walk, PERL_DONE);
	if (walk->tid != walk->pid && perl_state(walk)->has_frames)
		return STACK_GOES_ON;

	__u64 id = perl_identify_file(walk, perl, statement);

	if (id == PERL_UNREAD)
		return STACK_GOES_ON;
	id |= perl_word(walk, statement + PERL_OP_FUNCTION) ? PERL_ENDS_RUN : 0;
	return perl_push(walk, id, perl_line(walk, statement));
}

UNWIND_FUNCTION int perl_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct perl_description *perl = (const void *)process->words;
	struct perl_state *state = perl_state(walk);

	if (state->phase == PERL_DONE)
		return walk->at.cut ? (int)walk->at.cut : RUNTIME_PASS;
	if (state->phase == PERL_AT_LEAF)
		return perl_begin(walk, perl);
	if (state->seen++ > PERL_MAX_CONTEXTS) {
		perl_go(walk, PERL_DONE);
		return STACK_TOO_DEEP;
	}
	if (state->phase == PERL_NEXT_STACK)
		return perl_next_stack(walk);
	return state->phase == PERL_AT_ROOT ? perl_push_main(walk, perl) :
					      perl_next_context(walk, perl);
}
