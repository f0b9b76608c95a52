/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Turns a frame's instruction into its line.
 *
 * BPF does this itself, so that a process need not outlive its samples, and so that all the
 * instructions of a line are one stack. Most frames are callers that it has met before, so it keeps
 * the answers. */
#pragma once

#include "bpf/runtimes/python/line_table.h"
#include "bpf/runtimes/runtime.h"

#define PYTHON_KNOWN_LINES  32768
#define PYTHON_TABLE_A_STEP 128	      /* bytes */
#define PYTHON_TABLE_A_WALK (1 << 17) /* past that, frames have no lines */
#define PYTHON_PLACE_MASK   0xffffffULL

/* Each is the upper bits of a key, over a place as python_place() gives it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_KNOWN_LINES);
	__type(key, __u32);
	__type(value, __u64);
} python_lines SEC(".maps");

struct python_lookup {
	__u64 key;
	__u64 table;	   /* the address of its next byte */
	__u32 left, spent; /* bytes of this table, and of all in this walk */
	struct python_line_search search;
};

static __always_inline __u64 *python_known_line(const struct python_lookup *lookup)
{
	__u32 slot = lookup->key % PYTHON_KNOWN_LINES;

	return bpf_map_lookup_elem(&python_lines, &slot);
}

/* Gives the frame's place, or -1 if its table has to be read with python_read_lines(). A table that
 * is freed leaves its address to another, so the key also has its size and hash, and the minute. */
static __always_inline __s64 python_recall_line(struct unwind_walk *walk,
						const struct python_layout *layout,
						struct python_lookup *lookup, __u64 function)
{
	if (!walk_fetch(walk, lookup->table + layout->text_length, PYTHON_BYTES_HEAD))
		return 0;

	__u64 size = walk_fetched(walk, 0);
	__u64 key = walk_mix(walk_mix(function, walk->image), lookup->table);

	key = walk_mix(walk_mix(key, size << 32 | (__u32)lookup->search.ahead),
		       walk_fetched(walk, 8));
	lookup->key = walk_mix(key, walk->now >> RESEND_SHIFT);
	lookup->table += layout->text_length + PYTHON_BYTES_HEAD;
	lookup->left = size;

	const __u64 *known = python_known_line(lookup);
	__u64 answer = known ? *known ^ (lookup->key & ~PYTHON_PLACE_MASK) : -1;

	return answer <= PYTHON_PLACE_MASK ? (__s64)answer : -1;
}

/* It is a function so that the verifier follows its branches once, and not once for each byte. */
UNWIND_FUNCTION int python_take_byte(struct python_line_search *search, __u32 format, __u32 byte)
{
	return !search || python_take_line_byte(search, format, byte);
}

/* Reads on in the table. Gives the place, or -1 if there is more to read. */
static __always_inline __s64 python_read_lines(struct unwind_walk *walk,
					       const struct python_layout *layout,
					       struct python_lookup *lookup)
{
	__u32 size = lookup->left < PYTHON_TABLE_A_STEP ? lookup->left : PYTHON_TABLE_A_STEP;

	if (lookup->spent > PYTHON_TABLE_A_WALK || !walk_fetch(walk, lookup->table, size))
		return 0;
	lookup->spent += size;
	lookup->table += size;
	for (int i = 0; i < PYTHON_TABLE_A_STEP && lookup->left; i++) {
		lookup->left--;
		if (python_take_byte(&lookup->search, layout->lines, walk->fetched[i]))
			lookup->left = 0;
	}
	if (lookup->left)
		return -1;

	__u64 place = python_place(lookup->search.line) & PYTHON_PLACE_MASK;
	__u64 *known = python_known_line(lookup);

	if (known)
		*known = (lookup->key & ~PYTHON_PLACE_MASK) | place;
	return (__s64)place;
}
