/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs that follow tasks as they are born, exec and change cgroup. */
#pragma once

#include "bpf/process.h"

/* Run once by the collector, as its first act. */
SEC("raw_tp")
int find_pid_namespace(void *ctx)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	struct control *control = get_control();
	struct upid *upid;

	if (!control)
		return 1;
	control->pid_level = BPF_CORE_READ(pid, level);
	upid = upid_at(pid, control->pid_level);
	control->pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	struct control *control = get_control();
	struct thread_state *thread;
	struct deferral *deferral;

	if (!control)
		return 0;
	thread = adopt(control, task, is_descendant(control, bpf_get_current_task_btf()));
	if (!thread)
		return 0;
	thread->off_since = thread->wait_began = thread->runnable_since = bpf_ktime_get_ns();
	deferral = bpf_task_storage_get(&deferrals, task, NULL, 0);
	if (deferral)
		deferral->in_syscall = true;
	remember_executable(task);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	if (find_thread(task))
		remember_executable(task);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_change, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	struct control *control = get_control();

	if (!control || !adopt(control, task, false))
		return 0;
	remember_executable(task);
	/* Only a sweep can reach its other threads, or start the clock of one that is asleep. */
	if (task != bpf_get_current_task_btf() || BPF_CORE_READ(task, signal, nr_threads) > 1)
		notify(RING_NEW_THREADS);
	return 0;
}
