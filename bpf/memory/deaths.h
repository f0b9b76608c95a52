/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs that see a process crash, or be killed for want of memory.
 *
 * A stack can be read only while its thread is current and still has its memory. There are two such
 * moments. A thread that a signal ends is first told of that signal. And a thread that calls exit()
 * first wakes the process's other threads, so that they can end too. That is how Go ends after a
 * panic. The tracepoint for exits itself comes too late in most kernels. */
#pragma once

#include "bpf/memory/use.h"
#include "bpf/waits.h"

#define SIGNAL_QUIT 3
#define SIGNAL_KILL 9
#define LAST_SIGNAL 64
/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS. */
#define CRASH_SIGNALS (1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11 | 1U << 31)

#define SEND_SIG_PRIV	  1 /* in place of a siginfo: the kernel is the sender */
#define SI_KERNEL	  0x80
#define SI_USER		  0
#define SI_QUEUE	  (-1)
#define SI_TKILL	  (-6)
#define SIGNAL_GROUP_EXIT 0x04
#define SIGNAL_UNKILLABLE 0x40
#define PF_EXITING	  0x04

/* Values of a leader's `last_thread`, beside a thread's id. */
#define ANY_RUNNING_THREAD 0xffffffff
#define NO_FURTHER_THREAD  0xfffffffe

/* The start of a siginfo_t, which is the same in every kernel. */
struct signal_information {
	int number, error, code;
	__u64 address;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___death {
	int group_exit_code;
	unsigned int flags;
};

struct k_sigaction {
	struct {
		void *sa_handler;
	} sa;
};

struct task_struct___death {
	struct signal_struct___death *signal;
};

#pragma clang attribute pop

static __always_inline struct signal_struct___death *signals_of(struct task_struct *task)
{
	return ((struct task_struct___death *)task)->signal;
}

/* A raw tracepoint takes no program that reads more arguments than it has, unless like this. */
static __always_inline void *later_argument(const __u64 *arguments, int index)
{
	void *argument = NULL;

	bpf_probe_read_kernel(&argument, sizeof(argument), arguments + index);
	return argument;
}

/* The caller submits it. NULL if there is no room, which is counted. */
static __always_inline struct death_record *reserve_death(struct control *control, __u32 payer,
							  enum death_news news)
{
	struct death_record *record = take_ring_share(payer, sizeof(*record)) ?
					      bpf_ringbuf_reserve(&records, sizeof(*record), 0) :
					      NULL;

	if (!record) {
		__sync_fetch_and_add(&control->deaths_lost, 1);
		return NULL;
	}
	__builtin_memset(record, 0, sizeof(*record));
	record->type = RING_DEATH;
	record->news = news;
	record->payer = payer;
	record->time = bpf_ktime_get_ns();
	return record;
}

static __always_inline void describe_death(struct death_record *record, const struct sample *sample,
					   struct task_struct *task)
{
	record->pid = sample->process.pid;
	record->tid = sample->tid;
	record->key = sample->key;
	read_memory_use(task, &record->memory);
}

static __always_inline bool is_crash_signal(__u64 signal)
{
	return signal <= 31 && CRASH_SIGNALS >> signal & 1;
}

/* A container's first process ignores a signal that it has no handler for. */
static __always_inline bool is_crash(struct task_struct *task, __u64 signal, const __u64 *arguments)
{
	struct k_sigaction *action;

	if (!is_crash_signal(signal))
		return false;
	action = later_argument(arguments, 2);
	return !BPF_CORE_READ(action, sa.sa_handler) &&
	       !(signals_of(task)->flags & SIGNAL_UNKILLABLE);
}

/* The thread whose allocation failed, if that is one of this process's. If not, the first that was
 * running, and in case there is none, the leader. */
static __always_inline bool has_last_stack(struct task_struct *task)
{
	struct thread_state *leader = find_thread(task->group_leader);

	if (!leader || leader->last_thread != ANY_RUNNING_THREAD)
		return leader && leader->last_thread == task->pid;
	if (in_system_call(task))
		return task->pid == task->tgid;
	leader->last_thread = NO_FURTHER_THREAD;
	return true;
}

static __always_inline __u32 failed_exit_status(struct task_struct *task)
{
	if (!(signals_of(task)->flags & SIGNAL_GROUP_EXIT) || task->flags & PF_EXITING ||
	    entry_at_call_number(bpf_task_pt_regs(task)) != __NR_exit_group)
		return 0;
	return signals_of(task)->group_exit_code >> 8 & 0xff;
}

/* One program serves both signal_deliver and sched_waking, since each copy of the unwinder costs
 * time and memory. The first argument is a signal's number in one, and a pointer in the other. */
SEC("raw_tp")
int on_dying(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_information fault = {};
	struct death_record *record;
	struct thread_state *thread;
	struct control *control;
	struct scratch *scratch;
	__u64 number = arguments[0];
	__u32 news;

	if (number > LAST_SIGNAL) {
		number = failed_exit_status(task);
		news = DEATH_BY_EXIT;
	} else if (number == SIGNAL_KILL) {
		number = has_last_stack(task);
		news = DEATH_LAST_STACK;
	} else {
		number = is_crash(task, number, arguments) ? number : 0;
		news = DEATH_BY_SIGNAL;
	}
	if (!number)
		return 0;
	thread = find_thread(task);
	control = get_control();
	scratch = get_scratch(CONTEXT_DEATH);
	if (!thread || thread->dying || !control || !scratch ||
	    !in_scope(control, task, thread->descendant) ||
	    !begin_sample(control, &scratch->sample, task, false))
		return 0;
	thread->dying = scratch->walk.dying = true;
	take_user_stack(scratch, task, USER_STACK_WORDS);
	if (news == DEATH_BY_SIGNAL)
		bpf_probe_read_kernel(&fault, sizeof(fault), later_argument(arguments, 1));
	record = reserve_death(control, scratch->sample.payer, news);
	if (!record)
		return 0;
	describe_death(record, &scratch->sample, task);
	record->number = number;
	record->is_fault = fault.code > 0 && fault.code != SI_KERNEL;
	record->is_call = scratch->walk.at.called_nowhere;
	record->address = fault.address;
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* Whether the signal comes from a call such as kill() in another process. */
static __always_inline bool is_sent(struct task_struct *sender, struct task_struct *task,
				    const void *information)
{
	struct signal_information head;

	if (sender->tgid == task->tgid)
		return false;
	/* With no information, the kernel makes up that of a kill() by the current task. */
	if (!information)
		return true;
	return !bpf_probe_read_kernel(&head, sizeof(head), information) &&
	       (head.code == SI_USER || head.code == SI_QUEUE || head.code == SI_TKILL);
}

static __always_inline void describe_sender(const struct control *control, struct task_struct *task,
					    struct signal_sender *sender)
{
	__u32 gid;

	sender->pid = visible_pid(control, task);
	if (!sender->pid)
		return;
	task_ids((void *)task, &sender->uid, &gid);
	BPF_CORE_READ_STR_INTO(&sender->name, task, group_leader, comm);
}

/* Sees the kernel's own SIGKILLs, and signals from outside that would pass for a crash. SIGQUIT is
 * one of those, since Go ends on it as it does on a fault. The kernel also kills all that is in a
 * PID namespace, as its first process exits. */
SEC("tp_btf/signal_generate")
int BPF_PROG(on_kill, int signal, void *information, struct task_struct *task)
{
	struct task_struct *killer = bpf_get_current_task_btf();
	bool is_doom = signal == SIGNAL_KILL;
	struct death_record *record;
	struct thread_state *leader;
	struct control *control;
	struct scratch *scratch;

	if (is_doom ? (__u64)later_argument((__u64 *)ctx, 1) != SEND_SIG_PRIV ||
			      killer->flags & PF_EXITING :
		      signal != SIGNAL_QUIT &&
			      !(is_crash_signal(signal) &&
				is_sent(killer, task, later_argument((__u64 *)ctx, 1))))
		return 0;
	leader = find_thread(task->group_leader);
	control = get_control();
	scratch = get_scratch(CONTEXT_DEATH);
	if (!leader || leader->last_thread || !control || !scratch ||
	    !in_scope(control, task, leader->descendant) ||
	    !begin_sample(control, &scratch->sample, task, false))
		return 0;
	if (is_doom)
		leader->last_thread = killer->tgid == task->tgid ? killer->pid : ANY_RUNNING_THREAD;
	record = reserve_death(control, scratch->sample.payer,
			       is_doom ? DEATH_DOOMED : DEATH_SIGNALLED);
	if (!record)
		return 0;
	describe_death(record, &scratch->sample, task);
	if (is_doom) {
		record->killer = killer->pid;
	} else {
		record->sender.signal = signal;
		describe_sender(control, killer, &record->sender);
	}
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* The OOM killer comes here straight after it has sent SIGKILL. The arguments differ between
 * kernels, so the collector finds the victim by the thread that did both. */
SEC("raw_tp/mark_victim")
int on_oom_victim(void *ctx)
{
	struct control *control = get_control();
	struct death_record *record =
		control ? reserve_death(control, PAYER_ROOT, DEATH_BY_OOM) : NULL;

	if (!record)
		return 0;
	record->killer = (__u32)bpf_get_current_pid_tgid();
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return 0;
}
