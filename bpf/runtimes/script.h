/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Pushes the frames of an interpreter whose names are strings of bytes, and sees that the collector
 * has the names. daemon/runtimes/script_names.h is the other side.
 *
 * A function's id is a hash of its very characters, so no name goes stale when an address is used
 * again, and a process need not outlive its samples. Within one step, call script_begin(), then
 * script_read() for each part that the function has, and then script_identify(). */
#pragma once

#include "bpf/runtimes/runtime.h"
#include "bpf/runtimes/script_function.h"

_Static_assert(sizeof(struct script_function) <= RUNTIME_MESSAGE_MAX, "a function is one message");

static __always_inline struct script_function *script_message(struct unwind_walk *walk)
{
	return (struct script_function *)walk->scratch.message.data;
}

/* With one round, a change to one word could be undone in the next, whatever the secret. */
static __always_inline void script_hash(struct unwind_walk *walk, __u64 word)
{
	script_message(walk)->id = walk_mix(walk_mix(script_message(walk)->id, word), 0);
}

static __always_inline void script_begin(struct unwind_walk *walk, __u64 secret, __u32 line,
					 __u32 flags)
{
	struct script_function *function = script_message(walk);

	function->id = secret;
	function->line = line;
	function->flags = flags;
	function->in_latin1 = 0;
	__builtin_memset(function->sizes, 0, sizeof(function->sizes));
	script_hash(walk, (__u64)flags << 32 | line);
}

/* Takes the first `size` bytes of `walk->fetched` as a part. It makes no calls. */
UNWIND_FUNCTION int script_keep(struct unwind_walk *walk, __u64 part, __u64 size)
{
	if (!walk || part >= SCRIPT_PARTS || size > SCRIPT_TEXT_MAX)
		return 0;
	part = bounded(part, SCRIPT_PARTS - 1);

	__u64 *text = script_message(walk)->texts[part];

	script_message(walk)->sizes[part] = size;
	*(__u64 *)&walk->fetched[bounded(size, SCRIPT_TEXT_MAX)] = 0;
	script_hash(walk, size << 8 | part);
	for (__u64 i = 0; i < SCRIPT_TEXT_WORDS && i * 8 < size;
	     i = bounded(i + 1, SCRIPT_TEXT_WORDS)) {
		text[i] = ((__u64 *)walk->fetched)[i];
		script_hash(walk, text[i]);
	}
	return 1;
}

/* Reads a part from the process. Returns 0 if it cannot. It takes one level of calls. */
static __always_inline int script_read(struct unwind_walk *walk, enum script_part part,
				       __u64 address, __u64 size)
{
	if (size >> 20)
		return 0;
	if (size > SCRIPT_TEXT_MAX) {
		address += part == SCRIPT_NAME ? 0 : size - SCRIPT_TEXT_MAX;
		size = SCRIPT_TEXT_MAX;
	}
	return walk_fetch(walk, address, size) && script_keep(walk, part, size);
}

/* Gives the function's id. It takes two levels of calls. */
static __always_inline __u64 script_identify(struct unwind_walk *walk)
{
	struct script_function *function = script_message(walk);

	function->id = script_id(function->id);
	runtime_send_once(walk, function->id, sizeof(*function));
	return function->id;
}

/* `id` is 0 for a function that could not be read. Returns 0 if the stack is full. */
static __always_inline int script_push(struct unwind_walk *walk, __u64 id, __u32 line)
{
	return runtime_push(walk, script_head(id, line), line >= SCRIPT_FAR, line, 0, 0);
}
