/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about Erlang's virtual machine. */
#pragma once

#include <linux/types.h>

/* Offsets that are the same in every supported version. */
enum {
	ERLANG_SCHEDULER_THREAD = 32, /* ErtsSchedulerData */
	ERLANG_SCHEDULER_PROCESS = 168,

	ERLANG_PROCESS_STACK = 88, /* `stop` */
	/* From a process's `heap`, the start of the block that has its stack at the far end. */
	ERLANG_HEAP_END = 8,
	ERLANG_HEAP_WORDS = 24,

	/* The machine keeps three copies of its list of modules, and rewrites them in turn. */
	ERLANG_LISTS = 3,
	ERLANG_LIST_SIZE =
		32, /* struct ranges: its items, their count, its room, and one of them */
};

struct erlang_description {
	__u64 process_heap; /* the offset of `heap` */
	/* erts_dirty_process_main() in the file, which runs processes with no generated code. */
	__u64 dirty_start, dirty_size;
	__u64 lists; /* their address in the process */
};

/* A frame's head is an address in code, under a few bits of a hash of the code there. A module that
 * is purged leaves its addresses to another, whose frames then have other heads. */
#define ERLANG_ADDRESS_BITS 48
#define ERLANG_ADDRESS_MASK ((1ULL << ERLANG_ADDRESS_BITS) - 1)

/* `code` is the aligned word that holds the address. */
static inline __u64 erlang_head(__u64 address, __u64 code)
{
	return (code * 0x9e3779b97f4a7c15ULL) >> 56 << ERLANG_ADDRESS_BITS |
	       (address & ERLANG_ADDRESS_MASK);
}

/* A frame's two words, which BPF also sends when it first meets them. A module may be loaded where
 * a purged one was, with the same code and other names or lines, so a head means something only
 * until the next load. */
struct erlang_frame {
	__u64 head;
	__u64 loads; /* a hash of the lists of modules, which each load changes */
};

/* These heads are no addresses. */
enum erlang_mark {
	ERLANG_SCHEDULER = 1, /* ends every whole stack */
	ERLANG_SKIPPED,	      /* the middle of a stack that is too deep */
};
