/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Describes a process at the moment of a sample. It may be gone before the collector hears of it,
 * so all that its labels need is read here. */
#pragma once

#include "bpf/scope.h"

#include "bpf/payers.h"

#define MAX_PATH_STEPS 48
#define MAX_FORKS      8 /* from a founder */

struct path_walk {
	struct path_parts *parts;
	void *node;
	struct mount *mount;
};

static __always_inline bool add_part(struct path_parts *parts, const void *name)
{
	__u64 size = parts->size;
	long added;

	if (size > sizeof(parts->text) - PATH_PART_SIZE)
		return false;
	size = bounded(size, sizeof(parts->text) - PATH_PART_SIZE);
	added = bpf_probe_read_kernel_str(parts->text + size, PATH_PART_SIZE, name);
	if (added <= 0)
		return false;
	parts->size = size + added;
	return added < PATH_PART_SIZE;
}

static long step_up_file_path(__u32 step, struct path_walk *walk)
{
	struct dentry *dentry = walk->node;
	struct mount *mount = walk->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->node = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		walk->parts->whole = walk->mount == mount;
		return walk->mount == mount;
	}
	walk->node = BPF_CORE_READ(dentry, d_parent);
	/* A memfd has a name, and is its own parent. */
	return !add_part(walk->parts, BPF_CORE_READ(dentry, d_name.name)) || walk->node == dentry;
}

static long step_up_cgroup_path(__u32 step, struct path_walk *walk)
{
	struct cgroup *cgroup = walk->node;

	walk->node = cgroup_parent(cgroup);
	walk->parts->whole = !walk->node;
	return !walk->node || !add_part(walk->parts, BPF_CORE_READ(cgroup, kn, name));
}

static __always_inline __u64 modification_time(void *inode)
{
	struct inode___hidden *hidden = inode;
	struct inode___split *split = inode;
	struct inode___old *old = inode;

	if (bpf_core_field_exists(split->i_mtime_sec))
		return BPF_CORE_READ(split, i_mtime_sec) * SECOND +
		       BPF_CORE_READ(split, i_mtime_nsec);
	if (bpf_core_field_exists(hidden->__i_mtime))
		return BPF_CORE_READ(hidden, __i_mtime.tv_sec) * SECOND +
		       BPF_CORE_READ(hidden, __i_mtime.tv_nsec);
	return BPF_CORE_READ(old, i_mtime.tv_sec) * SECOND + BPF_CORE_READ(old, i_mtime.tv_nsec);
}

/* Changes when the file is replaced, even in place or by one that reuses its inode. */
static __always_inline __u64 inode_key(struct inode *inode)
{
	__u64 key = mix(0, BPF_CORE_READ(inode, i_sb, s_dev));

	key = mix(mix(key, BPF_CORE_READ(inode, i_ino)), BPF_CORE_READ(inode, i_generation));
	return mix(mix(key, BPF_CORE_READ(inode, i_size)), modification_time(inode));
}

static __noinline void describe_executable(struct task_struct *task, struct executable *executable)
{
	struct file *file = BPF_CORE_READ(task, mm, exe_file);
	struct path_walk walk = { &executable->path };

	executable->exec_id = BPF_CORE_READ(task, self_exec_id);
	executable->key = executable->inode = 0;
	executable->path.size = executable->path.whole = 0;
	if (!file || BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return;
	executable->key = inode_key(BPF_CORE_READ(file, f_inode));
	executable->inode = BPF_CORE_READ(file, f_inode, i_ino);
	walk.node = BPF_CORE_READ(file, f_path.dentry);
	walk.mount = (void *)BPF_CORE_READ(file, f_path.mnt) -
		     __builtin_preserve_field_info(walk.mount->mnt, BPF_FIELD_BYTE_OFFSET);
	bpf_loop(MAX_PATH_STEPS, step_up_file_path, &walk, 0);
}

/* Keeps a group leader's executable, for the samples that it takes while it exits or execs. */
static __always_inline void remember_executable(struct task_struct *task)
{
	struct executable *executable;

	if (task->pid != task->tgid || !task->mm)
		return;
	executable = bpf_task_storage_get(&executables, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (executable)
		describe_executable(task, executable);
}

/* Fills in the id, and the fields that it is made of. */
static __noinline void identify_process(struct task_struct *task, struct sighting_record *process)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	const __u64 *comm = (const __u64 *)process->comm;
	__u64 id = mix(BPF_CORE_READ(task, tgid), BPF_CORE_READ(task, self_exec_id) << 32);

	process->start_time = BPF_CORE_READ(leader, start_boottime);
	process->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	__builtin_memset(process->comm, 0, sizeof(process->comm));
	BPF_CORE_READ_STR_INTO(&process->comm, leader, comm);
	*(volatile __u64 *)&process->id =
		(__u64)task; /* where the verifier stops seeing a pointer */
	process->user = task_user(*(volatile __u64 *)&process->id);
	id = mix(mix(mix(id, process->user), process->start_time), process->cgroup_id);
	process->id = mix(mix(id, comm[0]), comm[1]);
}

/* A fork has its parent's executable, and its count of execs. */
GLOBAL int find_founder(struct sighting_record *process, __u64 task)
{
	struct task_struct *founder = BPF_CORE_READ((struct task_struct *)task, group_leader);
	struct file *program = BPF_CORE_READ((struct task_struct *)task, mm, exe_file);

	if (!process)
		return 0;
	for (int forks = 0; program && forks < MAX_FORKS; forks++) {
		struct task_struct *parent = BPF_CORE_READ(founder, real_parent, group_leader);

		if (BPF_CORE_READ(parent, mm, exe_file) != program ||
		    BPF_CORE_READ(parent, self_exec_id) != BPF_CORE_READ(founder, self_exec_id))
			break;
		founder = parent;
	}
	process->founder =
		mix(BPF_CORE_READ(founder, tgid), BPF_CORE_READ(founder, start_boottime));
	process->founders_user = task_user((__u64)founder);
	return 0;
}

/* Returns whether the user's share of the ring has room for a record, and if so charges for it. */
GLOBAL int take_ring_share(__u32 index, __u64 size)
{
	struct payer *payer = find_payer(index);

	size += BPF_RINGBUF_HDR_SZ;
	if (!payer || size > ring_room(&records, &payer->records))
		return 0;
	ring_charge(&records, &payer->records, size, size);
	return 1;
}

/* Sends an identified process. `kept` is from remember_executable(), or NULL. */
static __noinline bool send_process(struct task_struct *task, struct sighting_record *process,
				    const struct executable *kept)
{
	struct path_walk walk = { &process->cgroup, BPF_CORE_READ(task, cgroups, dfl_cgrp) };
	const struct control *control = get_control();
	__u32 verdict = PROCESS_WANTED;

	if (!take_ring_share(payer_of(process->user), sizeof(*process)))
		return false;
	process->type = RING_PROCESS;
	process->listed = control && control->listing;
	*(volatile __u64 *)&process->founder = (__u64)task;
	find_founder(process, *(volatile __u64 *)&process->founder);
	task_ids((void *)task, &process->uid, &process->gid);
	process->kernel_thread = BPF_CORE_READ(task, flags) & PF_KTHREAD;
	if (kept && kept->exec_id == BPF_CORE_READ(task, self_exec_id))
		bpf_probe_read_kernel(&process->executable, sizeof(*kept), kept);
	else
		describe_executable(task, &process->executable);
	process->cgroup.size = process->cgroup.whole = 0;
	bpf_loop(MAX_PATH_STEPS, step_up_cgroup_path, &walk, 0);

	/* At once, so that /proc can still be read for all but the briefest. */
	if (bpf_ringbuf_output(&records, process, sizeof(*process), BPF_RB_FORCE_WAKEUP))
		return false;
	/* Within exec it has no environment yet, so it is sent again with its next sample. */
	if (!BPF_CORE_READ(task, mm) || BPF_CORE_READ(task, mm, end_code))
		bpf_map_update_elem(&sent_processes, &process->id, &verdict, BPF_NOEXIST);
	return true;
}
