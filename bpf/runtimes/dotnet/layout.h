/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about .NET, and the structures of CoreCLR's that both
 * read. These are the same in 8, 9 and 10, on each 64-bit machine. */
#pragma once

#include <linux/types.h>

/* The first two are entries of g_dacTable, which holds the addresses of variables. The runtime
 * fills that in as it starts, so BPF reads them itself, and a process can be described before it
 * has run any method. */
struct dotnet_description {
	__u64 range_map;    /* for ExecutionManager::g_codeRangeMap */
	__u64 suspender;    /* for the variable with the Thread which has stopped the others */
	__u64 thread_frame; /* where a Thread points into its own stack */
};

/* A RangeSection: some addresses that hold managed code. */
struct dotnet_section {
	__u64 start, end;
	__u32 flags, unused;
	__u64 manager;
	__u64 module; /* for a ReadyToRun image */
	__u64 heap;   /* for the JIT's code */
};

/* A RealCodeHeader, to which the word before a method that the JIT compiled points. A table of
 * functions follows it, as in a PE file: the method itself, and then its handlers of exceptions. */
struct dotnet_code_header {
	__u64 debug_info, exception_info, gc_info;
	__u64 method; /* its MethodDesc */
	__u32 function_count;
	__u32 start; /* the first word of the table: the method's address, from some base */
};

#define DOTNET_HEADER_FUNCTIONS __builtin_offsetof(struct dotnet_code_header, start)

/* The top two bits of a frame's head. A head of 0 is a frame that could not be read. The next word
 * has the code's mark in its upper half, and the offset in the code in its lower. */
enum dotnet_kind {
	DOTNET_COMPILED = 1, /* the address of its header; the mark is dotnet_mark() */
	DOTNET_PRECOMPILED,  /* the address of its section; the mark is its offset in the image */
	DOTNET_COLLECTOR,    /* no frame: the thread is one of the garbage collector's */
};

#define DOTNET_KIND_SHIFT   54
#define DOTNET_COLLECTING   (1ULL << 53) /* its native callee is collecting garbage */
#define DOTNET_ADDRESS_MASK (DOTNET_COLLECTING - 1)
#define DOTNET_OFFSET_MASK  0xffffffffULL

/* BPF sends each new piece of code, so that it is read while the process still has it. */
struct dotnet_code {
	__u64 head, mark;
};

static inline __u64 dotnet_head(enum dotnet_kind kind, __u64 address)
{
	return (__u64)kind << DOTNET_KIND_SHIFT | (address & DOTNET_ADDRESS_MASK);
}

/* Tells a method from one whose header takes the same address once the first has been unloaded. */
static inline __u32 dotnet_mark(const struct dotnet_code_header *header)
{
	return (header->method ^ header->gc_info << 16 ^ (__u64)header->start << 32) *
		       0x9e3779b97f4a7c15ULL >>
	       32;
}
