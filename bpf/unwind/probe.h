/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A program that the collector runs on itself. To learn a file's key it maps the file and asks
 * here, since stat() sees other numbers on overlayfs and btrfs. To test the walk's own look-up of
 * mappings, it compares the answers with what it has mapped. */
#pragma once

#include "bpf/unwind/mappings.h"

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

/* Fails while another of the collector's threads is changing its mappings. */
SEC("raw_tp")
int unwind_probe(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwind_control *control = walk_control();
	__u32 zero = 0;
	struct unwind_walk *walk = bpf_map_lookup_elem(&unwind_probing, &zero);
	__u64 file = 0;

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
