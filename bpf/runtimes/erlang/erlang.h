/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Erlang's frames, under its JIT.
 *
 * Each Erlang process has a stack of its own, and a scheduler's thread runs one at a time. That
 * stack has no frame pointers, and needs none: a term has a tag in its two low bits, and only a
 * return address has none. So the walk follows native frames as far as generated code, and then
 * picks the return addresses out of the running process's stack. The collector names them. */
#pragma once

#include "bpf/runtimes/erlang/layout.h"
#include "bpf/runtimes/runtime.h"
#include "bpf/unwind/mappings.h"

struct erlang_process {
	__u64 heap, end; /* of its block */
	__u64 saved;	 /* its stack pointer, when that was last saved */
};

static __always_inline int erlang_holds(const struct erlang_process *process, __u64 address)
{
	return address - process->heap <= process->end - process->heap && address % 8 == 0;
}

#include MACHINE_RUNTIME(erlang.h)

#define ERLANG_HINTS	    256
#define ERLANG_TLS_REACH    2048 /* bytes on each side of the thread pointer */
#define ERLANG_WORDS_A_STEP 16
#define ERLANG_TAG_MASK	    3

/* Of a deeper stack, the middle is left out. */
#define ERLANG_INNER_WORDS  2048
#define ERLANG_INNER_FRAMES 256
#define ERLANG_OUTER_WORDS  192ULL

/* Where each virtual machine's threads keep their scheduler, from the thread pointer. One is
 * checked before use, so it needs no key. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ERLANG_HINTS);
	__type(key, __u32);
	__type(value, __s64);
} erlang_hints SEC(".maps");

enum erlang_phase { ERLANG_IN_NATIVE_CODE, ERLANG_FIND_SCHEDULER, ERLANG_SCAN, ERLANG_ELSEWHERE };

struct erlang_state {
	__u64 phase;
	__s64 slot; /* the next to be tried, from the thread pointer */
	struct erlang_process process;
	__u64 top, next; /* of its stack */
	__u64 last, frames;
	__u64 loads;
};

_Static_assert(sizeof(struct erlang_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");

static __always_inline struct erlang_state *erlang_state(struct unwind_walk *walk)
{
	return (struct erlang_state *)walk->at.runtime_state;
}

static __always_inline int erlang_go(struct unwind_walk *walk, enum erlang_phase phase)
{
	erlang_state(walk)->phase = phase;
	return STACK_GOES_ON;
}

static __always_inline int erlang_end(struct unwind_walk *walk)
{
	return runtime_push(walk, ERLANG_SCHEDULER, 0, 0, 0, 0) ? STACK_WHOLE : STACK_TOO_DEEP;
}

/* An address with no code there is passed over. Returns 0 if the stack is full. */
static __always_inline int erlang_push(struct unwind_walk *walk, __u64 address)
{
	if (!walk_fetch(walk, address & ~7ULL, 8))
		return 1;

	struct erlang_frame frame = { erlang_head(address, walk_fetched(walk, 0)),
				      erlang_state(walk)->loads };

	*(struct erlang_frame *)walk->scratch.message.data = frame;
	runtime_send_once(walk, walk_mix(walk_mix(frame.loads, walk->image), frame.head),
			  sizeof(frame));
	erlang_state(walk)->frames++;
	return runtime_push(walk, frame.head, 1, frame.loads, 0, 0);
}

/* A load gives the next list new memory, of a new size. Its last word changes at any search. */
static __always_inline __u64 erlang_read_loads(struct unwind_walk *walk,
					       const struct erlang_description *erlang)
{
	__u64 hash = 0;

	if (!walk_fetch(walk, erlang->lists, (__u64)ERLANG_LISTS * ERLANG_LIST_SIZE))
		return 0;
	for (__u64 at = 0; at < (__u64)ERLANG_LISTS * ERLANG_LIST_SIZE; at += 8) {
		if (at % ERLANG_LIST_SIZE != ERLANG_LIST_SIZE - 8)
			hash = walk_mix(hash, walk_fetched(walk, at));
	}
	return hash;
}

/* What a word near the thread pointer points to, if that is this thread's scheduler; else 0. */
UNWIND_FUNCTION __u64 erlang_scheduler_at(struct unwind_walk *walk, __s64 slot)
{
	if (!walk)
		return 0;

	__u64 self = task_thread_pointer(walk->task);
	__u64 scheduler = walk_stack_word(walk, self + slot);

	/* It is aligned to a cache line, and starts with the address of its registers. */
	if (!scheduler || scheduler % 64 || self - scheduler < ERLANG_TLS_REACH ||
	    scheduler - self < ERLANG_TLS_REACH ||
	    !walk_fetch(walk, scheduler, ERLANG_SCHEDULER_THREAD + 8))
		return 0;
	return thread_is(self, walk_fetched(walk, ERLANG_SCHEDULER_THREAD)) &&
			       walk_fetched(walk, 0) && walk_fetched(walk, 0) % 64 == 0 ?
		       scheduler :
		       0;
}

static __always_inline int erlang_enter_process(struct unwind_walk *walk,
						const struct erlang_description *erlang,
						__u64 scheduler)
{
	struct erlang_state *state = erlang_state(walk);
	struct erlang_process *process = &state->process;
	__u64 address = walk_word(walk, scheduler + ERLANG_SCHEDULER_PROCESS);

	if (!address)
		return erlang_end(walk);
	process->saved = walk_word(walk, address + ERLANG_PROCESS_STACK);
	if (!walk_fetch(walk, address + erlang->process_heap, ERLANG_HEAP_WORDS + 8))
		return STACK_RUNTIME;
	process->heap = walk_fetched(walk, 0);
	process->end = walk_fetched(walk, ERLANG_HEAP_END);
	if (process->end - process->heap != walk_fetched(walk, ERLANG_HEAP_WORDS) * 8)
		return STACK_RUNTIME;
	state->top = process->saved;
	state->loads = erlang_read_loads(walk, erlang);
	if (mapping_is_generated(&walk->mapping)) {
		__u64 caller = erlang_caller_of_routine(walk);

		state->top = erlang_stack_pointer(walk, process);
		if (!erlang_push(walk, registers_address(&walk->at.regs)) ||
		    (caller && !erlang_push(walk, caller - 1)))
			return STACK_TOO_DEEP;
	}
	state->next = state->top;
	return erlang_holds(process, state->top) ? erlang_go(walk, ERLANG_SCAN) : STACK_RUNTIME;
}

/* A thread has its scheduler in a thread-local variable or under a key, by the version and the C
 * library. Either way that is close to the thread pointer, and at the same place in every thread.
 */
static __always_inline int erlang_find_scheduler(struct unwind_walk *walk,
						 const struct erlang_description *erlang)
{
	struct erlang_state *state = erlang_state(walk);
	__u32 index = walk->image % ERLANG_HINTS;
	__s64 *hint = bpf_map_lookup_elem(&erlang_hints, &index);
	__u64 scheduler = hint ? erlang_scheduler_at(walk, *hint) : 0;

	for (int i = 0; hint && !scheduler && !walk->missed && i < ERLANG_WORDS_A_STEP; i++) {
		if (state->slot >= ERLANG_TLS_REACH)
			return erlang_go(walk, ERLANG_ELSEWHERE);
		scheduler = erlang_scheduler_at(walk, state->slot);
		if (scheduler)
			*hint = state->slot;
		state->slot += 8;
	}
	return scheduler ? erlang_enter_process(walk, erlang, scheduler) : STACK_GOES_ON;
}

/* The innermost call may be to one of the JIT's own routines, and such a call is not aligned. With
 * +JPperf, a frame also has a pointer to the next. */
static __always_inline int erlang_is_return(struct unwind_walk *walk, __u64 slot, __u64 word)
{
	const struct erlang_state *state = erlang_state(walk);

	if (word - state->process.heap <= state->process.end - state->process.heap ||
	    word < USER_PAGE || word > ERLANG_ADDRESS_MASK)
		return 0;
	if (!(word & ERLANG_TAG_MASK))
		return 1;
	if (slot - state->top > 8)
		return 0;
	mapping_find(walk, word);
	return walk->mapping.kind == MAPPING_ANONYMOUS;
}

/* A function that calls itself from one place is shown once, as in Erlang's own stack traces. */
static __always_inline int erlang_scan(struct unwind_walk *walk)
{
	struct erlang_state *state = erlang_state(walk);
	__u64 outer = state->process.end - ERLANG_OUTER_WORDS * 8;

	if (state->next < outer && (state->next - state->top >= ERLANG_INNER_WORDS * 8ULL ||
				    state->frames >= ERLANG_INNER_FRAMES)) {
		state->next = outer;
		return runtime_push(walk, ERLANG_SKIPPED, 0, 0, 0, 0) ? STACK_GOES_ON :
									STACK_TOO_DEEP;
	}
	for (int i = 0; i < ERLANG_WORDS_A_STEP; i++) {
		__u64 slot = state->next;

		if (slot >= state->process.end)
			return erlang_end(walk);

		__u64 word = walk_stack_word(walk, slot);

		if (walk->failed)
			return STACK_RUNTIME;
		state->next += 8;
		if (word != state->last && erlang_is_return(walk, slot, word)) {
			state->last = word;
			return erlang_push(walk, word - 1) ? STACK_GOES_ON : STACK_TOO_DEEP;
		}
	}
	return STACK_GOES_ON;
}

UNWIND_FUNCTION int erlang_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct erlang_description *erlang = (const void *)process->words;
	struct erlang_state *state = erlang_state(walk);

	if (state->phase == ERLANG_SCAN)
		return erlang_scan(walk);
	if (state->phase == ERLANG_FIND_SCHEDULER)
		return erlang_find_scheduler(walk, erlang);
	/* A stack with none of Erlang's frames still gets its process, so that it is tidied. */
	walk_push_process(walk);
	if (state->phase == ERLANG_ELSEWHERE ||
	    (!mapping_is_generated(&walk->mapping) &&
	     walk_file_offset(walk) - erlang->dirty_start >= erlang->dirty_size))
		return RUNTIME_PASS;
	state->slot = -ERLANG_TLS_REACH;
	return erlang_go(walk, ERLANG_FIND_SCHEDULER);
}
