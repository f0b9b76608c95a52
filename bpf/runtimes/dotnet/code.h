/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the managed function that holds an address, as CoreCLR's ExecutionManager does. */
#pragma once

#include "bpf/runtimes/dotnet/layout.h"
#include "bpf/runtimes/runtime.h"
#include MACHINE_RUNTIME(dotnet_functions.h)

/* The map of ranges has five levels of 256 pointers, and then a list of fragments. */
#define DOTNET_MAP_TOP_SHIFT  49
#define DOTNET_MAP_LAST_SHIFT 17
#define DOTNET_COLLECTIBLE    1ULL /* a flag in each of those pointers */
#define DOTNET_MAX_FRAGMENTS  16

#define DOTNET_SECTION_HEAP  2
#define DOTNET_HEAP_MAP_BASE 32 /* in a HeapList; the address of its map of starts follows */
#define DOTNET_LAST_STUB     15 /* a stub has a small number in place of the address of a header */

/* A map of starts has a 32-bit unit for each 256 bytes of code, and in it a nibble for each 32. */
#define DOTNET_UNIT_BYTES   256
#define DOTNET_NIBBLE_BYTES 32
#define DOTNET_MAX_UNITS    512

#define PE_HEADER_AT	    0x3c
#define PE_FUNCTIONS_AT	    160 /* the directory of exceptions, from the header */
#define DOTNET_MAX_HALVINGS 24

enum dotnet_area { DOTNET_STUBS, DOTNET_HEAP, DOTNET_IMAGE };

struct dotnet_state {
	/* The section that the last frame was in. */
	__u64 start, size, section;
	__u64 area;
	__u64 map_base, map; /* of a heap */

	/* The functions of an image, or of one method in a heap. */
	__u64 base, functions, function_count;

	/* The function that is being stepped. */
	__u64 function, function_size, unwind_info;
	struct dotnet_code code;
	__u64 offset; /* of the frame's address, in that code */

	__u64 sp, fp;	 /* as its prologue is undone */
	__u64 native_sp; /* of the runtime's innermost frame, if that is below all managed ones */
	__u64 met_managed;
};

_Static_assert(sizeof(struct dotnet_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");

static __always_inline struct dotnet_state *dotnet_state(struct unwind_walk *walk)
{
	return (struct dotnet_state *)walk->at.runtime_state;
}

/* 0 if the address is in no section. `range_map` is as in the description. */
UNWIND_FUNCTION __u64 dotnet_find_section(struct unwind_walk *walk, __u64 range_map, __u64 address)
{
	if (!walk)
		return 0;

	__u64 next = walk_word(walk, range_map);

	for (int shift = DOTNET_MAP_TOP_SHIFT; shift >= DOTNET_MAP_LAST_SHIFT && next; shift -= 8)
		next = walk_word(walk, next + 8 * (address >> shift & 0xff)) & ~DOTNET_COLLECTIBLE;
	/* A fragment has the next one, its start, its end, and its section. */
	for (int i = 0; i < DOTNET_MAX_FRAGMENTS && next && walk_fetch(walk, next, 32); i++) {
		if (address >= walk_fetched(walk, 8) && address < walk_fetched(walk, 16))
			return walk_fetched(walk, 24);
		next = walk_fetched(walk, 0) & ~DOTNET_COLLECTIBLE;
	}
	return 0;
}

/* Returns 0, having changed nothing, if it cannot be read or does not hold the address. */
UNWIND_FUNCTION int dotnet_enter_section(struct unwind_walk *walk, __u64 at, __u64 address)
{
	if (!walk || !walk_fetch(walk, at, sizeof(struct dotnet_section)))
		return 0;

	const struct dotnet_section *section = (const void *)walk->fetched;
	struct dotnet_state *state = dotnet_state(walk);

	if (address < section->start || address >= section->end)
		return 0;
	state->section = at;
	state->start = section->start;
	state->size = section->end - section->start;
	if (section->flags & DOTNET_SECTION_HEAP) {
		__u64 heap = section->heap;

		state->area = DOTNET_HEAP;
		state->map_base = walk_word(walk, heap + DOTNET_HEAP_MAP_BASE);
		state->map = walk_word(walk, heap + DOTNET_HEAP_MAP_BASE + 8);
	} else if (section->module) {
		__u64 header = state->start + (__u32)walk_word(walk, state->start + PE_HEADER_AT);
		__u64 directory = walk_word(walk, header + PE_FUNCTIONS_AT);

		state->area = DOTNET_IMAGE;
		state->base = state->start;
		state->functions = state->start + (__u32)directory;
		state->function_count = (directory >> 32) / DOTNET_FUNCTION_SIZE;
	} else {
		state->area = DOTNET_STUBS;
	}
	return 1;
}

/* The last start that a unit has, as an offset from the heap's base. A nibble is one more than the
 * start's place in its 32 bytes, in fours. Since .NET 10, a unit whose last nibble is over 8 is
 * within one method, and holds that method's offset. */
UNWIND_FUNCTION __u64 dotnet_last_start(__u64 index, __u32 unit)
{
	if (unit % 16 > 8)
		return (unit & ~15U) + 4 * (unit % 16 - 9);
	for (__u64 nibble = 8; nibble-- > 0; unit /= 16) {
		if (unit % 16)
			return index * DOTNET_UNIT_BYTES + nibble * DOTNET_NIBBLE_BYTES +
			       4 * (unit % 16 - 1);
	}
	return 0;
}

/* Where the method or stub that holds an address in the current heap starts; 0 if that is unknown.
 */
UNWIND_FUNCTION __u64 dotnet_find_start(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	const struct dotnet_state *state = dotnet_state(walk);
	__u64 offset = address - state->map_base, index = offset / DOTNET_UNIT_BYTES;
	__u32 shift = 28 - 4 * (offset / DOTNET_NIBBLE_BYTES % 8);

	if (!walk_fetch(walk, state->map + 4 * index, 4))
		return 0;

	__u32 unit = walk_fetched(walk, 0);

	if (unit % 16 <= 8) {
		unit = unit >> shift << shift;
		if (unit && dotnet_last_start(index, unit) > offset)
			unit &= ~(15U << shift);
	}
	for (int i = 0; !unit; i++) {
		if (i == DOTNET_MAX_UNITS || !index-- ||
		    !walk_fetch(walk, state->map + 4 * index, 4))
			return 0;
		unit = walk_fetched(walk, 0);
	}
	return state->map_base + dotnet_last_start(index, unit);
}

/* Looks in the current functions for the one that holds the address, and makes it the current one.
 * Returns 0 if there is none. If they cannot be read, `walk->failed` is set too. */
UNWIND_FUNCTION int dotnet_find_function(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	struct dotnet_state *state = dotnet_state(walk);
	__u64 entry = state->functions, count = state->function_count;

	/* With no branch on what is read, the verifier has one path to follow. */
	for (int i = 0; i < DOTNET_MAX_HALVINGS && count > 1; i++) {
		__u64 half = count / 2;
		__u64 start = (__u32)walk_word(walk, entry + half * DOTNET_FUNCTION_SIZE);

		entry += half * DOTNET_FUNCTION_SIZE *
			 (1 - bounded((address - state->base - start) >> 63, 1));
		count -= half;
	}
	state->function = state->base + (__u32)walk_word(walk, entry);
	state->function_size = dotnet_function_size(walk, state->base, entry, &state->unwind_info);
	return !walk->failed && address - state->function < state->function_size;
}
