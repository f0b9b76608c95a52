/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Turns a code object into the id of its function, and sees that the collector has the names.
 *
 * The id is a hash of the very characters, read at each sample. Addresses would not do: when a
 * function is freed, the next one takes its place, and the places of its strings too. */
#pragma once

#include "bpf/runtimes/python/layout.h"
#include "bpf/runtimes/runtime.h"

_Static_assert(sizeof(struct python_function) <= RUNTIME_MESSAGE_MAX, "a function is one message");

static __always_inline struct python_function *python_message(struct unwind_walk *walk)
{
	return (struct python_function *)walk->scratch.message.data;
}

/* With one round, a change to one word could be undone in the next, whatever the secret. */
static __always_inline void python_hash(struct unwind_walk *walk, __u64 word)
{
	python_message(walk)->id = walk_mix(walk_mix(python_message(walk)->id, word), 0);
}

/* Moves `size` fetched bytes into the message, and into its id. */
UNWIND_FUNCTION int python_keep_text(struct unwind_walk *walk, __u64 size, __u32 width, int is_file)
{
	if (!walk || size > PYTHON_TEXT_WORDS * 8)
		return 0;

	struct python_text *text =
		is_file ? &python_message(walk)->file : &python_message(walk)->name;

	text->size = size;
	text->width = width;
	*(__u64 *)&walk->fetched[bounded(size, PYTHON_TEXT_WORDS * 8)] = 0;
	python_hash(walk, size << 8 | width);
	for (__u64 i = 0; i < PYTHON_TEXT_WORDS && i * 8 < size;
	     i = bounded(i + 1, PYTHON_TEXT_WORDS)) {
		text->words[i] = ((__u64 *)walk->fetched)[i];
		python_hash(walk, text->words[i]);
	}
	return 1;
}

/* Returns 0 if there is no plain string at the address. */
UNWIND_FUNCTION int python_read_text(struct unwind_walk *walk,
				     const struct python_description *python, __u64 address,
				     int is_file)
{
	if (!walk || !python || !walk_fetch(walk, address, python->layout.text_state + 4))
		return 0;

	const struct python_layout *layout = &python->layout;
	__u32 state = walk_fetched(walk, layout->text_state) >> python->text_shift;
	__u32 width = state / PYTHON_TEXT_WIDTH_1 % 8;
	__u64 size = walk_fetched(walk, layout->text_length) * width;

	if (!(state & PYTHON_TEXT_COMPACT) || !width || width & (width - 1) || size >> 20)
		return 0;
	address += layout->text_ascii + (state & PYTHON_TEXT_ASCII ? 0 : layout->text_wide);
	if (size > PYTHON_TEXT_WORDS * 8) {
		address += is_file ? size - PYTHON_TEXT_WORDS * 8 : 0;
		size = PYTHON_TEXT_WORDS * 8;
	}
	return walk_fetch(walk, address, size) && python_keep_text(walk, size, width, is_file);
}

/* For the code object that has just been fetched. Gives 0 if its names cannot be read. */
static __always_inline __u64 python_identify(struct unwind_walk *walk,
					     const struct python_description *python)
{
	const struct python_layout *layout = &python->layout;
	struct python_function *function = python_message(walk);
	__u64 file = walk_fetched(walk, layout->code_file);

	function->id = python->secret;
	function->line = (__u32)walk_fetched(walk, layout->code_line);
	python_hash(walk, function->line);
	if (!python_read_text(walk, python, walk_fetched(walk, layout->code_name), 0) ||
	    !python_read_text(walk, python, file, 1))
		return 0;
	function->id = python_id(function->id);
	runtime_send_once(walk, function->id, sizeof(*function));
	return function->id;
}
