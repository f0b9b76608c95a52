/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The kernel's types, as far as the walk reads them. libbpf finds each member in the running
 * kernel by its name; a suffix after three underscores is ignored, and tells versions apart. */
#pragma once

#include <linux/types.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/kernel.h"

#define TASK_HAS_NO_USER_SIDE (0x00200000 | 0x00000010) /* PF_KTHREAD, PF_IO_WORKER */
#define VMA_EXECUTABLE	      0x04			/* VM_EXEC */
#define MOUNT_NO_SETUID	      0x01			/* MNT_NOSUID */
#define VMA_HUGE_PAGES	      0x00400000		/* VM_HUGETLB */
#define VMA_MAY_SHARE	      0x80			/* VM_MAYSHARE */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct maple_tree___unwind {
	void *ma_root;
};

/* Before the maple tree, which came with Linux 6.1, mappings were in a red-black tree. */
struct rb_node___unwind {
	struct rb_node___unwind *rb_right, *rb_left;
};

struct mm_struct___unwind_red_black {
	struct {
		struct rb_node___unwind *rb_node;
	} mm_rb;
};

struct vm_area_struct___unwind_red_black {
	struct rb_node___unwind vm_rb;
};

struct mm_struct___unwind {
	struct maple_tree___unwind mm_mt;
	int map_count;
	unsigned long total_vm, start_code, end_code, start_data, start_stack;
};

/* Where there are locks for each VMA, this moves on with every change to the mappings. */
struct mm_struct___unwind_counter {
	int mm_lock_seq;
};

struct seqcount___unwind {
	unsigned int sequence;
};

struct mm_struct___unwind_seqcount {
	struct seqcount___unwind mm_lock_seq;
};

typedef struct {
	__u32 val;
} kuid_t___unwind;

typedef struct {
	__u32 val;
} kgid_t___unwind;

struct user_namespace___unwind {
	struct user_namespace___unwind *parent;
	int level;
	kuid_t___unwind owner;
};

struct cred___unwind {
	struct user_namespace___unwind *user_ns;
	kuid_t___unwind uid, fsuid;
	kgid_t___unwind fsgid;
};

struct fdtable___unwind {
	struct file___unwind **fd;
};

struct files_struct___unwind {
	struct fdtable___unwind *fdt;
};

struct task_struct___unwind {
	struct files_struct___unwind *files;
	struct cred___unwind *real_cred;
	unsigned int flags;
	struct mm_struct___unwind *mm;
};

struct super_block___unwind {
	unsigned long s_magic;
	struct user_namespace___unwind *s_user_ns;
	__u32 s_dev;
};

struct inode___unwind {
	struct super_block___unwind *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
	/* Since 6.11. */
	long long i_mtime_sec, i_ctime_sec;
	__u32 i_mtime_nsec, i_ctime_nsec;
};

struct timespec64___unwind {
	long long tv_sec;
	long tv_nsec;
};

struct inode___unwind_timespec {
	struct timespec64___unwind i_mtime, i_ctime;
};

/* 6.6 renamed one of them, and 6.7 the other. */
struct inode___unwind_hidden {
	struct timespec64___unwind __i_mtime, __i_ctime;
};

struct qstr___unwind {
	const unsigned char *name;
};

struct dentry___unwind {
	struct dentry___unwind *d_parent;
	struct qstr___unwind d_name;
};

struct vfsmount___unwind {
	struct dentry___unwind *mnt_root;
	int mnt_flags;
};

struct mount___unwind {
	struct mount___unwind *mnt_parent;
	struct dentry___unwind *mnt_mountpoint;
	struct vfsmount___unwind mnt;
};

struct path___unwind {
	struct vfsmount___unwind *mnt;
	struct dentry___unwind *dentry;
};

struct address_space___unwind {
	struct inode___unwind *host;
};

struct file___unwind {
	struct address_space___unwind *f_mapping;
	void *private_data;
	struct path___unwind f_path;
	struct inode___unwind *f_inode;
};

struct vm_area_struct___unwind {
	unsigned long vm_start, vm_end;
	struct mm_struct___unwind *vm_mm;
	unsigned long vm_flags, vm_pgoff;
	struct file___unwind *vm_file;
};

#pragma clang attribute pop

static __always_inline void task_ids(struct task_struct___unwind *task, __u32 *uid, __u32 *gid)
{
	struct cred___unwind *cred = BPF_CORE_READ(task, real_cred);

	*uid = BPF_CORE_READ(cred, fsuid.val);
	*gid = BPF_CORE_READ(cred, fsgid.val);
}
