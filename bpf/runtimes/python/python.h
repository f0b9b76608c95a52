/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* CPython's frames.
 *
 * A thread's state is found in its interpreter's list by pthread_self(), which holds whether or not
 * the thread has the GIL, in any PID namespace and after a fork. Its frames then fall into groups,
 * one for each call of the interpreter's loop, and each group takes the place of that native frame.
 * From 3.10 a group has an anchor, a variable of that call's: the frame that holds it is the one,
 * however the compiler has split or named the loop. */
#pragma once

#include "bpf/runtimes/python/lines.h"
#include "bpf/runtimes/python/names.h"
#include MACHINE_RUNTIME(python.h)

#define PYTHON_HINTS	    8192
#define PYTHON_MAX_THREADS  8192 /* and interpreters, looked at in one walk */
#define PYTHON_NODES_A_STEP 8
#define PYTHON_SAME_STACK   (1 << 20)

/* Where each thread's state was last seen. One is checked before use, so it needs no key. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_HINTS);
	__type(key, __u32);
	__type(value, __u64);
} python_hints SEC(".maps");

enum python_phase {
	PYTHON_AT_LEAF,
	PYTHON_NEXT_INTERPRETER,
	PYTHON_FIND_THREAD,
	PYTHON_FIND_GROUP,
	PYTHON_FIND_LOOP,
	PYTHON_PUSH_GROUP,
	PYTHON_FIND_LINE,
	PYTHON_DONE,
};

struct python_state {
	__u64 phase;
	__u64 self; /* in glibc and musl alike, the thread pointer */
	__u64 link; /* the address of the pointer to the next interpreter */
	__u64 interpreter, thread;
	__u64 threads_seen, frames_seen;
	__u64 frame, cframe; /* the next to be pushed, and its CFrame */
	__u64 ahead;	     /* while the group's end is sought */
	__u64 boundary;	     /* the first frame past the group */
	__u64 anchor;	     /* 0 if there is none */
	__u64 in_loop;	     /* the group replaces the native frame */
	__u64 function;	     /* the id of the frame whose line is sought */
	struct python_lookup lookup;
};

_Static_assert(sizeof(struct python_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");
_Static_assert(sizeof(struct python_description) <= RUNTIME_DESCRIPTION_WORDS * 8, "it fits");

static __always_inline struct python_state *python_state(struct unwind_walk *walk)
{
	return (struct python_state *)walk->at.runtime_state;
}

static __always_inline int python_go(struct unwind_walk *walk, enum python_phase phase)
{
	python_state(walk)->phase = phase;
	return STACK_GOES_ON;
}

static __always_inline int python_holds(const struct python_range *range, __u64 offset)
{
	return offset - range->start < range->size;
}

static __always_inline int python_begin(struct unwind_walk *walk,
					const struct python_description *python)
{
	struct python_state *state = python_state(walk);
	__u64 runtime = python->runtime;

	if (!runtime && !python_holds(&python->segment, walk_file_offset(walk)))
		return RUNTIME_PASS;
	if (!runtime)
		runtime = walk->mapping.start - walk->mapping.offset + python->runtime_from_file;
	state->link = runtime + python->layout.runtime_interpreters;
	state->self = task_thread_pointer(walk->task);
	return python_go(walk, PYTHON_NEXT_INTERPRETER);
}

/* A thread's id and its pointer are both at the top of its stack, as a rule in one page. */
static __always_inline __u64 *python_hint(struct unwind_walk *walk, __u64 thread)
{
	__u32 slot = walk_mix(walk_mix(walk->image, python_state(walk)->interpreter),
			      thread / USER_PAGE) %
		     PYTHON_HINTS;

	return bpf_map_lookup_elem(&python_hints, &slot);
}

/* Whether the state that was just fetched is this thread's, and has frames. One that was made for
 * a thread that has yet to start bears its parent's id, and has none. */
static __always_inline int python_adopt(struct unwind_walk *walk,
					const struct python_layout *layout)
{
	struct python_state *state = python_state(walk);

	if (!thread_is(state->self, walk_fetched(walk, layout->thread_id)) ||
	    walk_fetched(walk, layout->thread_interpreter) != state->interpreter)
		return 0;
	state->cframe = walk_fetched(walk, layout->thread_cframe);
	state->frame = layout->thread_frame ? walk_fetched(walk, layout->thread_frame) :
					      walk_word(walk, state->cframe + layout->cframe_frame);
	state->ahead = state->frame;
	return state->frame != 0;
}

/* The newest comes first, and so does a thread's innermost, if it has entered one from another. */
UNWIND_FUNCTION int python_next_interpreter(struct unwind_walk *walk,
					    const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;

	struct python_state *state = python_state(walk);

	/* As the process starts, the page may not be there yet. */
	state->interpreter = walk_word(walk, state->link);
	if (!state->interpreter)
		return python_go(walk, PYTHON_DONE);
	state->link = state->interpreter + python->layout.interpreter_next;
	state->threads_seen += PYTHON_NODES_A_STEP;

	const __u64 *hint = python_hint(walk, state->self);

	if (hint && *hint && walk_fetch(walk, *hint, python->thread_size) &&
	    python_adopt(walk, &python->layout))
		return python_go(walk, PYTHON_FIND_GROUP);
	state->thread = walk_word(walk, state->interpreter + python->layout.interpreter_threads);
	return python_go(walk, PYTHON_FIND_THREAD);
}

/* Leaves a hint for each thread that it passes, so that one search serves them all. */
UNWIND_FUNCTION int python_find_thread(struct unwind_walk *walk,
				       const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;

	struct python_state *state = python_state(walk);

	for (int i = 0; i < PYTHON_NODES_A_STEP; i++) {
		if (state->threads_seen++ > PYTHON_MAX_THREADS)
			return STACK_RUNTIME;
		if (!state->thread)
			return python_go(walk, PYTHON_NEXT_INTERPRETER);
		if (!walk_fetch(walk, state->thread, python->thread_size))
			return STACK_RUNTIME;

		__u64 *hint = python_hint(walk, walk_fetched(walk, python->layout.thread_id));

		if (hint)
			*hint = state->thread;
		state->thread = walk_fetched(walk, python->layout.thread_next);
		if (python_adopt(walk, &python->layout))
			return python_go(walk, PYTHON_FIND_GROUP);
	}
	return STACK_GOES_ON;
}

/* Looks ahead for the frame that ends the group. In 3.9 that is nearly always the first, but an
 * exception thrown into a generator links the frames that delegate to it, with no loop. */
static __always_inline int python_group_by_mark(struct unwind_walk *walk,
						const struct python_description *python)
{
	struct python_state *state = python_state(walk);
	int by_entry = python->layout.grouping == PYTHON_BY_ENTRY;

	for (int i = 0; i < PYTHON_NODES_A_STEP; i++) {
		__u64 frame = state->ahead;

		if (!frame || state->frames_seen++ > 2 * USER_STACK_WORDS) {
			state->anchor = state->boundary = 0;
			return python_go(walk, PYTHON_FIND_LOOP);
		}
		if (!walk_fetch(walk, frame, python->frame_size))
			return STACK_RUNTIME;
		state->ahead = walk_fetched(walk, python->layout.frame_previous);
		if ((__u8)walk_fetched(walk, python->layout.frame_mark) >=
		    (by_entry ? PYTHON_OWNED_BY_LOOP : 1)) {
			/* From 3.15, a thread's frames end with one that belongs to no loop. */
			if (by_entry && frame == state->frame && !state->ahead)
				return python_go(walk, PYTHON_NEXT_INTERPRETER);
			state->anchor = by_entry ? frame : 0;
			state->boundary = state->ahead;
			return python_go(walk, PYTHON_FIND_LOOP);
		}
	}
	return STACK_GOES_ON;
}

/* The outermost CFrame is the thread's own, and no loop's. The one before it takes all the frames
 * that are left, of which 3.10 may have more than one. */
static __always_inline int python_group_by_cframe(struct unwind_walk *walk,
						  const struct python_layout *layout)
{
	struct python_state *state = python_state(walk);
	__u64 outer = walk_word(walk, state->cframe + layout->cframe_previous);

	state->anchor = outer ? state->cframe : 0;
	state->cframe = outer;
	if (!outer || !walk_word(walk, outer + layout->cframe_previous))
		state->boundary = 0;
	else if (layout->grouping == PYTHON_BY_CFRAME)
		state->boundary = walk_word(walk, outer + layout->cframe_frame);
	else
		state->boundary = walk_word(walk, state->frame + layout->frame_previous);
	return walk->failed ? STACK_RUNTIME : python_go(walk, PYTHON_FIND_LOOP);
}

UNWIND_FUNCTION int python_find_group(struct unwind_walk *walk,
				      const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;
	if (python->layout.grouping == PYTHON_BY_LOOP || python->layout.grouping == PYTHON_BY_ENTRY)
		return python_group_by_mark(walk, python);
	return python_group_by_cframe(walk, &python->layout);
}

/* If the frame that held the anchor has gone by unseen, the group goes in just after it. */
UNWIND_FUNCTION int python_find_loop(struct unwind_walk *walk,
				     const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;

	struct python_state *state = python_state(walk);
	__u64 offset = walk_file_offset(walk);
	__u64 sp = walk->at.regs.value[REG_SP];

	if (state->anchor && state->anchor < sp) {
		state->in_loop = 0;
		return sp - state->anchor < PYTHON_SAME_STACK ? python_go(walk, PYTHON_PUSH_GROUP) :
								RUNTIME_PASS;
	}
	if (state->anchor) {
		walk_find_rule(walk, offset);
		state->in_loop =
			walk->rule.kind == RULE_OFFSET &&
			state->anchor < walk_register(walk, walk->rule.base) + walk->rule.offset &&
			!walk->failed;
	} else {
		state->in_loop = python_holds(&python->loop[0], offset) ||
				 python_holds(&python->loop[1], offset);
	}
	return state->in_loop ? python_go(walk, PYTHON_PUSH_GROUP) : RUNTIME_PASS;
}

/* With no place yet, it goes on to read the table of lines. */
static __always_inline int python_push_at(struct unwind_walk *walk, __s64 place)
{
	if (place < 0)
		return python_go(walk, PYTHON_FIND_LINE);
	if (!runtime_push(walk, python_head(python_state(walk)->function, place),
			  place >= PYTHON_FAR, place, 0, 0))
		return STACK_TOO_DEEP;
	return python_go(walk, PYTHON_PUSH_GROUP);
}

UNWIND_FUNCTION int python_find_line(struct unwind_walk *walk,
				     const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;
	return python_push_at(
		walk, python_read_lines(walk, &python->layout, &python_state(walk)->lookup));
}

UNWIND_FUNCTION int python_push_frame(struct unwind_walk *walk,
				      const struct python_description *python)
{
	if (!walk || !python)
		return STACK_RUNTIME;

	const struct python_layout *layout = &python->layout;
	struct python_state *state = python_state(walk);

	if (!walk_fetch(walk, state->frame, python->frame_size))
		return STACK_RUNTIME;
	state->frame = walk_fetched(walk, layout->frame_previous);
	if (layout->grouping == PYTHON_BY_ENTRY &&
	    (__u8)walk_fetched(walk, layout->frame_mark) >= PYTHON_OWNED_BY_LOOP)
		return STACK_GOES_ON;

	__u64 code = walk_fetched(walk, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS;
	__u64 instruction = walk_fetched(walk, layout->frame_instruction);
	__u32 copy = layout->frame_copy ? walk_fetched(walk, layout->frame_copy) : 0;
	__u64 first = code + layout->code_instructions;

	if (copy)
		first = walk_word(walk, python_copy_slot(walk_word(walk, first - 8), copy));
	state->lookup.search =
		(struct python_line_search){ .ahead = python_offset(layout, instruction, first) };
	state->function = 0;
	if (walk_fetch(walk, code, python->code_size)) {
		state->lookup.table = walk_fetched(walk, layout->code_lines);
		state->function = python_identify(walk, python);
	}
	if (!state->function || walk->failed)
		return python_push_at(walk, 0);
	return python_push_at(walk,
			      python_recall_line(walk, layout, &state->lookup, state->function));
}

static __always_inline int python_push_group(struct unwind_walk *walk,
					     const struct python_description *python)
{
	struct python_state *state = python_state(walk);

	if (state->frame && (walk->at.cut || state->frame != state->boundary))
		return python_push_frame(walk, python);
	if (walk->at.cut)
		return (int)walk->at.cut;
	python_go(walk, state->frame ? PYTHON_FIND_GROUP : PYTHON_NEXT_INTERPRETER);
	return state->in_loop ? step_native(walk) : STACK_GOES_ON;
}

UNWIND_FUNCTION int python_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct python_description *python = (const void *)process->words;
	__u64 phase = python_state(walk)->phase;

	switch (phase) {
	case PYTHON_AT_LEAF:
		return python_begin(walk, python);
	case PYTHON_NEXT_INTERPRETER:
		return python_next_interpreter(walk, python);
	case PYTHON_FIND_THREAD:
		return python_find_thread(walk, python);
	case PYTHON_FIND_GROUP:
		return python_find_group(walk, python);
	case PYTHON_PUSH_GROUP:
		return python_push_group(walk, python);
	case PYTHON_FIND_LINE:
		return python_find_line(walk, python);
	default:
		if (walk->at.cut)
			return phase == PYTHON_DONE ? (int)walk->at.cut :
						      python_go(walk, PYTHON_PUSH_GROUP);
		if (mapping_is_generated(&walk->mapping))
			return python_step_generated(walk);
		return phase == PYTHON_DONE ? RUNTIME_PASS : python_find_loop(walk, python);
	}
}
