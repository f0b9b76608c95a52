/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the line of an instruction.
 *
 * A body has an entry for each run of instructions that share a line, and a table that gives the
 * rank of a position: the number of runs that start at or before it. The first positions' ranks are
 * listed. The others are in blocks, each with a bit for every position and counts to start from. */
#pragma once

#include "bpf/runtimes/ruby/layout.h"
#include "bpf/runtimes/runtime.h"

#define RUBY_RANKS_LISTED 54 /* nine to a word, in seven bits each */
#define RUBY_BLOCKS_START 48
#define RUBY_BLOCK_BITS	  512
#define RUBY_BLOCK_SIZE	  80 /* its rank, a word of seven counts of nine bits, and the bits */

UNWIND_FUNCTION __u32 ruby_rank(struct unwind_walk *walk, __u64 table, __u64 position)
{
	if (!walk)
		return 0;
	if (position < RUBY_RANKS_LISTED)
		return walk_fetch(walk, table + position / 9 * 8, 8) ?
			       walk_fetched(walk, 0) >> position % 9 * 7 & 0x7f :
			       0;
	position -= RUBY_RANKS_LISTED;
	if (!walk_fetch(walk,
			table + RUBY_BLOCKS_START + position / RUBY_BLOCK_BITS * RUBY_BLOCK_SIZE,
			RUBY_BLOCK_SIZE))
		return 0;

	__u64 word = position % RUBY_BLOCK_BITS / 64;
	__u32 before = word ? walk_fetched(walk, 8) >> (word - 1) * 9 & 0x1ff : 0;

	return (__u32)walk_fetched(walk, 0) + before +
	       __builtin_popcountll(walk_fetched(walk, 16 + 8 * word) << (63 - position % 64));
}

/* For the body that has just been fetched. `pc` is past the instruction that is running. Gives 0
 * for none. It takes two levels of calls. */
static __always_inline __u32 ruby_line(struct unwind_walk *walk,
				       const struct ruby_description *ruby, __u64 pc)
{
	__u64 position = (pc - walk_fetched(walk, RUBY_BODY_CODE)) / 8;
	__u64 entries = walk_fetched(walk, ruby->body_lines + RUBY_LINES_ENTRIES);
	__u32 count = walk_fetched(walk, ruby->body_lines + RUBY_LINES_COUNT);
	__u32 rank = 1;

	if (position > walk_fetched(walk, 0) >> 8 * RUBY_BODY_SIZE)
		return 0;
	if (count > 1)
		rank = ruby_rank(walk, walk_fetched(walk, ruby->body_lines + RUBY_LINES_RANKS),
				 position - (position > 0));
	if (rank - 1 >= count || !walk_fetch(walk, entries + (rank - 1ULL) * RUBY_LINE_SIZE, 4))
		return 0;

	__s32 line = (__s32)walk_fetched(walk, 0);

	return line > 0 ? line : 0;
}
