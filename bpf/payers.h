/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the user behind a task, and keeps that user within a share of the rings. */
#pragma once

#include "bpf/base/verifier.h"
#include "bpf/shares.h"
#include "bpf/unwind/kernel.h"

#define MAX_NAMESPACE_DEPTH 33

/* What a user has put in a ring since the collector last read all of that. */
struct ring_share {
	__u64 bytes;
	__u64 end; /* the ring's position after the last of it */
};

struct payer {
	struct ring_share records, unwind_records;
	__u64 copy_window, copies_spent;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PAYER_COUNT);
	__type(key, __u32);
	__type(value, struct payer);
} payers SEC(".maps");

static __always_inline struct payer *find_payer(__u32 payer)
{
	return bpf_map_lookup_elem(&payers, &payer);
}

/* The task's real user id. A user may have thousands of ids in a user namespace, as in a rootless
 * container: all count as the user who made it, unless root did. */
GLOBAL __u32 task_user(__u64 task)
{
	struct cred___unwind *cred = BPF_CORE_READ((struct task_struct___unwind *)task, real_cred);
	struct user_namespace___unwind *space = BPF_CORE_READ(cred, user_ns);
	int level = BPF_CORE_READ(space, level);
	__u32 maker = 0;

	for (int i = 0; i < MAX_NAMESPACE_DEPTH && i < level; i++) {
		maker = BPF_CORE_READ(space, owner.val) ?: maker;
		space = BPF_CORE_READ(space, parent);
	}
	return maker ?: BPF_CORE_READ(cred, uid.val);
}

/* How many more bytes the user may put in the ring now. */
static __always_inline __u64 ring_room(void *ring, struct ring_share *share)
{
	__u64 waiting = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	if (share->bytes && bpf_ringbuf_query(ring, BPF_RB_CONS_POS) >= share->end)
		share->bytes = 0;
	return share_room(share->bytes < waiting ? share->bytes : waiting, waiting,
			  bpf_ringbuf_query(ring, BPF_RB_RING_SIZE));
}

/* `ahead` is how many of the bytes are still to be put in the ring. */
static __always_inline void ring_charge(void *ring, struct ring_share *share, __u64 bytes,
					__u64 ahead)
{
	__sync_fetch_and_add(&share->bytes, bytes);
	share->end = bpf_ringbuf_query(ring, BPF_RB_PROD_POS) + ahead;
}
