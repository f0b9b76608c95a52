/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF tells the collector of a function, in an interpreter whose names are strings of bytes.
 */
#pragma once

#include <linux/types.h>

enum script_part { SCRIPT_SCOPE, SCRIPT_NAME, SCRIPT_FILE, SCRIPT_PARTS };

#define SCRIPT_TEXT_WORDS 20
#define SCRIPT_TEXT_MAX	  (SCRIPT_TEXT_WORDS * 8ULL)

/* Its id is a hash of the rest. Of a long text, a name keeps its start, and the others their end.
 */
struct script_function {
	__u64 id;
	__u32 line;  /* its first, or 0 */
	__u32 flags; /* the runtime's own */
	__u32 sizes[SCRIPT_PARTS];
	__u32 in_latin1; /* a bit for each part that is so, and not UTF-8 */
	__u64 texts[SCRIPT_PARTS][SCRIPT_TEXT_WORDS];
};

/* A frame's head is its function's id over the line that is running, or 0 for none. A line that
 * does not fit there is in the word that follows. */
#define SCRIPT_ID_BITS	 44
#define SCRIPT_LINE_BITS 12
#define SCRIPT_FAR	 ((1U << SCRIPT_LINE_BITS) - 1)

/* Never 0, which stands for a function that could not be read. */
static inline __u64 script_id(__u64 hash)
{
	return hash >> (64 - SCRIPT_ID_BITS) ?: 1;
}

static inline __u64 script_head(__u64 id, __u32 line)
{
	return id << SCRIPT_LINE_BITS | (line < SCRIPT_FAR ? line : SCRIPT_FAR);
}
