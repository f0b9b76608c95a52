/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* PHP's frames.
 *
 * They are one list, which starts in executor_globals. All of it is pushed at the innermost call of
 * the interpreter's loop, with a mark after the frames that each call runs. The collector then
 * moves each run out to its own call: see daemon/runtimes/interleave.h. */
#pragma once

#include "bpf/runtimes/php/generated.h"
#include "bpf/runtimes/script.h"
#include "bpf/runtimes/tls.h"

#define PHP_DELEGATES_A_STEP 8
#define PHP_MAX_DELEGATES    1024 /* looked at in one walk */
#define PHP_MAX_TLS_WORDS    512

enum php_phase {
	PHP_FIND_LOOP,
	PHP_FIND_RESOURCES,
	PHP_PUSH_FRAMES,
	PHP_IN_NATIVE_CODE,
	PHP_CHECK_LOOP
};

struct php_state {
	__u64 phase;
	__u64 frame, last_frame; /* the next to be pushed, and the one before it */
	__u64 compiled;		 /* the JIT's code is running the innermost frame */
	__u64 generator, generators_seen;
	__u64 variable, variables_end; /* the thread-local ones that are yet to be tried */
	__u64 globals_offset;
};

_Static_assert(sizeof(struct php_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");
_Static_assert(sizeof(struct php_description) <= RUNTIME_DESCRIPTION_WORDS * 8, "it fits");

static __always_inline struct php_state *php_state(struct unwind_walk *walk)
{
	return (struct php_state *)walk->at.runtime_state;
}

static __always_inline int php_go(struct unwind_walk *walk, enum php_phase phase)
{
	php_state(walk)->phase = phase;
	return STACK_GOES_ON;
}

static __always_inline int php_mark(struct unwind_walk *walk, enum php_mark mark)
{
	return script_push(walk, 0, mark) ? STACK_GOES_ON : STACK_TOO_DEEP;
}

/* The name of an anonymous class has a NUL in it, and then the path of its file. So a class keeps
 * its start, as a function's name does. */
UNWIND_FUNCTION int php_read_string(struct unwind_walk *walk, __u64 part, __u64 string)
{
	if (!walk || !walk_fetch(walk, string + PHP_STRING_LENGTH, 8))
		return 0;

	__u64 size = walk_fetched(walk, 0);

	if (part == SCRIPT_SCOPE && size > SCRIPT_TEXT_MAX)
		size = SCRIPT_TEXT_MAX;
	return script_read(walk, part, string + PHP_STRING_TEXT, size);
}

static __always_inline int php_read_names(struct unwind_walk *walk, __u64 name, __u64 class)
{
	/* A file that a method includes has that method's class. */
	if (!name)
		return 1;
	return php_read_string(walk, SCRIPT_NAME, name) &&
	       (!class || (walk_fetch(walk, class + PHP_CLASS_NAME, 8) &&
			   php_read_string(walk, SCRIPT_SCOPE, walk_fetched(walk, 0))));
}

/* For the function that has just been fetched; 0 if it is not known. The interpreter keeps the
 * innermost frame's instruction in a register, and saves it only before what could throw. Compiled
 * code keeps it nowhere. */
static __always_inline __u64 php_running_instruction(struct unwind_walk *walk,
						     const struct php_layout *layout, __u64 saved)
{
	__u64 code = walk_fetched(walk, layout->function_code);
	__u64 size =
		(__u32)walk_fetched(walk, layout->function_count) * (__u64)PHP_INSTRUCTION_SIZE;
	__u64 live = walk->at.regs.value[PHP_INSTRUCTION_REGISTER];

	if (!php_state(walk)->last_frame) {
		if (php_state(walk)->compiled)
			return 0;
		if (live - code < size && (live - code) % PHP_INSTRUCTION_SIZE == 0)
			return live;
	}
	return saved - code < size ? saved : 0;
}

/* The main script's id is the process's own, so that each process says which one it runs. */
static __always_inline int php_push_script(struct unwind_walk *walk,
					   const struct php_description *php, __u64 function,
					   __u64 saved)
{
	const struct php_layout *layout = &php->layout;

	if (!walk_fetch(walk, function, layout->function_file + 12))
		return php_mark(walk, PHP_UNREADABLE);

	__u64 name = walk_fetched(walk, PHP_FUNCTION_NAME);
	__u64 class = walk_fetched(walk, PHP_FUNCTION_CLASS);
	__u64 file = walk_fetched(walk, layout->function_file);
	__u64 instruction = php_running_instruction(walk, layout, saved);
	int is_main = !name && !php_state(walk)->frame;

	script_begin(walk, php->script.secret + (is_main ? walk->image : 0),
		     walk_fetched(walk, layout->function_file + 8), is_main ? PHP_MAIN_SCRIPT : 0);
	if (!php_read_names(walk, name, class) || !php_read_string(walk, SCRIPT_FILE, file))
		return php_mark(walk, PHP_UNREADABLE);

	__u32 line = instruction ? walk_word(walk, instruction + PHP_INSTRUCTION_LINE) : 0;

	return script_push(walk, script_identify(walk), line) ? STACK_GOES_ON : STACK_TOO_DEEP;
}

/* Between a generator that `yield from` runs and whoever resumed it, the list has only a
 * placeholder. That leads to the outermost generator, and each leads to the next one inwards. Gives
 * the frame of the one that yields from the last frame; 0 if there is none; or -1 to be called
 * again. */
static __always_inline __u64 php_find_delegator(struct unwind_walk *walk, __u64 outermost)
{
	struct php_state *state = php_state(walk);

	for (int i = 0; i < PHP_DELEGATES_A_STEP; i++) {
		__u64 outer = state->generator ?: outermost;

		state->generator = walk_word(walk, outer + PHP_GENERATOR_DELEGATE);
		if (!state->generator || state->generators_seen++ > PHP_MAX_DELEGATES) {
			state->generator = 0;
			return 0;
		}
		if (walk_word(walk, state->generator + PHP_GENERATOR_FRAME) == state->last_frame) {
			state->generator = 0;
			return walk_word(walk, outer + PHP_GENERATOR_FRAME);
		}
	}
	return -1;
}

static __always_inline int php_push_frame(struct unwind_walk *walk,
					  const struct php_description *php)
{
	struct php_state *state = php_state(walk);
	__u64 frame = state->frame;

	if (!walk_fetch(walk, frame, PHP_FRAME_SIZE))
		return STACK_RUNTIME;

	__u32 info = walk_fetched(walk, PHP_FRAME_INFO);

	state->frame = walk_fetched(walk, PHP_FRAME_CALLER);
	if (!walk_fetched(walk, PHP_FRAME_FUNCTION)) {
		__u64 delegator =
			(__u8)info != PHP_IS_OBJECT ?
				0 :
				php_find_delegator(walk, walk_fetched(walk, PHP_FRAME_THIS));

		if (!delegator)
			return STACK_GOES_ON;
		state->frame = frame;
		frame = delegator;
		if (delegator == -1ULL)
			return STACK_GOES_ON;
		if (!walk_fetch(walk, frame, PHP_FRAME_SIZE) || !walk->stack.count)
			return STACK_RUNTIME;
		/* One call of the loop runs both, so the mark that ends its run moves on. */
		walk->stack.count--;
		info = PHP_CALL_TOP;
	}

	__u64 function = walk_fetched(walk, PHP_FRAME_FUNCTION);
	__u64 saved = walk_fetched(walk, PHP_FRAME_INSTRUCTION);
	int end = STACK_GOES_ON;

	if (!walk_fetch(walk, function, PHP_FUNCTION_COMMON)) {
		end = php_mark(walk, PHP_UNREADABLE);
	} else if ((__u8)walk_fetched(walk, PHP_FUNCTION_TYPE) != PHP_WRITTEN_IN_C) {
		end = php_push_script(walk, php, function, saved);
		if (end == STACK_GOES_ON && info & PHP_CALL_TOP)
			end = php_mark(walk, PHP_LOOP_ENDS);
	} else if (walk_fetched(walk, PHP_FUNCTION_NAME)) {
		script_begin(walk, php->script.secret, 0, 0);

		int known = php_read_names(walk, walk_fetched(walk, PHP_FUNCTION_NAME),
					   walk_fetched(walk, PHP_FUNCTION_CLASS));

		if (!script_push(walk, known ? script_identify(walk) : 0, 0))
			end = STACK_TOO_DEEP;
	} else if (!info) {
		end = php_mark(walk, PHP_FIBER);
	}
	state->last_frame = frame;
	return end;
}

/* In a thread-safe build, each thread has its globals in a block of resources. The variable that
 * points there has no symbol, but the block has the id of its thread. */
UNWIND_FUNCTION int php_try_resources(struct unwind_walk *walk, const struct php_description *php)
{
	if (!walk || !php)
		return STACK_RUNTIME;

	struct php_state *state = php_state(walk);

	if (state->variable >= state->variables_end)
		return php_go(walk, PHP_IN_NATIVE_CODE);

	__u64 resources = walk_word(walk, state->variable);
	__u64 thread = resources ? walk_word(walk, resources + PHP_RESOURCES_THREAD) : 0;

	state->variable += 8;
	if (!thread || !thread_is(task_thread_pointer(walk->task), thread))
		return STACK_GOES_ON;
	state->frame =
		walk_word(walk, resources + state->globals_offset + php->layout.current_frame);
	return php_go(walk, PHP_PUSH_FRAMES);
}

UNWIND_FUNCTION int php_find_globals(struct unwind_walk *walk, const struct php_description *php)
{
	if (!walk || !php)
		return STACK_RUNTIME;

	const struct tls_layout *tls = &php->script.tls;
	struct php_state *state = php_state(walk);
	__u64 globals = tls_bias(walk, tls) + php->globals, words = tls->size / 8;

	if (!php->is_thread_safe) {
		state->frame = walk_word(walk, globals + php->layout.current_frame);
		return php_go(walk, PHP_PUSH_FRAMES);
	}
	state->globals_offset = walk_word(walk, globals);
	state->variable = tls_block(walk, tls);
	state->variables_end =
		state->variable + 8 * (words < PHP_MAX_TLS_WORDS ? words : PHP_MAX_TLS_WORDS);
	return php_go(walk, walk->failed ? PHP_IN_NATIVE_CODE : PHP_FIND_RESOURCES);
}

/* A stack with none of PHP's frames still gets its process, so that the collector tidies it. */
static __always_inline int php_find_loop(struct unwind_walk *walk,
					 const struct php_description *php)
{
	struct php_state *state = php_state(walk);

	if (!walk->at.cut && mapping_is_generated(&walk->mapping)) {
		if (!php_is_compiled_script(walk))
			return php_mark(walk, PHP_REGEXP) == STACK_GOES_ON ?
				       php_step_out_of_regexp(walk) :
				       STACK_TOO_DEEP;
		state->compiled = 1;
	} else if (!walk->at.cut) {
		__u64 offset = walk_file_offset(walk);

		walk_push_process(walk);
		if (!php_ranges_hold(php->loop, PHP_LOOP_PARTS, offset) &&
		    !php_ranges_hold(php->entries, PHP_ENTRIES, offset))
			return RUNTIME_PASS;
	}
	return php_find_globals(walk, php);
}

/* The JIT's code has no frame of its own: it runs on the loop's, or just below it. So the walk goes
 * on as if it were in the loop. */
static __always_inline int php_leave_generated(struct unwind_walk *walk,
					       const struct php_description *php)
{
	if (!php_is_compiled_script(walk))
		return php_step_out_of_regexp(walk);
	walk->at.regs.value[REG_IP] = php_file_start(php) + php->loop_body;
	walk->at.regs.exact = 1;
	return php_go(walk, PHP_CHECK_LOOP);
}

UNWIND_FUNCTION int php_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct php_description *php = (const void *)process->words;
	struct php_state *state = php_state(walk);

	if (state->phase == PHP_FIND_LOOP)
		return php_find_loop(walk, php);
	if (state->phase == PHP_FIND_RESOURCES)
		return php_try_resources(walk, php);
	if (state->phase == PHP_PUSH_FRAMES)
		return state->frame ? php_push_frame(walk, php) : php_go(walk, PHP_IN_NATIVE_CODE);
	if (walk->at.cut)
		return (int)walk->at.cut;
	if (state->phase == PHP_CHECK_LOOP) {
		php_go(walk, PHP_IN_NATIVE_CODE);
		return php_find_loops_frame(walk, php) ? RUNTIME_PASS : STACK_RUNTIME;
	}
	return mapping_is_generated(&walk->mapping) ? php_leave_generated(walk, php) : RUNTIME_PASS;
}
