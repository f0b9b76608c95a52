/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs that time each wait, and take its stack once the thread is current again. */
#pragma once

#include "bpf/holders.h"
#include "bpf/runs.h"
#include "bpf/sockets/wait_peer.h"
#include "bpf/stretches.h"

/* A wake-up can begin this long before the switch that it undoes, as it waits for that to end. */
#define EARLY_WAKING 100000

/* The program itself and its caller, which are slow to name and are trimmed anyway. */
#define TRACING_FRAMES 2

#define SPARE_STACKS 20 /* a second, for the whole machine */

static __always_inline struct thread_state *begin_wait(struct task_struct *task,
						       struct task_struct *next, bool preempted,
						       __u32 state)
{
	struct thread_state *thread = find_thread(task);
	__u64 now = bpf_ktime_get_ns();

	switch_runs(task, thread, next, now);
	if (!thread || state & TASK_DEAD)
		return NULL;
	/* `state` is stale if a signal kept the task from blocking. */
	thread->runnable_since = preempted || !task->__state ? now : 0;
	thread->throttled = thread->runnable_since && is_throttled(task);
	if (!thread->runnable_since && state & TASK_INTERRUPTIBLE)
		end_stretch(task, &thread->busy, now);
	thread->sleep_state = state;
	thread->preempted = preempted;
	thread->swept = thread->remembered = thread->released = false;
	thread->wait_began = now;
	/* A sweep trusts the rest once it sees this. */
	store_after_the_rest(&thread->off_since, now);
	return thread;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next,
	     __u32 state)
{
	begin_wait(prev, next, preempted, state);
	return 0;
}

/* The scheduler's own run_delay would spare this hook, but from 6.12 on it counts the whole sleep
 * of a task that was migrated while its dequeue was delayed. The waker is the current thread here,
 * which it need not be at sched_wakeup. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread_state *thread = find_thread(task);
	__u64 now;

	if (!thread)
		return 0;
	thread->last_waking = now = bpf_ktime_get_ns();
	if (!thread->off_since || thread->runnable_since)
		return 0;
	thread->runnable_since = now;
	thread->throttled = is_throttled(task);
	note_release(task, thread, now);
	return 0;
}

/* A long wait that cannot be interrupted, as for a disk, is surely a stall. So it gets a stack even
 * where its process's threshold is higher, from a small budget of its own. */
static __always_inline bool spare_stack(struct control *control, const struct thread_state *thread,
					const struct wait *wait)
{
	__u64 blocked = wait->woken - wait->since;

	if (blocked < SHORTEST_STRETCH || blocked >= threshold_of(control, thread) ||
	    (wait->sleep_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) != TASK_UNINTERRUPTIBLE ||
	    control->stalls_paid_until > wait->until + SECOND)
		return false;
	control->stalls_paid_until =
		at_least(control->stalls_paid_until, wait->until) + SECOND / SPARE_STACKS;
	return true;
}

/* Ends the wait of a task that is about to run. Returns whether any of it is to be charged. */
static __always_inline bool end_wait(struct control *control, struct task_struct *task,
				     struct thread_state *thread, struct wait *wait)
{
	/* Atomically, since a sweep may be claiming the same time. */
	__u64 since = __sync_lock_test_and_set(&thread->off_since, 0);
	const struct run *run = get_run();
	struct thread_state *leader;
	__u64 now;

	if (!since || !run)
		return false;
	/* This run's head start is not known yet, so the last one's comes off instead. */
	now = at_least(run->began - thread->runs.head_start, since);
	leader = task->pid == task->tgid ? thread : find_thread(task->group_leader) ?: thread;
	if (control->machine.level)
		throttle_relax(&control->machine, now, MACHINE_BURST);
	if (leader->process.level)
		throttle_relax(&leader->process, now, process_burst(control));
	thread->level = leader->process.level;

	if (!thread->runnable_since && thread->last_waking + EARLY_WAKING > thread->wait_began)
		thread->runnable_since = thread->wait_began;
	measure_wait(thread, since, now, wait);
	begin_stretch(&thread->busy, now);
	weigh_wait(control, thread, wait, thread->remembered || spare_stack(control, thread, wait));
	wait->ended = true;
	wait->released = thread->released;
	wait->whole = since == wait->began ?
			      wait->blocked :
			      weigh_whole(wait->began,
					  at_least(thread->runnable_since ?: now, wait->began),
					  threshold_of(control, thread));
	if (is_captured(control, task))
		weigh_wait_for_capture(wait, true);
	if (!needs_stack(wait) || !in_scope(control, task, thread->descendant))
		return false;
	if ((wait->blocked | wait->queued) && !thread->remembered)
		spend_budget(leader, now);
	wait->in_iowait = in_iowait(task);
	return true;
}

/* Charges a wait that has ended, once the sample has its stacks. */
static __always_inline int close_wait(struct sample *sample, struct task_struct *task, __u32 hint)
{
	report_lock_wait(sample, task, find_thread(task), hint);
	return charge_wait(sample, hint);
}

/* The current task has just been given the CPU. */
static __always_inline int resume(void *ctx, __u32 max_words)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = find_thread(task);
	struct scratch *scratch;
	struct control *control;
	struct sample *sample;

	if (!thread || !thread->off_since)
		return 0;
	scratch = get_scratch(CONTEXT_RESUME);
	control = get_control();
	if (!scratch || !control)
		return 0;
	sample = &scratch->sample;
	if (!end_wait(control, task, thread, &sample->wait) ||
	    !begin_sample(control, sample, task, false))
		return 0;
	if (thread->remembered) {
		recall_stacks(sample, thread);
		return close_wait(sample, task, thread->hint);
	}
	if (waited_in_kernel(task, thread)) {
		long size = bpf_get_stack(ctx, sample->kernel_words, sizeof(sample->kernel_words),
					  TRACING_FRAMES);

		keep_kernel_stack(sample, size, true);
	}
	take_user_stack(scratch, task, max_words);
	close_wait(sample, task, explain_wait(task, sample, false));
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_sched_exit(void *ctx)
{
	resume(ctx, USER_STACK_WORDS);
	return 0;
}

SEC("fentry/__perf_event_task_sched_in")
int on_perf_sched_in(void *ctx)
{
	resume(ctx, LOCKED_STACK_WORDS);
	return 0;
}
