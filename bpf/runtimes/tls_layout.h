/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where a file is in a process, and where a thread keeps that file's thread-local variables. */
#pragma once

#include <linux/types.h>

struct file_range {
	__u64 start, size;
};

static inline int range_holds(const struct file_range *range, __u64 place)
{
	return place - range->start < range->size;
}

enum tls_way {
	TLS_AT_OFFSET,	    /* `offset` is from the thread pointer */
	TLS_BY_SLOT_OFFSET, /* and so is the word in `slot`, once `offset` is added */
	TLS_BY_SLOT_MODULE, /* `slot` has the file's place in the thread's table of blocks */
};

/* All but the bias comes from the file, so it serves a process that has not been described. */
struct tls_layout {
	__u64 bias; /* added to an address in the file, gives that in the process */
	__u32 has_bias;
	__u32 way;
	struct file_range code; /* the addresses of the file's code */
	__u64 code_offset;	/* and where that starts in the file */
	__u64 slot;		/* the address of a word that the loader fills in */
	__s64 offset;
	__u32 entry_size; /* in the thread's table */
	__u32 size;	  /* of the block */
};
