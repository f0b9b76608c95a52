/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds out who held the lock that a thread waited for.
 *
 * A thread that releases a lock wakes the next waiter, and is the current thread while it does so.
 * If that waiter's wait is one of those sampled, the releaser's stack is taken there and then. When
 * the waiter runs again, both stacks go to the collector in one record.
 *
 * A system call cannot tell a lock from a queue of work, so every wait that may be for a lock is
 * reported. daemon/collect/holders.h picks out the real ones, and shares their time out. */
#pragma once

#include "bpf/waits.h"

#define LOCK_SLOTS  4096
#define PAGE_OFFSET 0xfff

struct lock_slot {
	__u64 lock, released;
};

/* When each lock was last released. A collision only makes that unknown. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, LOCK_SLOTS);
	__type(key, __u32);
	__type(value, struct lock_slot);
} lock_slots SEC(".maps");

enum lock_family { LOCK_NONE, LOCK_FUTEX, LOCK_FILE, LOCK_SEMAPHORE, LOCK_SIGNAL };

static __always_inline struct system_call call_of(struct task_struct *task)
{
	return entry_system_call((const struct entry_registers *)bpf_task_pt_regs(task));
}

/* PostgreSQL's processes wait for a lock in epoll, and hand it over with a signal. */
static __always_inline enum lock_family family_awaited_by(__s64 call)
{
	switch (call) {
	case __NR_futex:
		return LOCK_FUTEX;
	case __NR_flock:
	case __NR_fcntl:
		return LOCK_FILE;
	case __NR_semop:
	case __NR_semtimedop:
		return LOCK_SEMAPHORE;
	case __NR_epoll_pwait:
		return LOCK_SIGNAL;
	default:
		return LOCK_NONE;
	}
}

static __always_inline enum lock_family family_released_by(__s64 call)
{
	switch (call) {
	case __NR_close:
	case __NR_exit_group:
		return LOCK_FILE;
	case __NR_kill:
		return LOCK_SIGNAL;
	case __NR_epoll_pwait:
		return LOCK_NONE;
	default:
		return family_awaited_by(call);
	}
}

/* A number for what the task's system call waits on, or 0 if that cannot be a lock. */
static __always_inline __u64 awaited_lock(struct task_struct *task)
{
	struct system_call call = call_of(task);
	struct file *file;

	switch (family_awaited_by(call.number)) {
	case LOCK_FUTEX:
		/* A condition variable or a read-write lock has two futexes, side by side. */
		return mix(call.arguments[1] & FUTEX_PRIVATE_FLAG ? mix(LOCK_FUTEX, task->tgid) : 0,
			   call.arguments[0] & ~7ULL);
	case LOCK_FILE:
		file = descriptor_file((__u64)task, call.arguments[0]);
		return mix(LOCK_FILE, (__u64)BPF_CORE_READ(file, f_inode));
	case LOCK_SEMAPHORE:
		return mix(mix(0, LOCK_SEMAPHORE), (__u32)call.arguments[0]);
	case LOCK_SIGNAL:
		return mix(mix(0, LOCK_SIGNAL), task->pid);
	default:
		return 0;
	}
}

/* Whether `waker` is releasing what `task` waits for. When a timer wakes the task, the waker is
 * whichever thread the interrupt happened to land on. */
static __always_inline bool is_release(struct task_struct *waker, struct task_struct *task)
{
	struct system_call made = call_of(waker), awaited;
	enum lock_family family = family_released_by(made.number);

	if (family == LOCK_NONE)
		return false;
	awaited = call_of(task);
	if (family != family_awaited_by(awaited.number))
		return false;
	if (family != LOCK_FUTEX)
		return true;
	if (awaited.arguments[1] & FUTEX_PRIVATE_FLAG && waker->tgid != task->tgid)
		return false;
	switch (made.arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return false;
	default: /* Two processes may map one futex at different addresses. */
		return !((made.arguments[0] ^ awaited.arguments[0]) & PAGE_OFFSET);
	}
}

/* Leaves the key empty for a thread that is not profiled. The budget is not charged, since there is
 * at most one of these for each sampled wait. */
static __always_inline void take_holder(struct control *control, struct task_struct *holder,
					const struct thread_state *state, struct release *release)
{
	struct scratch *scratch = get_scratch(CONTEXT_SWITCH);

	release->holder.process = 0;
	if (!state || !scratch || !in_scope(control, holder, state->descendant) ||
	    !begin_sample(control, &scratch->sample, holder, false))
		return;
	take_user_stack(scratch, holder, LOCKED_STACK_WORDS);
	__sync_fetch_and_add(&control->sets[control->active_set & 1].waits.busy,
			     bpf_ktime_get_ns() - scratch->sample.began);
	release->holder = scratch->sample.key;
	release->holder_tid = holder->pid;
}

/* Call when the current thread wakes `task`, which is blocked, at `now`. */
static __always_inline void note_release(struct task_struct *task, struct thread_state *thread,
					 __u64 now)
{
	struct task_struct *holder = bpf_get_current_task_btf();
	struct release *release = &thread->release;
	const struct thread_state *state;
	struct control *control;
	struct lock_slot *slot;
	__u64 lock;
	__u32 index;

	if (!is_release(holder, task))
		return;
	lock = awaited_lock(task);
	index = lock % LOCK_SLOTS;
	slot = bpf_map_lookup_elem(&lock_slots, &index);
	control = get_control();
	if (!slot || !control)
		return;
	release->waiter_woken = release->time;
	release->time = now;
	release->lock_released = slot->lock == lock ? slot->released : 0;
	*slot = (struct lock_slot){ lock, now };

	/* A waiter that gave up and tried again has time that only this release can explain. */
	if (!thread->timed_out && !will_be_sampled(control, thread, now))
		return;
	if (!in_scope(control, task, thread->descendant))
		return;
	state = find_thread(holder);
	release->holder_woken = state ? state->release.time : 0;
	take_holder(control, holder, state, release);
	thread->released = true;
}

/* Call once the sample has the stacks of a wait that has ended, while the task is still in the call
 * that it waited in. */
static __always_inline void report_lock_wait(struct sample *sample, struct task_struct *task,
					     struct thread_state *thread, __u32 hint)
{
	const struct wait *wait = &sample->wait;
	struct lock_wait_record *record;
	struct control *control;
	__u64 lock;

	if (!thread || !(wait->whole | wait->released))
		return;
	lock = awaited_lock(task);
	control = get_control();
	if (!lock || !control)
		return;
	thread->timed_out = !wait->released;
	record = take_ring_share(sample->payer, sizeof(*record)) ?
			 bpf_ringbuf_reserve(&records, sizeof(*record), 0) :
			 NULL;
	if (!record) {
		struct tally *tally = &control->sets[control->active_set & 1].waits;

		__sync_fetch_and_add(&tally->taken, 1);
		__sync_fetch_and_add(&tally->lost[LOSS_RING_FULL], 1);
		return;
	}
	record->type = RING_LOCK_WAIT;
	record->tid = task->pid;
	record->payer = sample->payer;
	record->lock = lock;
	record->began = wait->began;
	record->woken = wait->released ? thread->release.time : wait->woken;
	record->weight = wait->whole;
	record->threshold = threshold_of(control, thread);
	record->waiter = sample->key;
	record->waiter.hint = hint;
	record->release = thread->release;
	if (!wait->released)
		record->release.time = 0;
	bpf_ringbuf_submit(record, lazy_wakeup(&records));
}
