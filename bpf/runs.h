/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Makes CPU time in a profile agree with what the kernel bills each thread, as `top` shows it.
 *
 * A run is the time from when a thread gets a CPU until it gives it up. Ticks measure a long run
 * well, but for the time that a hypervisor steals, which steal.h deals with. A thread that runs for
 * only microseconds at a time can be measured badly, in three ways:
 *
 * 1. When it wakes on an idle CPU, the kernel bills it from the wake-up, before it has the CPU. No
 *    tick can land in this head start, which in a virtual machine may be half of the bill.
 * 2. Going to sleep sets the timer hardware, which is slow, but only if no tick is about to come.
 *    So that part of a run never gets a tick either.
 * 3. A tick that falls due during the switch to the thread is delivered once the thread runs, so it
 *    can also get too many.
 *
 * The head start is measured. The other two show as a difference between the ticks that the thread
 * got and those that its runs should have had, and are corrected once that is too large to be
 * chance. A missing tick is made up at the thread's next wait, with that wait's stack. An extra
 * tick is paid back by skipping one of its later ticks. */
#pragma once

#include "bpf/maps.h"
#include "bpf/steal.h"

#define SHORT_RUN 250000 /* nanoseconds; less than any period */

/* A count of N ticks varies by about the square root of N. A difference of up to the square root
 * of 6 N, or 2.4 standard deviations, is put down to chance. */
#define CHANCE_SQUARED 6
/* Correcting stops when the count has swung this many ticks the other way. */
#define SKEW_ENDED 10

/* The run that a CPU is now on. */
struct run {
	__u64 began;
	__u64 runtime; /* all that the thread had been billed by then */
	__u64 ticks;
	struct steal_account steal;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct run);
} runs SEC(".maps");

static __always_inline struct run *get_run(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&runs, &zero);
}

/* All the time that was stolen from the task's CPU and billed to nobody. It stays 0 on bare metal,
 * and on a kernel that bills stolen time like any other. */
static __always_inline __u64 stolen_total(struct task_struct *task)
{
	struct rq *queue = NULL;
	__u64 unbilled;

	if (!bpf_core_field_exists(task->se.cfs_rq) ||
	    !bpf_core_field_exists(queue->prev_steal_time_rq))
		return 0;
	queue = task->se.cfs_rq->rq;
	unbilled = queue->clock - queue->clock_task;
	/* Some kernels leave interrupts unbilled too. Their ticks stay, since they show real work.
	 */
	if (bpf_core_field_exists(queue->prev_irq_time))
		unbilled -= queue->prev_irq_time;
	return unbilled;
}

/* Call when the thread's short runs add up to one more period, and so should have had a tick. */
static __always_inline void expect_tick(struct short_runs *account)
{
	__s64 lacking = ++account->lacking;

	account->expected++;
	if (lacking * lacking > CHANCE_SQUARED * (__s64)account->expected)
		account->skew = lacking > 0 ? 1 : -1;
	else if (lacking * account->skew < -SKEW_ENDED)
		account->skew = 0;
	if (lacking * account->skew > 0) {
		account->lacking -= account->skew;
		account->owed += account->skew;
	}
}

/* Whether this tick pays for one that the task's short runs had too many. */
static __always_inline bool repays_tick(struct task_struct *task, const struct run *run, __u64 now)
{
	struct thread_state *thread;

	if (now - run->began >= SHORT_RUN)
		return false;
	thread = find_thread(task);
	if (!thread || thread->runs.owed >= 0)
		return false;
	thread->runs.owed++;
	return true;
}

/* Call at each of the always-on ticks. Returns whether to take no sample. */
static __always_inline bool skips_tick(const struct control *control, struct task_struct *task)
{
	__u64 stolen = stolen_total(task);
	__u64 now = bpf_ktime_get_ns();
	struct run *run = get_run();

	if (!run)
		return false;
	run->ticks++;
	if (stolen && !run->steal.covered_to) /* no switch has been seen */
		steal_leave_idle(&run->steal, now, stolen);
	return (stolen && steal_skips_tick(&run->steal, now, stolen, control->period)) ||
	       repays_tick(task, run, now);
}

/* Adds to a sum of times. If that reaches a period, takes the period off it and returns true. */
static __always_inline bool fills_period(__u32 *time, __s64 more, __u64 period)
{
	if (more < 0 && *time < -more)
		more = 0;
	*time += more;
	if (*time < period)
		return false;
	*time -= period;
	return true;
}

static __always_inline void account_short_run(struct short_runs *account, const struct run *run,
					      __u64 length, __u64 billed, __u64 period)
{
	account->head_start = billed - length;
	account->owed += fills_period(&account->head_starts, account->head_start, period);
	account->lacking -= run->ticks;
	if (fills_period(&account->lengths, length, period))
		expect_tick(account);
}

/* Ends the run of `prev`, whose state is `thread` if it is in scope, and begins that of `next`. */
static __always_inline void switch_runs(struct task_struct *prev, struct thread_state *thread,
					struct task_struct *next, __u64 now)
{
	const struct control *control = get_control();
	__u64 stolen = stolen_total(prev);
	struct run *run = get_run();

	if (!control || !run)
		return;

	__u64 billed = prev->se.sum_exec_runtime - run->runtime;
	__u64 length = now - run->began;
	bool is_short = billed < SHORT_RUN && length < SHORT_RUN;

	if (thread)
		thread->runs.head_start = 0;
	if (thread && is_short)
		account_short_run(&thread->runs, run, length, billed, control->period);
	/* The idle task has pid 0. A short run's head start already allows for what was stolen. */
	if (!prev->pid || !run->began || !stolen) {
		steal_leave_idle(&run->steal, now, stolen);
	} else {
		steal_end_run(&run->steal, stolen, is_short ? 0 : length - billed);
		if (!next->pid)
			steal_enter_idle(&run->steal, now, control->period);
	}
	run->began = now;
	run->runtime = next->se.sum_exec_runtime;
	run->ticks = 0;
}
