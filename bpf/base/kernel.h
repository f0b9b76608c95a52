/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What every BPF source includes first: the helpers, and the kernel's types in place of vmlinux.h.
 * Only the fields that are used appear. The loader finds their real offsets by name (CO-RE). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "arch/kernel.h"

#define PF_KTHREAD 0x00200000

#define TASK_INTERRUPTIBLE     0x1
#define TASK_UNINTERRUPTIBLE   0x02
#define TASK_STOPPED_OR_TRACED 0x0c
#define TASK_DEAD	       0x80
#define TASK_NOLOAD	       0x400

#define FILE_TYPE_MASK	  0170000
#define FILE_TYPE_PIPE	  0010000
#define FILE_TYPE_BLOCK	  0060000
#define FILE_TYPE_REGULAR 0100000
#define FILE_TYPE_SOCKET  0140000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
};

/* Where the time of the last write is kept: up to 6.6, up to 6.10, and since. */
struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode___old {
	struct timespec64 i_mtime;
};

struct inode___hidden {
	struct timespec64 __i_mtime;
};

struct inode___split {
	long long i_mtime_sec;
	__u32 i_mtime_nsec;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_mode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct sock_common {
	unsigned short skc_family;
	unsigned char skc_state;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol;
	__u32 sk_max_ack_backlog;
	struct pid *sk_peer_pid;
};

struct socket {
	struct sock *sk;
};

struct mm_struct {
	struct file *exe_file;
	unsigned long end_code;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self; /* first, so that a pointer to it is one to the cgroup */
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct signal_struct {
	int nr_threads;
};

struct rq {
	__u64 clock, clock_task;  /* the second leaves out what is billed to no task */
	__u64 prev_irq_time;	  /* with CONFIG_IRQ_TIME_ACCOUNTING */
	__u64 prev_steal_time_rq; /* with CONFIG_PARAVIRT_TIME_ACCOUNTING */
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count; /* with CONFIG_CFS_BANDWIDTH */
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq; /* with CONFIG_FAIR_GROUP_SCHED */
};

struct task_struct {
	unsigned int __state, flags;
	int on_cpu, exit_state;
	unsigned int in_iowait : 1;
	struct sched_entity se;
	struct mm_struct *mm;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	__u64 start_boottime;
	char comm[16];
	struct files_struct *files;
	struct signal_struct *signal;
	__u64 self_exec_id;
	struct css_set *cgroups;
};

struct bpf_iter_meta {
	struct seq_file *seq;
	__u64 session_id;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
