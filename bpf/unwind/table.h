/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* An unwind table: for each offset in a file, the rule that finds the caller's frame.
 *
 * All tables lie in one array of 32-bit cells, which the collector maps and writes. A table is
 *
 *   a header    4 cells; the first is the tick at which a walk last used the table
 *   rules       4 cells each, every distinct one once; the first is RULE_NONE
 *   an index    for each KiB of code and one more, the cell of the first row at or after its start
 *   rows        1 cell each: an offset within its KiB, and the rule that holds from there on
 *
 * Cells are counted from the table's start, so a table can be put anywhere. */
#pragma once

#include <linux/types.h>

#define TABLE_LINE_CELLS   16 /* the array's element, and a cache line */
#define TABLE_HEADER_CELLS 4
#define TABLE_RULE_CELLS   4
#define TABLE_BLOCK_BITS   10
#define TABLE_BLOCK_SIZE   (1U << TABLE_BLOCK_BITS)
#define ROW_RULE_BITS	   (32 - TABLE_BLOCK_BITS)
#define ROW_RULE_MASK	   ((1U << ROW_RULE_BITS) - 1)

/* The array is made of slabs, so that only the parts of it that hold tables take memory. */
#define TABLE_SLAB_LINES 16384

#define TICK_SHIFT 30 /* of the monotonic clock in nanoseconds: about a second */

struct table_line {
	__u32 cells[TABLE_LINE_CELLS];
};

struct table_place {
	__u32 start; /* in the array */
	__u32 index;
	__u32 first_block, blocks; /* no blocks: no table */
};

/* The CFA is DWARF's canonical frame address: the caller's SP. */
enum rule_kind {
	RULE_NONE,	  /* nothing is known: try the frame pointer */
	RULE_OFFSET,	  /* CFA = base + offset */
	RULE_INDIRECT,	  /* CFA = *(base + offset + 8 * index) + addend */
	RULE_SIGNAL,	  /* a signal trampoline: the kernel saved every register */
	RULE_ROOT,	  /* there is no caller */
	RULE_CONTEXT,	  /* nor here, where a coroutine returns to */
	RULE_OTHER_STACK, /* the frame pointer leads to the caller, on whichever stack */
	RULE_GOROUTINE,	  /* only the Go runtime knows the caller: see bpf/runtimes/go/go.h */
};

#define RULE_NO_INDEX 0xff
/* As the `index` of a RULE_OFFSET: a signal's handler has faked the call of this function. Its
 * return address is the instruction that was interrupted, and not one after a call. */
#define RULE_INJECTED 0xfe

/* Where a register of the caller is: one of these, under a number. */
enum saved_how {
	SAVED_SAME,
	SAVED_LOST,
	SAVED_AT_CFA, /* that many words from the CFA */
	SAVED_AT_FP,
	SAVED_AT_SP,
	SAVED_IN_REGISTER,
};

#define SAVED_HOW_BITS	   3
#define SAVED_NUMBER_LIMIT (1 << (15 - SAVED_HOW_BITS))

struct unwind_rule {
	__u8 kind, base, index;
	__u8 inferred; /* from machine code, and not from the file's own word */
	__s32 offset;
	__s16 addend;
	__s16 ip, fp, extra; /* where the caller's are; see REG_EXTRA */
};

static inline __s16 saved_make(enum saved_how how, int number)
{
	return number * (1 << SAVED_HOW_BITS) + how;
}

static inline enum saved_how saved_how(__s16 saved)
{
	return saved & ((1 << SAVED_HOW_BITS) - 1);
}

static inline __s64 saved_number(__s16 saved)
{
	return saved >> SAVED_HOW_BITS;
}
