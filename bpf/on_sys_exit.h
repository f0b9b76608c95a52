/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* HOOK_SYS_EXIT, for kernels with no hook at which a woken thread is current.
 *
 * At a switch, the incoming task's kernel stack can be read but not its memory. So a wait within a
 * system call is charged when the call returns, or blocks again. Any other wait gets the user stack
 * that the thread had at a recent switch of that kind. */
#pragma once

#include "bpf/on_switch.h"

static __always_inline void defer_wait(struct control *control, struct sample *sample,
				       struct task_struct *task)
{
	struct thread_state *thread = find_thread(task);
	struct deferral *deferral;

	if (!thread || !end_wait(control, task, thread, &sample->wait) ||
	    !begin_sample(control, sample, task, false))
		return;
	if (thread->remembered) {
		recall_stacks(sample, thread);
		close_wait(sample, task, thread->hint);
		return;
	}
	if (waited_in_kernel(task, thread))
		take_sleeping_kernel_stack(sample, task);
	deferral = bpf_task_storage_get(&deferrals, task, NULL, 0);
	if (deferral && deferral->in_syscall && !sample->loss) {
		deferral->wait = sample->wait;
		deferral->kernel_stack = sample->key.kernel_stack;
		deferral->owed = true;
		return;
	}
	/* The collector keeps a stack for one bucket after the one that sent it. */
	if (deferral && deferral->walked_epoch + 1 >= control->epoch)
		sample->key.user_stack = deferral->user_stack;
	close_wait(sample, task, explain_wait(task, sample, false));
}

/* Takes the current task's user stack, and charges the wait that was waiting for it, if any. */
static __always_inline void settle(const struct control *control, struct scratch *scratch,
				   struct task_struct *task, struct deferral *deferral,
				   __u32 max_words)
{
	struct sample *sample = &scratch->sample;
	bool owed = __sync_lock_test_and_set(&deferral->owed, 0);

	if (!begin_sample(control, sample, task, false))
		return;
	take_user_stack(scratch, task, max_words);
	if (!owed)
		return;
	sample->wait = deferral->wait;
	sample->key.kernel_stack = deferral->kernel_stack;
	close_wait(sample, task, explain_wait(task, sample, false));
}

/* Whether the stack for a thread's waits outside system calls is due to be taken again. */
static __always_inline bool wants_fresh_stack(const struct control *control,
					      struct task_struct *task, struct thread_state *thread,
					      const struct deferral *deferral)
{
	__u64 now = thread->off_since;

	if (deferral->walked_epoch == control->epoch &&
	    now - deferral->walked_at < threshold_of(control, thread))
		return false;
	if (!in_scope(control, task, thread->descendant))
		return false;
	spend_budget(find_thread(task->group_leader), now);
	return true;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch_deferring, bool preempted, struct task_struct *prev,
	     struct task_struct *next, __u32 state)
{
	struct thread_state *thread = begin_wait(prev, next, preempted, state);
	struct scratch *scratch = get_scratch(CONTEXT_SWITCH);
	struct control *control = get_control();
	struct deferral *deferral;
	bool refresh;

	if (!scratch || !control)
		return 0;
	defer_wait(control, &scratch->sample, next);

	deferral = bpf_task_storage_get(&deferrals, prev, NULL, 0);
	if (!deferral || prev->flags & (PF_KTHREAD | PF_IO_WORKER)) {
		if (deferral)
			deferral->in_syscall = false;
		return 0;
	}
	/* A preempted task may be past the point at which its call's return is traced. */
	deferral->in_syscall = thread && !thread->runnable_since && in_system_call(prev);
	refresh = thread && !deferral->in_syscall &&
		  wants_fresh_stack(control, prev, thread, deferral);
	if (!refresh && !deferral->owed)
		return 0;
	settle(control, scratch, prev, deferral, LOCKED_STACK_WORDS);
	if (!deferral->in_syscall && !scratch->sample.loss) {
		deferral->user_stack = scratch->sample.key.user_stack;
		deferral->walked_at = bpf_ktime_get_ns();
		deferral->walked_epoch = control->epoch;
	}
	return 0;
}

SEC("tp_btf/sys_exit")
int on_sys_exit(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct deferral *deferral = bpf_task_storage_get(&deferrals, task, NULL, 0);
	const struct control *control;
	struct scratch *scratch;

	if (!deferral || !deferral->owed)
		return 0;
	scratch = get_scratch(CONTEXT_RESUME);
	control = get_control();
	if (scratch && control)
		settle(control, scratch, task, deferral, USER_STACK_WORDS);
	return 0;
}
