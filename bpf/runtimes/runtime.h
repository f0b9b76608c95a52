/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The BPF side of a language runtime. daemon/runtimes/runtime.h is the collector's side.
 *
 * A runtime is one header in bpf/runtimes/, listed in bpf/runtimes/all.h, with one function:
 *
 *   UNWIND_FUNCTION int NAME_step(struct unwind_walk *walk, struct runtime_description *process)
 *
 * It is called in a process that the collector has described, at each frame that is in the file
 * which it recognised, or in generated code (mapping_is_generated(&walk->mapping)). Until then it
 * is called in that file alone, with the file's description, if there is one. It returns
 *
 *   RUNTIME_PASS     to have the frame added and stepped as any other: by its table, or for
 *                    generated code by its frame pointer. What it pushed comes before that frame,
 *                    on the leaf's side.
 *   STACK_GOES_ON    to be called for whichever frame `walk->at.regs` now describes. If it has not
 *                    moved them (position_move(), step_native(), step_by_frame_pointer()), that is
 *                    the same one again: this is how to loop, a frame or a few list nodes at a
 *                    time, with the loop's state in `walk->at.runtime_state`.
 *   an enum stack_end, such as STACK_RUNTIME or STACK_TOO_DEEP, to end the stack.
 *
 * It has walk_word(), walk_stack_word() and walk_fetch() to read memory, walk_file_offset(),
 * walk_push_frame(), and in `walk`: `at.regs`, `pid`, `tid`, `task` (for probe reads) and `image`.
 * A failed read gives 0 and sets `walk->failed`, which is clear at the call.
 *
 * For a sleeping task, a call whose read misses the cache (see memory.h) is undone and made again.
 * So keep all state in `walk->at`, write to a map of your own only while `walk->missed` is 0, and
 * read no more than about 30 places in one call. A walk has WALK_MAX_STEPS calls in all.
 *
 * Calls nest eight deep at most, which leaves a step three levels below it: step_native() takes all
 * three, and walk_word() two. It has about 150 bytes of stack. Both pointers must be checked for
 * NULL. On 6.1 a map's key or value cannot be passed from within `walk`: copy it to the stack.
 * The target's memory is untrusted. */
#pragma once

#include "bpf/unwind/memory.h"

#include "bpf/unwind/step.h"

#define RUNTIME_PASS (STACK_GOES_ON + 1)

#define ANNOUNCE_SLOTS 1024
#define SENT_SETS      16384
#define RESEND_SHIFT   36 /* of the clock: what is in use is sent again about once a minute */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, UNWIND_MAX_PROCESSES + UNWIND_MAX_RUNTIMES);
	__type(key, __u64);
	__type(value, struct runtime_description);
} unwind_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ANNOUNCE_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} unwind_announced SEC(".maps");

struct sent_set {
	__u64 newer, older;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SENT_SETS);
	__type(key, __u32);
	__type(value, struct sent_set);
} unwind_sent SEC(".maps");

/* Adds a frame of the runtime's: 56 bits, and then `extra` (0 to 3) of the words that follow.
 * Stacks are counted by their words, so leave out whatever does not change a frame's name.
 * Returns 0, having added nothing, if the stack is full. */
static __always_inline int runtime_push(struct unwind_walk *walk, __u64 head, __u32 extra, __u64 a,
					__u64 b, __u64 c)
{
	if (!walk_push_process(walk) || walk->stack.count + extra >= walk->max_words)
		return 0;
	walk_push(walk, word_make_runtime(head, extra));
	if (extra > 0)
		walk_push(walk, a);
	if (extra > 1)
		walk_push(walk, b);
	if (extra > 2)
		walk_push(walk, c);
	return 1;
}

/* Hands the first `size` bytes of `walk->scratch.message.data` to the runtime's receive(), at once:
 * for what must be read while the process still has it. Returns 0 if it was not sent. */
UNWIND_FUNCTION int runtime_send(struct unwind_walk *walk, __u64 size)
{
	return walk && !walk->missed && size <= RUNTIME_MESSAGE_MAX &&
	       walk_send(walk, &walk->scratch.message.head, RECORD_MESSAGE,
			 sizeof(struct record_head) + bounded(size, RUNTIME_MESSAGE_MAX));
}

/* The same, unless a message with this id was sent lately. The id is a hash, and all processes and
 * runtimes share the ids. It takes two levels of calls. */
UNWIND_FUNCTION int runtime_send_once(struct unwind_walk *walk, __u64 id, __u64 size)
{
	if (!walk)
		return 0;

	__u32 index = id % SENT_SETS;
	struct sent_set *set = bpf_map_lookup_elem(&unwind_sent, &index);
	__u64 mark = id + (walk->now >> RESEND_SHIFT);

	if (!set || set->newer == mark || set->older == mark || !runtime_send(walk, size))
		return 0;
	set->older = set->newer;
	set->newer = mark;
	return 0;
}

/* Tells the collector, once in each tick, of a process that it has not described. That is when it
 * looks at a JIT's files, so a stamp is as fine as what it knows of them. */
UNWIND_FUNCTION int runtime_announce(struct unwind_walk *walk)
{
	const struct unwind_control *control = walk_control();

	if (!walk || !control)
		return 0;

	__u64 image = walk->image;

	if (control->stamped[bounded(image % STAMPED_SLOTS, STAMPED_SLOTS - 1)] == image)
		walk->at.stamp = stamp_make(walk->now);

	__u64 what = walk_mix(walk_mix(0, walk->image), walk->mapping.file.id);
	__u32 slot = what % ANNOUNCE_SLOTS;
	__u64 *last = bpf_map_lookup_elem(&unwind_announced, &slot);

	what += walk->now >> STAMP_SHIFT;
	if (!last || *last == what)
		return 0;
	walk->scratch.process.address = registers_address(&walk->at.regs);
	walk->scratch.process.offset = walk_file_offset(walk);
	if (walk_send(walk, &walk->scratch.process.head, RECORD_PROCESS,
		      sizeof(walk->scratch.process)))
		*last = what;
	return 0;
}
