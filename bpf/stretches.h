/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Times how long a thread is busy between two rests, and reports the long stretches. Samples alone
 * could not: a loaded service rests for less than the threshold, so most of its rests have none.
 *
 * An event loop rests in epoll, and its other waits are part of its work. Any other thread is taken
 * to rest whenever it goes to sleep, since only its stack would tell a lock from an idle pool. */
#pragma once

#include "bpf/process.h"
#include "bpf/times.h"

GLOBAL int send_stretch(struct busy_track *busy, __u64 now, __u32 tid)
{
	struct control *control = get_control();
	struct time_record *record;
	__u32 set;

	if (!control || !busy)
		return 0;
	set = control->active_set;
	record = reserve_time(control, set);
	if (!record)
		return 0;
	*record = (struct time_record){ .since = busy->since,
					.until = now,
					.shorter = { busy->short_length, busy->short_count },
					.tid = tid,
					.set = set,
					.type = busy->event_loop ? TIME_OF_TURN : TIME_OF_RUN };
	submit_time(record);
	busy->short_length = busy->short_count = 0;
	return 0;
}

/* Call when the task goes to sleep of its own accord. */
static __always_inline void end_stretch(struct task_struct *task, struct busy_track *busy,
					__u64 now)
{
	__s64 call = entry_at_call_number(bpf_task_pt_regs(task));
	bool polls = call == __NR_epoll_pwait || call == __NR_epoll_pwait2;
	const struct control *control;

	if (busy->event_loop && !polls)
		return;
	if (busy->since && now - busy->since < SHORTEST_STRETCH) {
		busy->short_length += now - busy->since;
		busy->short_count++;
	} else if (busy->since && (control = get_control())) {
		send_stretch(busy, now, visible_id(control, task));
	}
	busy->event_loop = polls;
	busy->resting = true;
}

/* Call when the task gets the CPU. */
static __always_inline void begin_stretch(struct busy_track *busy, __u64 now)
{
	if (busy->resting)
		busy->since = now;
	busy->resting = false;
}

/* Whether its cgroup, or one above that, has used up its CPU quota on the task's CPU. */
static __always_inline bool is_throttled(struct task_struct *task)
{
	struct cfs_rq *queue = NULL;

	return bpf_core_field_exists(task->se.cfs_rq) &&
	       bpf_core_field_exists(queue->throttle_count) && task->se.cfs_rq->throttle_count;
}
