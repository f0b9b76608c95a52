/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the running fiber's frames, and what its thread is doing. */
#pragma once

#include "bpf/runtimes/ruby/layout.h"
#include "bpf/runtimes/script.h"
#include "bpf/runtimes/tls.h"

#define RUBY_MAX_STACK_WORDS (1ULL << 28)
#define RUBY_MAX_TLS_WORDS   64
#define RUBY_TLS_A_STEP	     8
#define RUBY_THREAD_PIECES   3 /* of WALK_FETCH_MAX, which hold all of rb_thread_t */

enum ruby_phase { RUBY_AT_LEAF, RUBY_FIND_CONTEXT, RUBY_PUSH_FRAMES, RUBY_DONE };

struct ruby_state {
	__u64 phase;
	__u64 bias;
	__u64 variable, variables_end; /* the thread-local ones that are still to be tried */
	__u64 frame, frames_end;       /* the next to be pushed */
	__u64 innermost;
	__u64 in_jit; /* the leaf is generated code */
};

_Static_assert(sizeof(struct ruby_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");

static __always_inline struct ruby_state *ruby_state(struct unwind_walk *walk)
{
	return (struct ruby_state *)walk->at.runtime_state;
}

static __always_inline int ruby_go(struct unwind_walk *walk, enum ruby_phase phase)
{
	ruby_state(walk)->phase = phase;
	return STACK_GOES_ON;
}

UNWIND_FUNCTION int ruby_begin(struct unwind_walk *walk, const struct ruby_description *ruby)
{
	if (!walk || !ruby)
		return STACK_RUNTIME;
	if (!tls_is_placed(walk, &ruby->script.tls))
		return RUNTIME_PASS;

	struct ruby_state *state = ruby_state(walk);
	__u64 words = ruby->script.tls.size / 8;

	state->in_jit = walk->at.regs.exact && mapping_is_generated(&walk->mapping);
	state->bias = tls_bias(walk, &ruby->script.tls);
	state->variable = tls_block(walk, &ruby->script.tls);
	state->variables_end =
		state->variable + 8 * (words < RUBY_MAX_TLS_WORDS ? words : RUBY_MAX_TLS_WORDS);
	return ruby_go(walk, walk->failed ? RUBY_DONE : RUBY_FIND_CONTEXT);
}

/* From 3.3 a stripped build has no symbol for ruby_current_ec, so it is known by what it points to:
 * a stack, and a pointer into that which is a whole number of frames from its end. */
UNWIND_FUNCTION int ruby_try_context(struct unwind_walk *walk, const struct ruby_description *ruby)
{
	if (!walk || !ruby)
		return 0;

	struct ruby_state *state = ruby_state(walk);

	if (!walk_fetch(walk, state->variable, 8))
		return 0;

	__u64 context = walk_fetched(walk, 0);

	if (context < USER_PAGE || context % 8 || context >= USER_ADDRESS_END ||
	    !walk_fetch(walk, context, RUBY_CONTEXT_THREAD + 8))
		return 0;

	__u64 stack = walk_fetched(walk, RUBY_CONTEXT_STACK);
	__u64 words = walk_fetched(walk, RUBY_CONTEXT_WORDS);

	state->innermost = state->frame = walk_fetched(walk, RUBY_CONTEXT_FRAME);
	state->frames_end = stack + 8 * words;
	return stack && words < RUBY_MAX_STACK_WORDS && state->frame - stack < 8 * words &&
	       (state->frames_end - state->frame) % ruby->frame_size == 0;
}

/* A thread that sleeps has a function with which another can wake it, and is itself that function's
 * argument. Where it keeps the two differs with the C library, the machine and the patch level. */
UNWIND_FUNCTION int ruby_holds_waker(struct unwind_walk *walk, const struct ruby_description *ruby,
				     __u64 thread, __u64 offset)
{
	if (!walk || !ruby || !walk_fetch(walk, thread + offset, WALK_FETCH_MAX))
		return 0;
	for (int i = 8; i < WALK_FETCH_MAX; i += 8) {
		if (walk_fetched(walk, i) == thread &&
		    range_holds(&ruby->script.tls.code,
				walk_fetched(walk, i - 8) - ruby_state(walk)->bias))
			return 1;
	}
	return 0;
}

static __always_inline void ruby_push_marks(struct unwind_walk *walk,
					    const struct ruby_description *ruby, __u64 thread)
{
	int in_other_file = walk->stack.count > 0;

	if (ruby->vm_heap &&
	    walk_word(walk,
		      walk_word(walk, walk_word(walk, thread + RUBY_THREAD_VM) + ruby->vm_heap) +
			      ruby->heap_flags) &
		    RUBY_DURING_GC)
		script_push(walk, RUBY_COLLECTING, 0);
	for (int i = 0; in_other_file && i < RUBY_THREAD_PIECES; i++) {
		if (ruby_holds_waker(walk, ruby, thread, i * (WALK_FETCH_MAX - 8ULL))) {
			script_push(walk, RUBY_ASLEEP, 0);
			break;
		}
	}
}

UNWIND_FUNCTION int ruby_find_context(struct unwind_walk *walk, const struct ruby_description *ruby)
{
	if (!walk || !ruby)
		return STACK_RUNTIME;

	struct ruby_state *state = ruby_state(walk);

	for (int i = 0; i < RUBY_TLS_A_STEP; i++) {
		if (state->variable >= state->variables_end)
			return ruby_go(walk, RUBY_DONE);
		if (ruby_try_context(walk, ruby)) {
			ruby_push_marks(walk, ruby, walk_fetched(walk, RUBY_CONTEXT_THREAD));
			return ruby_go(walk, RUBY_PUSH_FRAMES);
		}
		state->variable += 8;
	}
	return STACK_GOES_ON;
}
