/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds an instruction's line in a code object's table, a byte at a time, in BPF or on the host.
 *
 * In each format, an entry says how many instructions it covers and how far the line moves. An
 * instruction that has no line of its own gets that of the one before it. */
#pragma once

#include "bpf/runtimes/python/layout.h"

/* Start with `ahead` set, and all else zero. */
struct python_line_search {
	__s32 ahead;   /* bytes of instructions, from the next entry's first to the one sought */
	__s32 line;    /* counted from the function's first */
	__u32 pending; /* what has been read of a pair, or of a number that spans bytes */
	__u32 stage;   /* 0 between those; else 1, plus the bits of the number so far */
};

#define PYTHON_NO_LINE 0x80 /* as the second byte of a pair, in 3.10 */

/* From 3.11, an entry starts with a byte that holds this bit, a form (4 bits) and a length (3). */
#define PYTHON_ENTRY_START 0x80
#define PYTHON_FORM_NEAR   10 /* to 12: the line moves on by 0 to 2 */
#define PYTHON_FORM_FAR	   13 /* and 14: a signed number follows, six bits to the byte */
#define PYTHON_FORM_NONE   15
#define PYTHON_NUMBER_MORE 0x40

static inline int python_take_location(struct python_line_search *search, __u8 byte)
{
	__u32 form = byte >> 3 & 15;

	if (byte & PYTHON_ENTRY_START) {
		if (search->ahead < 0)
			return 1;
		search->ahead -= ((byte & 7) + 1) * PYTHON_CODE_UNIT;
		search->pending = 0;
		search->stage = form >= PYTHON_FORM_FAR && form != PYTHON_FORM_NONE;
		if (form >= PYTHON_FORM_NEAR && form < PYTHON_FORM_FAR)
			search->line = (__u32)search->line + form - PYTHON_FORM_NEAR;
	} else if (search->stage) {
		__u32 number = search->pending | (byte & 63U) << (search->stage - 1) % 32;

		search->pending = number;
		search->stage = byte & PYTHON_NUMBER_MORE ? search->stage + 6 : 0;
		if (!search->stage)
			search->line += number & 1 ? -(number >> 1) : number >> 1;
	}
	return 0;
}

/* Returns 1 once `line` is the answer, which it also is at the table's end. */
static inline int python_take_line_byte(struct python_line_search *search, __u32 format, __u8 byte)
{
	if (format == PYTHON_LINES_BY_LOCATION)
		return python_take_location(search, byte);
	search->stage = !search->stage;
	if (search->stage) {
		search->ahead -= byte;
		return format == PYTHON_LINES_BY_START && search->ahead < 0;
	}
	if (format == PYTHON_LINES_BY_START || byte != PYTHON_NO_LINE)
		search->line = (__u32)search->line + (__s8)byte;
	return search->ahead < 0;
}
