/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the memory of the task that is being walked.
 *
 * Another task's memory can be read only by a helper that takes the task, and before 6.9 a global
 * function cannot be handed one. So a walk of a sleeping task reads from a cache. A miss fails the
 * read; the loop in unwind.h then fetches the line, undoes the step, and runs it again. */
#pragma once

#include "bpf/unwind/walk.h"

#define REMOTE_LINE 1024ULL
#define REMOTE_WAYS 8
#define REMOTE_SETS 32

struct remote_set {
	__u64 serial; /* of the walk that filled it */
	__u64 next;
	__u64 starts[REMOTE_WAYS]; /* plus 1 if it cannot be read */
	__u8 lines[REMOTE_WAYS][REMOTE_LINE];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, REMOTE_SETS);
	__type(key, __u32);
	__type(value, struct remote_set);
} unwind_remote SEC(".maps");

static __always_inline struct remote_set *remote_set_of(__u64 start)
{
	__u32 index = walk_mix(0, start / REMOTE_LINE) % REMOTE_SETS;

	return bpf_map_lookup_elem(&unwind_remote, &index);
}

/* The kernel address of a sleeping task's byte in the cache, or 0. */
static __always_inline __u64 remote_find(struct unwind_walk *walk, __u64 address)
{
	__u64 start = address & ~(REMOTE_LINE - 1);
	struct remote_set *set = remote_set_of(start);

	if (!set || !start || start >= USER_ADDRESS_END || !walk->sweep)
		return 0;
	for (int way = 0; way < REMOTE_WAYS && set->serial == walk->serial; way++) {
		if (set->starts[way] == start + 1)
			return 0;
		if (set->starts[way] == start) {
			/* Through memory, where the verifier stops seeing a pointer in it. */
			*(volatile __u64 *)&walk->window[0] = (__u64)set->lines[way];
			return *(volatile __u64 *)&walk->window[0] + address % REMOTE_LINE;
		}
	}
	if (!walk->missed)
		walk->missed = start;
	return 0;
}

/* The read can take for ever, and a later sweep may have the cache by the time that it returns. */
static __always_inline void remote_fetch_missed(struct unwind_walk *walk, struct task_struct *task)
{
	const struct unwind_control *control = walk_control();
	__u64 start = walk->missed;
	long result =
		bpf_copy_from_user_task(walk->page.words, REMOTE_LINE, (void *)start, task, 0);
	struct remote_set *set = remote_set_of(start);

	walk->missed = 0;
	if (!set || !control || *(volatile __u64 *)&control->newest_sweep != walk->sweep) {
		walk->sweep = 0;
		return;
	}
	if (set->serial != walk->serial)
		__builtin_memset(set->starts, 0, sizeof(set->starts));
	set->serial = walk->serial;

	__u64 way = bounded(set->next++ % REMOTE_WAYS, REMOTE_WAYS - 1);

	bpf_probe_read_kernel(set->lines[way], REMOTE_LINE, walk->page.words);
	set->starts[way] = start + (result != 0);
}

/* Reads at most WALK_FETCH_MAX bytes into `walk->fetched`. Returns 0 if it cannot. */
UNWIND_FUNCTION int walk_fetch(struct unwind_walk *walk, __u64 address, __u64 size)
{
	if (!walk || size > WALK_FETCH_MAX)
		return 0;
	size = bounded(size, WALK_FETCH_MAX);
	if (!walk->sleeping)
		return bpf_probe_read_user(walk->fetched, size, (void *)address) == 0;

	__u64 first = REMOTE_LINE - address % REMOTE_LINE;

	if (first >= size)
		return !bpf_probe_read_kernel(walk->fetched, size,
					      (void *)remote_find(walk, address));

	__u64 rest = bounded(size - first, WALK_FETCH_MAX);

	first = bounded(first, WALK_FETCH_MAX);
	return !bpf_probe_read_kernel(walk->fetched, first, (void *)remote_find(walk, address)) &&
	       !bpf_probe_read_kernel(walk->fetched + first, rest,
				      (void *)remote_find(walk, address + first));
}

/* The eight bytes at an offset in what walk_fetch() has just read. */
static __always_inline __u64 walk_fetched(const struct unwind_walk *walk, __u64 offset)
{
	/* Were the array cast in place, clang would load the word a byte at a time. */
	const void *word = &walk->fetched[bounded(offset, WALK_FETCH_MAX)];

	return *(const __u64 *)word;
}

static __always_inline __u64 read_word(struct unwind_walk *walk, __u64 address)
{
	void *word = walk->fetched;

	if (!walk->sleeping ?
		    !bpf_probe_read_user(word, 8, (void *)address) :
		    address % REMOTE_LINE <= REMOTE_LINE - 8 &&
			    !bpf_probe_read_kernel(word, 8, (void *)remote_find(walk, address)))
		return *(__u64 *)word;
	walk->failed = 1;
	return 0;
}

/* A word from anywhere, aligned or not. If it cannot be read: 0, and `walk->failed` is set. */
UNWIND_FUNCTION __u64 walk_word(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;
	if (walk_fetch(walk, address, 8))
		return *(__u64 *)walk->fetched;
	walk->failed = 1;
	return 0;
}

/* The same for the stack, whose neighbouring words will be wanted next. */
UNWIND_FUNCTION __u64 walk_stack_word(struct unwind_walk *walk, __u64 address)
{
	__u64 start = address & ~(STACK_WINDOW - 1ULL);

	if (!walk)
		return 0;
	if (walk->sleeping || address % 8)
		return read_word(walk, address);
	if (start != walk->window_start) {
		walk->window_start = start;
		if (bpf_probe_read_user(walk->window, STACK_WINDOW, (void *)start)) {
			walk->window_start = 1;
			walk->failed = 1;
		}
	}
	return walk->window[bounded(address % STACK_WINDOW / 8, STACK_WINDOW / 8 - 1)];
}
