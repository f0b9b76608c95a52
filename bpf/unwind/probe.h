/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A program that the collector runs on itself. It asks here for an open file's key, since stat()
 * sees other numbers on overlayfs and btrfs. To test the walk's own look-up of mappings, it
 * compares the answers with what it has mapped. */
#pragma once

#include <linux/magic.h>

#include "bpf/unwind/mappings.h"

#define MAX_OVERLAYS 2 /* FILESYSTEM_MAX_STACK_DEPTH */

struct vm_area_struct;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct unwind_walk);
} unwind_probing SEC(".maps");

static long probe_found(struct task_struct *task __attribute__((unused)), void *vma, __u64 *file)
{
	*file = (__u64)BPF_CORE_READ((struct vm_area_struct___unwind *)vma, vm_file);
	return 0;
}

/* The file that a mapping of this one would hold. An overlay's private data is that file, or since
 * 6.13 a struct that starts with it. A module need not describe its types, so this looks. */
static __always_inline struct file___unwind *beneath_overlays(struct file___unwind *file)
{
	for (int depth = 0; depth < MAX_OVERLAYS; depth++) {
		struct file___unwind *data = BPF_CORE_READ(file, private_data), *first = NULL;

		if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
			break;
		bpf_probe_read_kernel(&first, sizeof(void *), data);

		struct inode___unwind *inode = BPF_CORE_READ(first, f_inode);

		file = inode && inode == BPF_CORE_READ(first, f_mapping, host) ? first : data;
	}
	return file;
}

/* Any user can mount FUSE, in a user namespace or through fusermount, which sets nosuid. */
static __always_inline enum file_server server_of(struct file___unwind *file)
{
	struct super_block___unwind *system = BPF_CORE_READ(file, f_inode, i_sb);

	if (BPF_CORE_READ(system, s_magic) != FUSE_SUPER_MAGIC)
		return SERVED_BY_KERNEL;
	if (BPF_CORE_READ(system, s_user_ns, level) ||
	    BPF_CORE_READ(file, f_path.mnt, mnt_flags) & MOUNT_NO_SETUID)
		return SERVED_BY_USERS_FUSE;
	return SERVED_BY_ROOTS_FUSE;
}

static __always_inline int probe_file(struct unwind_control *control, struct task_struct *task)
{
	struct file___unwind **table =
		BPF_CORE_READ((struct task_struct___unwind *)task, files, fdt, fd);
	struct file___unwind *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *), table + control->probe.fd);
	if (!file)
		return 1;
	file = beneath_overlays(file);
	control->probe.server = server_of(file);
	control->probe.key = file_key((__u64)file);
	return 0;
}

/* Fails while another of the collector's threads is changing its mappings. */
SEC("raw_tp")
int unwind_probe(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwind_control *control = walk_control();
	__u32 zero = 0;
	struct unwind_walk *walk = bpf_map_lookup_elem(&unwind_probing, &zero);
	__u64 file = 0;

	if (control && !control->probe.address)
		return probe_file(control, task);
	if (!control || !walk || bpf_find_vma(task, control->probe.address, probe_found, &file, 0))
		return 1;
	control->probe.key = file ? file_key(file) : 0;
	walk->mm = (__u64)BPF_CORE_READ((struct task_struct___unwind *)task, mm);
	if (!vma_find(walk, control->probe.address))
		walk->mapping.start = walk->mapping.end = 0;
	control->probe.start = walk->mapping.start;
	control->probe.end = walk->mapping.end;
	return 0;
}
