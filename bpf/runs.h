/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Makes the time of a thread that runs for microseconds at once agree with the kernel's account.
 *
 * No tick can see two parts of such a run, and in a virtual machine they may be half of it. The
 * kernel bills a thread that wakes on an idle CPU from its wake-up, before it has the CPU. And a
 * sleep sets the timer hardware only when no tick is about to come. The first is measured; the
 * second shows as a lack of ticks that chance cannot explain. Both are made up in whole ticks,
 * which take the next wait's stack. Ticks can also favour such a thread, as when one falls due
 * during the switch to it. A surplus that chance cannot explain is taken off its next ticks. */
#pragma once

#include "bpf/maps.h"

#define SHORT_RUN 250000 /* nanoseconds; less than any period */

/* The square of how many standard deviations the count of ticks may be off. */
#define CHANCE_SQUARED 6
/* When the count is off the other way by this many, a thread's skew is taken to be over. */
#define SKEW_ENDED 10

/* The one that a CPU is on. */
struct run {
	__u64 began;
	__u64 ticks;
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

/* Whether this tick pays for one that the task had too many. */
static __always_inline bool repays_tick(struct task_struct *task, const struct run *run)
{
	struct thread_state *thread;

	if (bpf_ktime_get_ns() - run->began >= SHORT_RUN)
		return false;
	thread = find_thread(task);
	if (!thread || thread->runs.owed >= 0)
		return false;
	thread->runs.owed++;
	return true;
}

/* Whether this much more time completes a period. */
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

/* As the task leaves the CPU. */
static __always_inline void account_run(struct short_runs *account, struct task_struct *task,
					const struct run *run, __u64 now)
{
	__u64 billed = task->se.sum_exec_runtime - account->runtime;
	const struct control *control = get_control();
	__u64 length = now - run->began;

	account->runtime += billed;
	account->head_start = 0;
	if (billed >= SHORT_RUN || length >= SHORT_RUN || !control)
		return;
	account->head_start = billed - length;
	account->owed += fills_period(&account->head_starts, account->head_start, control->period);
	account->lacking -= run->ticks;
	if (fills_period(&account->lengths, length, control->period))
		expect_tick(account);
}
