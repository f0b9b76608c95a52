/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the thread-local variables of a runtime's file. */
#pragma once

#include "bpf/runtimes/runtime.h"
#include "bpf/runtimes/tls_layout.h"

/* Whether the file's place in the process is known, from the description or from the frame. */
static __always_inline int tls_is_placed(const struct unwind_walk *walk,
					 const struct tls_layout *tls)
{
	return tls->has_bias || walk_file_offset(walk) - tls->code_offset < tls->code.size;
}

static __always_inline __u64 tls_bias(const struct unwind_walk *walk, const struct tls_layout *tls)
{
	return tls->has_bias ? tls->bias :
			       walk->mapping.start - walk->mapping.offset + tls->code_offset -
				       tls->code.start;
}

/* The address of the thread's block. It takes two levels of calls. */
static __always_inline __u64 tls_block(struct unwind_walk *walk, const struct tls_layout *tls)
{
	__u64 thread = task_thread_pointer(walk->task);

	if (tls->way == TLS_AT_OFFSET)
		return thread + tls->offset;

	__u64 slot = walk_word(walk, tls_bias(walk, tls) + tls->slot);

	if (tls->way == TLS_BY_SLOT_OFFSET)
		return thread + slot + tls->offset;
	return walk_word(walk, walk_word(walk, thread + THREAD_TLS_TABLE) + slot * tls->entry_size);
}
