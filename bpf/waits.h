/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Decides which waits are worth a stack, and what each weighs.
 *
 * A wait of the threshold or longer is charged in full. Shorter ones are laid end to end, and cut
 * into stretches of one threshold; the wait that covers a random point in a stretch is charged for
 * all of it. So each thread's total is right to within a threshold, and no rhythm of the program
 * can bias which stacks are taken. */
#pragma once

#include "bpf/sample.h"

#define MAX_LEVEL 16

/* For where a lock of the scheduler's is held, with interrupts off, so other CPUs may be waiting.
 */
#define LOCKED_STACK_WORDS 256

/* How many stacks a process may take in a burst, beyond its quota. */
#define PROCESS_BURST 16
/* In time at the full budget: longer than a lone process's, so that it answers first. */
#define MACHINE_BURST (2 * SECOND)

static __always_inline __u64 at_least(__u64 value, __u64 low)
{
	return value > low ? value : low;
}

static __always_inline __u64 at_most(__u64 value, __u64 high)
{
	return value < high ? value : high;
}

static __always_inline __u64 random_below(__u64 limit)
{
	return (limit >> 8) * (bpf_get_prandom_u32() >> 12) >> 12;
}

/* Without this, each change of threshold would add the error of an unfinished stretch. */
static __always_inline __s64 take_arrears(struct carry *carry, __s64 limit)
{
	__s64 taken = carry->arrears;

	if (taken > limit)
		taken = limit;
	if (taken < -limit)
		taken = -limit;
	carry->arrears -= taken;
	return taken;
}

/* What a wait weighs: usually nothing. */
static __always_inline __u64 carry_add(struct carry *carry, __u64 length, __u64 threshold)
{
	__u64 weight = 0;

	if (length >= threshold)
		return length;
	if (carry->stretch != threshold) {
		carry->arrears += carry->balance;
		carry->balance = 0;
		carry->stretch = threshold;
		carry->to_point = random_below(threshold);
		carry->after_point = threshold - carry->to_point;
	}
	/* It is shorter than a stretch, so it covers two points at most. */
	for (int i = 0; i < 2 && length > carry->to_point; i++) {
		__u64 point = random_below(threshold);

		weight += threshold;
		carry->to_point += carry->after_point + point;
		carry->after_point = threshold - point;
	}
	carry->to_point -= at_most(length, carry->to_point);
	carry->balance += length - weight;
	return weight ? weight + take_arrears(carry, weight / 2) : 0;
}

/* Throttles are updated with no lock: a race loses one charge, which only delays a step. */
static __always_inline void throttle_relax(struct throttle *throttle, __u64 now, __u64 burst)
{
	__u64 paid_until = throttle->paid_until;
	__u64 level = throttle->level;

	if (paid_until + burst >= now)
		return;
	throttle->level = level - at_most(level, (now - paid_until) / burst);
	throttle->paid_until = now;
}

static __always_inline void throttle_charge(struct throttle *throttle, __u64 now, __u64 cost,
					    __u64 burst, __u64 max_level)
{
	throttle_relax(throttle, now, burst);
	throttle->paid_until += cost;
	if (throttle->paid_until <= now + burst)
		return;
	throttle->level = at_most(throttle->level + 1, max_level);
	throttle->paid_until = now + burst / 2;
}

/* A second, divided by the number of stacks that one process may take in it. */
static __always_inline __u64 process_cost(const struct control *control)
{
	return control->wait_cost << at_most(control->machine.level, QUOTA_LEVELS);
}

static __always_inline __u64 process_burst(const struct control *control)
{
	return at_least(PROCESS_BURST * process_cost(control), SECOND);
}

static __always_inline __u64 level_in_force(const struct control *control, __u64 process_level)
{
	return at_least(at_least(control->machine.level, QUOTA_LEVELS) - QUOTA_LEVELS,
			process_level);
}

static __always_inline __u64 threshold_of(const struct control *control,
					  const struct thread_state *thread)
{
	return control->period << level_in_force(control, thread->level);
}

/* Pays for one stack. The process that takes too many has its own threshold raised; the rest are
 * touched only when many are greedy at once. */
GLOBAL int spend_budget(struct thread_state *leader, __u64 now)
{
	struct control *control = get_control();
	__u64 level;

	if (!control || !leader)
		return 0;
	level = leader->process.level;
	throttle_charge(&leader->process, now, process_cost(control), process_burst(control),
			MAX_LEVEL);
	/* The excess has been answered. Halving the quotas as well would overshoot. */
	if (leader->process.level > level)
		control->machine.paid_until =
			at_most(control->machine.paid_until, now + MACHINE_BURST / 4);
	throttle_charge(&control->machine, now, control->wait_cost, MACHINE_BURST,
			QUOTA_LEVELS + MAX_LEVEL);
	control->highest_level =
		at_least(control->highest_level, level_in_force(control, leader->process.level));
	return 0;
}

/* Splits the time since `since` into its blocked and its runnable part. */
static __always_inline void measure_wait(const struct thread_state *thread, __u64 since,
					 __u64 until, struct wait *wait)
{
	__u64 woken = thread->runnable_since ?: until;

	*wait = (struct wait){ .since = since,
			       .woken = at_most(at_least(woken, since), until),
			       .until = until,
			       .began = thread->wait_began,
			       .throttled = thread->throttled,
			       .polling = thread->busy.event_loop && thread->busy.resting,
			       .sleep_state = thread->sleep_state };
}

/* With `in_full`, the blocked part is charged however short it is. */
static __always_inline void weigh_wait(const struct control *control, struct thread_state *thread,
				       struct wait *wait, bool in_full)
{
	__u64 threshold = threshold_of(control, thread);
	__u64 blocked = wait->woken - wait->since;

	wait->blocked = in_full ? blocked : carry_add(&thread->blocked, blocked, threshold);
	wait->queued = carry_add(&thread->queued, wait->until - wait->woken, threshold);
	wait->threshold = in_full && wait->woken == wait->until ? 0 : threshold;
	if (thread->runs.owed > 0) {
		thread->runs.owed--;
		wait->unsampled = control->period;
	}
}

/* What a wait that a sweep has split weighs as a whole. Its random point comes from its start, so
 * that the answer is the same each time it is asked. */
static __always_inline __u64 weigh_whole(__u64 began, __u64 woken, __u64 threshold)
{
	if (woken - began >= threshold)
		return woken - began;
	return mix(0, began) % threshold < woken - began ? threshold : 0;
}

/* Foretells, as a blocked thread is woken, whether its wait will weigh anything as a whole. */
static __always_inline bool will_be_sampled(const struct control *control,
					    const struct thread_state *thread, __u64 now)
{
	__u64 threshold = threshold_of(control, thread);
	__u64 length = now - thread->wait_began;

	if (thread->off_since != thread->wait_began)
		return weigh_whole(thread->wait_began, now, threshold);
	return length >= threshold || length > thread->blocked.to_point;
}

static __always_inline __u64 capture_weight(__u64 length, __u64 period)
{
	if (length >= period)
		return length;
	return random_below(period) < length ? period : 0;
}

/* A capture has a threshold of its own, and a budget past which its waits are counted as lost. */
GLOBAL int weigh_wait_for_capture(struct wait *wait, __u32 budgeted)
{
	struct control *control = get_control();

	if (!control || !wait)
		return 0;
	wait->captured_blocked = capture_weight(wait->woken - wait->since, control->capture_period);
	wait->captured_queued = capture_weight(wait->until - wait->woken, control->capture_period);
	if (!budgeted || !(wait->captured_blocked | wait->captured_queued))
		return 0;
	if (control->capture_paid_until > wait->until + SECOND) {
		__sync_fetch_and_add(&control->capture_lost, 1);
		wait->captured_blocked = wait->captured_queued = 0;
		return 0;
	}
	control->capture_paid_until =
		at_least(control->capture_paid_until, wait->until) + control->capture_wait_cost;
	return 0;
}

static __always_inline bool needs_stack(const struct wait *wait)
{
	return wait->blocked | wait->queued | wait->captured_blocked | wait->captured_queued |
	       wait->unsampled | wait->whole | wait->released;
}

/* A stack that a sweep took serves for the rest of that wait. */
static __always_inline void recall_stacks(struct sample *sample, const struct thread_state *thread)
{
	sample->key.user_stack = thread->user_stack;
	sample->key.kernel_stack = thread->kernel_stack;
	sample->key.labels = thread->labels;
	sample->key.peer = thread->peer;
}

/* Charges the sample's wait, whose blocked part has this hint. */
GLOBAL int charge_wait(struct sample *sample, __u32 hint)
{
	const struct wait *wait;

	if (!sample)
		return 0;
	wait = &sample->wait;
	sample->since = sample->until = wait->since;
	if (wait->unsampled)
		count_sample(sample, HINT_UNSAMPLED, wait->unsampled);
	sample->until = wait->woken;
	if (wait->blocked)
		count_sample(sample, hint, wait->blocked);
	sample->since = wait->woken;
	sample->until = wait->until;
	if (wait->queued)
		count_sample(sample, HINT_RUNQUEUE, wait->queued);
	if (wait->captured_blocked)
		send_event(sample, hint, wait->since, wait->captured_blocked, 0);
	if (wait->captured_queued)
		send_event(sample, HINT_RUNQUEUE, wait->woken, wait->captured_queued, 0);
	return 0;
}

static __always_inline bool in_iowait(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
}

static __always_inline bool in_system_call(struct task_struct *task)
{
	return entry_at_call_number(bpf_task_pt_regs(task)) >= 0;
}

/* Otherwise it lost the CPU on the way back from an interrupt to its own code. Its kernel frames
 * then tell nothing, and would be a third of the cost of its stack. */
static __always_inline bool waited_in_kernel(struct task_struct *task,
					     const struct thread_state *thread)
{
	return thread->sleep_state || thread->preempted ||
	       task->flags & (PF_KTHREAD | PF_IO_WORKER) || in_system_call(task);
}
