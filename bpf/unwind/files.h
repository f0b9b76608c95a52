/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Knows a file by its inode, gives it an id, and tells the collector of each new one. */
#pragma once

#include "bpf/unwind/walk.h"

#define PATH_MAX_STEPS 48

static __always_inline __u64 inode_times(void *inode)
{
	struct inode___unwind *split = inode;
	struct inode___unwind_timespec *plain = inode;
	struct inode___unwind_hidden *hidden = inode;
	__u64 hash;

	if (bpf_core_field_exists(split->i_mtime_sec)) {
		hash = walk_mix(BPF_CORE_READ(split, i_mtime_sec) << 30,
				BPF_CORE_READ(split, i_mtime_nsec));
		/* Since 6.13, stat() sets the top bit. */
		return walk_mix(hash + (BPF_CORE_READ(split, i_ctime_sec) << 30),
				BPF_CORE_READ(split, i_ctime_nsec) & 0x7fffffff);
	}
	if (bpf_core_field_exists(plain->i_mtime))
		hash = walk_mix(BPF_CORE_READ(plain, i_mtime.tv_sec) << 30,
				BPF_CORE_READ(plain, i_mtime.tv_nsec));
	else
		hash = walk_mix(BPF_CORE_READ(hidden, __i_mtime.tv_sec) << 30,
				BPF_CORE_READ(hidden, __i_mtime.tv_nsec));
	if (bpf_core_field_exists(plain->i_ctime))
		return walk_mix(hash + (BPF_CORE_READ(plain, i_ctime.tv_sec) << 30),
				BPF_CORE_READ(plain, i_ctime.tv_nsec));
	return walk_mix(hash + (BPF_CORE_READ(hidden, __i_ctime.tv_sec) << 30),
			BPF_CORE_READ(hidden, __i_ctime.tv_nsec));
}

/* Differs wherever the content may. ext4 reuses an inode's number at once, `cp new app` keeps it,
 * and `cp -p` keeps the modification time too. The inode's address tells apart the subvolumes of
 * btrfs, which share a device and all the numbers. A new key for an old file costs only a look. */
UNWIND_FUNCTION __u64 file_key(__u64 file)
{
	struct inode___unwind *inode = BPF_CORE_READ((struct file___unwind *)file, f_inode);
	__u64 hash = walk_mix(0, (__u64)inode);

	hash = walk_mix(hash, BPF_CORE_READ(inode, i_sb, s_dev));
	hash = walk_mix(hash, BPF_CORE_READ(inode, i_ino));
	hash = walk_mix(hash, BPF_CORE_READ(inode, i_generation));
	hash = walk_mix(hash, BPF_CORE_READ(inode, i_size));
	return walk_mix(hash, inode_times(inode)) | 1ULL << 63;
}

/* Climbs from a file to the root of its mount namespace. */
static __always_inline void record_path(struct file_record *record, struct file___unwind *file)
{
	struct dentry___unwind *dentry = BPF_CORE_READ(file, f_path.dentry);
	struct mount___unwind *mount = (void *)BPF_CORE_READ(file, f_path.mnt) -
				       bpf_core_field_offset(struct mount___unwind, mnt);

	record->length = 0;
	for (int step = 0; step < PATH_MAX_STEPS; step++) {
		struct dentry___unwind *parent = BPF_CORE_READ(dentry, d_parent);
		struct mount___unwind *outer = BPF_CORE_READ(mount, mnt_parent);
		__u64 length = bounded(record->length, RECORD_PATH_MAX);

		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			if (outer == mount)
				return;
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = outer;
			continue;
		}
		if (length >= RECORD_PATH_MAX)
			return;

		long size = bpf_probe_read_kernel_str(record->names + length, RECORD_NAME_MAX,
						      BPF_CORE_READ(dentry, d_name.name));

		if (size <= 0)
			return;
		record->length = length + size;
		if (parent == dentry)
			return;
		dentry = parent;
	}
}

/* Returns 0 if the ring is full. */
UNWIND_FUNCTION int file_report(struct unwind_walk *walk, __u64 file, __u64 key)
{
	if (!walk)
		return 0;

	struct file_record *record = &walk->scratch.file;

	record->key = key;
	record->start = walk->mapping.start;
	record->end = walk->mapping.end;
	record_path(record, (void *)file);
	return walk_send(walk, &record->head, RECORD_FILE, sizeof(*record));
}

static __always_inline struct file_entry *file_intern(const struct unwind_walk *walk, __u64 *key)
{
	struct file_entry *entry = bpf_map_lookup_elem(&unwind_files, key);

	if (entry)
		return entry;

	struct unwind_control *control = walk_control();
	struct file_entry fresh = { .state = FILE_WANTED };

	if (!control)
		return NULL;

	__u64 *held = &control->files.held[bounded(walk->payer, PAYER_COUNT - 1)];

	if (!share_room(*held, control->files.total, UNWIND_MAX_FILES))
		return NULL;
	__sync_fetch_and_add(held, 1);
	__sync_fetch_and_add(&control->files.total, 1);
	fresh.id = __sync_fetch_and_add(&control->last_file_id, 1) % FILE_ID_MASK + 1;
	bpf_map_update_elem(&unwind_files, key, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&unwind_files, key);
}

/* Fills in `walk->mapping.file`, which is all zeroes. No `file` is the vDSO. */
UNWIND_FUNCTION int file_look_up(struct unwind_walk *walk, __u64 file)
{
	if (!walk)
		return 0;

	__u64 key = file ? file_key(file) : VDSO_KEY;
	struct file_entry *entry = file_intern(walk, &key);

	if (!entry) {
		walk->mapping.file = (struct file_entry){ .state = FILE_NO_ROOM };
		return 0;
	}
	walk->mapping.file = *entry;
	if (walk->mapping.file.state == FILE_WANTED) {
		entry->state = FILE_REPORTED;
		if (!file_report(walk, file, key))
			entry->state = FILE_WANTED;
	} else if (walk->mapping.file.state == FILE_READY) {
		__u32 *header =
			walk_table_line(walk, walk->mapping.file.table.start / TABLE_LINE_CELLS);
		__u32 tick = walk->now >> TICK_SHIFT;

		if (header && *header != tick)
			*header = tick;
	}
	return 0;
}
