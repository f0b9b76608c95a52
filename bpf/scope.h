/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Which tasks are profiled: those in the daemon's PID namespace that are also in a --cgroup, or
 * descend from a --pid, if there are any. */
#pragma once

#include "bpf/maps.h"

#define MAX_CGROUP_DEPTH  64
#define MAX_PROCESS_DEPTH 1024

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + __builtin_preserve_field_info(pid->numbers, BPF_FIELD_BYTE_OFFSET) +
	       level * bpf_core_type_size(struct upid);
}

/* The task's id in the daemon's PID namespace; 0 if it is outside, or is a CPU's idle task. */
static __always_inline __u32 visible_id(const struct control *control, struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid;

	if (!control->pid_level)
		return BPF_CORE_READ(task, pid);
	if (BPF_CORE_READ(pid, level) < control->pid_level)
		return 0;
	upid = upid_at(pid, control->pid_level);
	return (__u64)BPF_CORE_READ(upid, ns) == control->pid_namespace ? BPF_CORE_READ(upid, nr) :
									  0;
}

static __always_inline __u32 visible_pid(const struct control *control, struct task_struct *task)
{
	return visible_id(control, BPF_CORE_READ(task, group_leader));
}

static __always_inline struct cgroup *cgroup_parent(struct cgroup *cgroup)
{
	return (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
}

struct climb {
	void *at;
	bool found;
};

static long climb_cgroups(__u32 step, struct climb *climb)
{
	struct cgroup *cgroup = climb->at;
	__u64 id = BPF_CORE_READ(cgroup, kn, id);

	climb->found = bpf_map_lookup_elem(&scope_cgroups, &id);
	climb->at = cgroup_parent(cgroup);
	return climb->found || !climb->at;
}

static long climb_parents(__u32 step, struct climb *climb)
{
	const struct control *control = get_control();
	struct task_struct *task = climb->at;
	__u32 pid = control ? visible_pid(control, task) : 0;

	climb->found = bpf_map_lookup_elem(&scope_pids, &pid);
	climb->at = BPF_CORE_READ(task, real_parent);
	return climb->found || !pid;
}

static __noinline bool in_chosen_cgroup(struct task_struct *task)
{
	struct climb climb = { BPF_CORE_READ(task, cgroups, dfl_cgrp) };

	bpf_loop(MAX_CGROUP_DEPTH, climb_cgroups, &climb, 0);
	return climb.found;
}

/* Only while the daemon starts. After that a pid may be reused and an orphan has lost its
 * ancestors, so a task inherits its mark from the one that made it. */
static __noinline bool below_chosen_pid(const struct control *control, struct task_struct *task)
{
	struct climb climb = { BPF_CORE_READ(task, group_leader) };

	if (control->by_pid && control->starting)
		bpf_loop(MAX_PROCESS_DEPTH, climb_parents, &climb, 0);
	return climb.found;
}

static __always_inline bool is_descendant(const struct control *control, struct task_struct *task)
{
	const struct thread_state *thread = control->by_pid ? find_thread(task) : NULL;

	return thread && thread->descendant;
}

static __always_inline bool in_scope(const struct control *control, struct task_struct *task,
				     bool descendant)
{
	if (control->by_cgroup | control->by_pid) {
		if (!descendant && !(control->by_cgroup && in_chosen_cgroup(task)))
			return false;
	}
	return visible_id(control, task);
}

/* Starts to follow a thread, if it is in scope. Not under a run-queue lock. */
static __always_inline struct thread_state *adopt(struct control *control, struct task_struct *task,
						  bool descendant)
{
	struct thread_state *thread;

	descendant = descendant || below_chosen_pid(control, task);
	if (!in_scope(control, task, descendant))
		return NULL;
	if (control->hook == HOOK_SYS_EXIT)
		bpf_task_storage_get(&deferrals, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		__sync_fetch_and_add(&control->untracked_threads, 1);
	else if (descendant)
		thread->descendant = true;
	return thread;
}
