/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The sweep: a pass over all threads, at each bucket's end, that charges those still off the CPU.
 * It also finds the threads that were there before the daemon. It sleeps to read their memory.
 *
 * That read can block for ever. The collector then starts another sweep, which passes over the
 * memory of that process, and the stuck one does no more than finish with its thread. */
#pragma once

#include "bpf/sockets/wait_peer.h"
#include "bpf/waits.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SWEEP_SLOTS);
	__type(key, __u32);
	__type(value, struct scratch);
} sweep_scratch SEC(".maps");

/* So many stuck sweeps, and none of that user's processes is read. */
#define SLOTS_FOR_A_USER 3

/* The first that is free. The last never reads memory, and so is always free. */
GLOBAL __u32 free_sweep_slot(void)
{
	const struct control *control = get_control();

	for (__u32 slot = 0; control && slot < SWEEP_SLOTS - 1; slot++)
		if (!control->sweep_readers[slot].mm)
			return slot;
	return SWEEP_SLOTS - 1;
}

/* Returns whether the task's memory may be read. If so, the slot is taken until it is cleared. */
GLOBAL int take_sweep_slot(__u32 slot, __u64 task, __u32 pid)
{
	struct sweep_reader reader = { (__u64)BPF_CORE_READ((struct task_struct *)task, mm) };
	struct control *control = get_control();
	__u32 same_user = 0;

	if (!control || slot >= SWEEP_SLOTS - 1)
		return 0;
	reader.uid = task_user(task);
	for (__u32 other = 0; other < SWEEP_SLOTS - 1; other++) {
		const struct sweep_reader *stuck = &control->sweep_readers[other];

		if (stuck->mm && (stuck->mm == reader.mm ||
				  (stuck->uid == reader.uid && ++same_user == SLOTS_FOR_A_USER)))
			return 0;
	}
	control->sweep_readers[bounded(slot, SWEEP_SLOTS - 1)] = reader;
	control->sweep_pid = pid;
	return 1;
}

static __always_inline bool on_cpu(struct task_struct *task)
{
	/* An int in some kernels, and a byte in others. */
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline struct thread_state *find_or_adopt(struct control *control,
							  struct task_struct *task)
{
	struct thread_state *thread = find_thread(task);

	if (thread && !control->starting) {
		if (in_scope(control, task, thread->descendant))
			return thread;
		/* It has left its cgroup. Should it come back, its wait starts afresh. */
		thread->remembered = false;
		thread->off_since = 0;
		return NULL;
	}
	thread = adopt(control, task, thread && thread->descendant);
	if (thread && !bpf_task_storage_get(&executables, task, NULL, 0))
		remember_executable(task);
	return thread;
}

/* For a wait that began before the thread was followed. */
static __always_inline void start_clock(const struct control *control, struct task_struct *task,
					struct thread_state *thread)
{
	__u32 state = task->__state;

	thread->sleep_state = state;
	thread->preempted = true; /* or so it may have been */
	thread->runnable_since = state ? 0 : control->sweep_until;
	thread->swept = true;
	thread->wait_began = control->sweep_until;
	__sync_val_compare_and_swap(&thread->off_since, 0, control->sweep_until);
}

static __always_inline void mark_captured(const struct control *control, struct task_struct *task)
{
	__u32 pid = control->capture_period ? visible_pid(control, task) : 0;
	__u32 *mark = pid ? bpf_map_lookup_elem(&captured_pids, &pid) : NULL;

	if (mark)
		*mark = CAPTURE_IN_SCOPE;
}

/* Takes the thread's time up to the sweep's, unless it has woken and so charges that itself. */
static __always_inline bool claim_wait(const struct control *control, struct task_struct *task,
				       struct thread_state *thread, struct wait *wait)
{
	__u64 until = control->sweep_until;
	__u64 since = thread->off_since;

	if (!since || since >= until)
		return false;
	measure_wait(thread, since, until, wait);
	if (__sync_val_compare_and_swap(&thread->off_since, since, until) != since)
		return false;
	weigh_wait(control, thread, wait, thread->swept);
	thread->swept = true;
	if (is_captured(control, task))
		weigh_wait_for_capture(wait, false);
	wait->in_iowait = in_iowait(task);
	return needs_stack(wait);
}

/* So that a thread that stays blocked is walked only once. */
static __always_inline void remember_stacks(const struct control *control, struct scratch *scratch,
					    struct thread_state *thread, __u32 hint)
{
	const struct sample *sample = &scratch->sample;

	if (!stack_end_is_final(scratch->walk.stack.end) || scratch->walk.at.undescribed)
		return;
	thread->user_stack = sample->key.user_stack;
	thread->kernel_stack = sample->key.kernel_stack;
	thread->labels = sample->key.labels;
	thread->peer = sample->key.peer;
	thread->hint = hint;
	thread->remembered = true;
	/* If it woke meanwhile, they are not the stacks of its present wait. A compare-and-swap
	 * that changes nothing orders this check after the store above. */
	if (__sync_val_compare_and_swap(&thread->off_since, 0, 0) != control->sweep_until)
		thread->remembered = false;
}

/* A byte for each thread lets the collector read the sweep in slices. */
static __always_inline int end_thread(struct bpf_iter__task *ctx)
{
	__u32 zero = 0;

	bpf_seq_write(ctx->meta->seq, &zero, 1);
	return 0;
}

SEC("iter.s/task")
int sweep(struct bpf_iter__task *ctx)
{
	struct control *control = get_control();
	struct task_struct *task = ctx->task;
	struct thread_state *thread;
	struct scratch *scratch;
	struct sample *sample;
	struct unwind_control *unwinding = walk_control();
	__u64 session = ctx->meta->session_id;
	__u32 slot = free_sweep_slot();
	bool may_read;
	__u32 hint;

	scratch = bpf_map_lookup_elem(&sweep_scratch, &slot);
	if (!task || !control || !unwinding || !scratch || task->exit_state ||
	    session < unwinding->newest_sweep)
		return 0;
	unwinding->newest_sweep = session;
	sample = &scratch->sample;
	thread = find_or_adopt(control, task);
	if (!thread)
		return 0;
	mark_captured(control, task);
	if (control->listing ? task->pid != task->tgid : control->hook == HOOK_NONE || on_cpu(task))
		return 0;
	if (!control->listing && !thread->off_since)
		start_clock(control, task, thread);
	/* The first sweep charges nothing, but its walks get the unwinding tables loaded. */
	if (control->starting)
		__builtin_memset(&sample->wait, 0, sizeof(sample->wait));
	else if (!claim_wait(control, task, thread, &sample->wait))
		return 0;
	if (!begin_sample(control, sample, task, true)) {
		thread->remembered = false;
		return 0;
	}
	if (control->listing)
		return end_thread(ctx);

	if (thread->remembered) {
		recall_stacks(sample, thread);
		charge_wait(sample, thread->hint);
	} else {
		if (waited_in_kernel(task, thread))
			take_sleeping_kernel_stack(sample, task);
		scratch->walk.task = (__u64)task; /* where the verifier stops seeing a pointer */
		may_read = take_sweep_slot(slot, *(volatile __u64 *)&scratch->walk.task,
					   sample->process.pid);
		scratch->walk.payer = sample->payer;
		scratch->walk.sweep = may_read ? session : 0;
		unwind_sleeping_stack(&scratch->walk, task, sample->process.pid, sample->tid,
				      USER_STACK_WORDS);
		keep_user_stack(sample, &scratch->walk.stack);
		take_own_labels(scratch, task, true);
		hint = may_read ? explain_wait(task, sample, true) : HINT_UNKNOWN;
		charge_wait(sample, hint);
		if (sample->wait.blocked)
			remember_stacks(control, scratch, thread, hint);
		control->sweep_readers[bounded(slot, SWEEP_SLOTS - 1)].mm = 0;
	}
	/* The collector forgets a stack that no bucket uses. */
	if (sample->loss || !sample->wait.blocked)
		thread->remembered = false;
	return end_thread(ctx);
}
