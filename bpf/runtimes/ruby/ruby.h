/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* CRuby's frames.
 *
 * All of a fiber's frames are pushed at once, at the first native frame that is Ruby's. Each says
 * whether it is the outermost of one call of the interpreter's loop, and from that the collector
 * puts them in order among the native ones. A function is known by its addresses, and the collector
 * reads its names as soon as it is told of it. */
#pragma once

#include "bpf/runtimes/ruby/lines.h"
#include "bpf/runtimes/ruby/thread.h"
#include MACHINE_RUNTIME(ruby.h)

#define RUBY_MAX_NESTING 10 /* of blocks, beyond which their method is not looked for */

static __always_inline struct ruby_function *ruby_message(struct unwind_walk *walk)
{
	return (struct ruby_function *)walk->scratch.message.data;
}

/* Returns 1, having put it in the message, if this is a method entry or leads to one. */
UNWIND_FUNCTION int ruby_take_method(struct unwind_walk *walk, __u64 object)
{
	if (!walk || !object || !walk_fetch(walk, object, RUBY_METHOD_OWNER + 8))
		return 0;
	if (RUBY_IMEMO_TYPE(walk_fetched(walk, 0)) == RUBY_IMEMO_VARIABLES &&
	    !walk_fetch(walk, walk_fetched(walk, RUBY_VARIABLES_METHOD), RUBY_METHOD_OWNER + 8))
		return 0;
	if (RUBY_IMEMO_TYPE(walk_fetched(walk, 0)) != RUBY_IMEMO_METHOD)
		return 0;
	ruby_message(walk)->owner = walk_fetched(walk, RUBY_METHOD_OWNER);
	ruby_message(walk)->name = walk_fetched(walk, RUBY_METHOD_NAME);
	ruby_message(walk)->definition = walk_fetched(walk, RUBY_METHOD_DEFINITION);
	return 1;
}

static __always_inline int ruby_fetch_environment(struct unwind_walk *walk, __u64 pointer)
{
	return walk_fetch(walk, (pointer & ~3ULL) - RUBY_ENVIRONMENT_FLAGS,
			  RUBY_ENVIRONMENT_FLAGS + 8);
}

/* For the environment that has just been fetched. A block's method is in one of those around it. */
static __always_inline void ruby_find_method(struct unwind_walk *walk)
{
#pragma unroll /* or 6.1 may refuse the way that the loop is laid out */
	for (int i = 0; i < RUBY_MAX_NESTING; i++) {
		__u64 outer = walk_fetched(walk, RUBY_ENVIRONMENT_FLAGS) & RUBY_FRAME_LOCAL ?
				      0 :
				      walk_fetched(walk, RUBY_ENVIRONMENT_OUTER);

		if (ruby_take_method(walk, walk_fetched(walk, RUBY_ENVIRONMENT_METHOD)) || !outer ||
		    !ruby_fetch_environment(walk, outer))
			return;
	}
}

/* Gives the id of the function in the message, and sees that the collector knows it. */
static __always_inline __u64 ruby_identify(struct unwind_walk *walk,
					   const struct ruby_description *ruby)
{
	struct ruby_function *function = ruby_message(walk);
	const __u64 *words = (const __u64 *)function;
	__u64 hash = walk_mix(ruby->script.secret, walk->image);

	for (__u32 i = 1; i < sizeof(*function) / 8; i++)
		hash = walk_mix(walk_mix(hash, words[i]), 0);
	function->id = ruby_id(hash);
	runtime_send_once(walk, function->id, sizeof(*function));
	return function->id;
}

/* Puts the body in the message, and leaves it fetched. Returns 0 if it cannot be read. */
static __always_inline int ruby_take_body(struct unwind_walk *walk, __u64 iseq)
{
	struct ruby_function *function = ruby_message(walk);

	function->body = walk_word(walk, iseq + RUBY_ISEQ_BODY);
	if (!walk_fetch(walk, function->body, RUBY_BODY_READ))
		return 0;
	function->label = walk_fetched(walk, RUBY_BODY_LABEL);
	function->path = walk_fetched(walk, RUBY_BODY_PATH);
	function->line = (__u32)walk_fetched(walk, RUBY_BODY_LINE);
	return 1;
}

UNWIND_FUNCTION int ruby_push_frame(struct unwind_walk *walk, const struct ruby_description *ruby)
{
	if (!walk || !ruby)
		return STACK_RUNTIME;

	struct ruby_state *state = ruby_state(walk);
	int is_innermost = state->frame == state->innermost;

	if (state->frame >= state->frames_end)
		return ruby_go(walk, RUBY_DONE);
	if (!walk_fetch(walk, state->frame, RUBY_FRAME_ENVIRONMENT + 8))
		return STACK_RUNTIME;
	state->frame += ruby->frame_size;

	__u64 pc = walk_fetched(walk, RUBY_FRAME_PC), iseq = walk_fetched(walk, RUBY_FRAME_ISEQ);

	if (!ruby_fetch_environment(walk, walk_fetched(walk, RUBY_FRAME_ENVIRONMENT)))
		return script_push(walk, RUBY_UNREAD, 0) ? STACK_GOES_ON : STACK_TOO_DEEP;

	__u64 flags = walk_fetched(walk, RUBY_ENVIRONMENT_FLAGS), type = flags & RUBY_FRAME_TYPE;
	__u64 id = flags & RUBY_FRAME_FINISH ? RUBY_ENDS_RUN : 0;
	__u32 line = 0;

	if (type == RUBY_FRAME_DUMMY || type == RUBY_FRAME_OF_C_BLOCK)
		return STACK_GOES_ON;
	*ruby_message(walk) = (struct ruby_function){ .is_defined = flags & RUBY_FRAME_DEFINED };
	ruby_find_method(walk);
	if (type != RUBY_FRAME_OF_C) {
		if (!ruby_take_body(walk, iseq))
			return script_push(walk, id, 0) ? STACK_GOES_ON : STACK_TOO_DEEP;
		/* A C extension is loaded beneath an empty frame that no loop runs. */
		if (!is_innermost && pc == walk_fetched(walk, RUBY_BODY_CODE))
			id = 0;
		/* Generated code saves its place only when it makes a call. */
		line = is_innermost && state->in_jit ? 0 : ruby_line(walk, ruby, pc);
	}
	return script_push(walk, id | ruby_identify(walk, ruby), line) ? STACK_GOES_ON :
									 STACK_TOO_DEEP;
}

UNWIND_FUNCTION int ruby_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct ruby_description *ruby = (const void *)process->words;

	switch (ruby_state(walk)->phase) {
	case RUBY_AT_LEAF:
		return ruby_begin(walk, ruby);
	case RUBY_FIND_CONTEXT:
		return ruby_find_context(walk, ruby);
	case RUBY_PUSH_FRAMES: {
		int end = ruby_push_frame(walk, ruby);

		if (end != STACK_GOES_ON)
			ruby_go(walk, RUBY_DONE);
		return end;
	}
	default:
		if (walk->at.cut)
			return (int)walk->at.cut;
		return mapping_is_generated(&walk->mapping) ? ruby_step_generated(walk, ruby) :
							      RUNTIME_PASS;
	}
}
