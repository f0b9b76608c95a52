/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tells the collector when each sample was taken. These records have a ring of their own, so that
 * they can never crowd out a stack: if it is full, the bucket only goes without fine times. */
#pragma once

#include "bpf/maps.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} times SEC(".maps");

/* NULL if there is no room. */
static __always_inline struct time_record *reserve_time(struct control *control, __u32 set)
{
	struct time_record *record = bpf_ringbuf_reserve(&times, sizeof(*record), 0);

	if (!record)
		control->sets[set & 1].lacks_times = true;
	return record;
}

static __always_inline void submit_time(struct time_record *record)
{
	bpf_ringbuf_submit(record, lazy_wakeup(&times));
}
