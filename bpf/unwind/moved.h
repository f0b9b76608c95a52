/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Some servers copy their code to huge pages, at the same addresses. It is then anonymous memory,
 * as a JIT's code is, and only the mappings around it tell which file it came from. */
#pragma once

#include "bpf/unwind/vmas.h"

/* The program is the file that its data is mapped from. */
static __always_inline __u64 moved_from_program(struct unwind_walk *walk, __u64 start)
{
	struct mm_struct___unwind *mm = (void *)walk->mm;
	struct vm_area_struct___unwind *data =
		(void *)vma_find(walk, BPF_CORE_READ(mm, start_data));

	walk->mapping.is_moved = 1;
	walk->mapping.offset = start - (BPF_CORE_READ(mm, start_code) & -kernel_page_size());
	return (__u64)BPF_CORE_READ(data, vm_file);
}

/* A library's code leaves a hole among the mappings of its file. If the code comes first in the
 * file, nothing is before the hole, but the hole is then as long as the part that is missing. */
static __always_inline __u64 moved_from_library(struct unwind_walk *walk, __u64 start, __u64 end)
{
	struct vm_area_struct___unwind *after = (void *)vma_find(walk, end);
	__u64 file = (__u64)BPF_CORE_READ(after, vm_file);
	__u64 offset = vma_offset(after) - (end - start);

	if (!file || offset + (end - start) == 0 || BPF_CORE_READ(after, vm_flags) & VMA_MAY_SHARE)
		return 0;

	struct vm_area_struct___unwind *before = (void *)vma_find(walk, start - 1);

	/* One segment's last page may be the next one's first. */
	if ((__u64)BPF_CORE_READ(before, vm_file) != file)
		return offset == 0 || offset == -kernel_page_size() ? file : 0;
	if (BPF_CORE_READ(after, vm_flags) & VMA_EXECUTABLE)
		walk->mapping.offset = offset;
	else if (BPF_CORE_READ(before, vm_flags) & VMA_EXECUTABLE)
		walk->mapping.offset = vma_offset(before) + start - walk->mapping.start;
	else
		walk->mapping.is_moved = 1;
	return file;
}

/* The struct file whose code `walk->mapping` is a copy of, or 0. Sets the mapping's offset, which
 * counts from the file's first code if it sets `is_moved` too. */
UNWIND_FUNCTION __u64 moved_code_file(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	struct mm_struct___unwind *mm = (void *)walk->mm;
	__u64 start = walk->mapping.start, end = walk->mapping.end;
	__u64 file =
		address >= BPF_CORE_READ(mm, start_code) && address < BPF_CORE_READ(mm, end_code) ?
			moved_from_program(walk, start) :
			moved_from_library(walk, start, end);

	if (!file)
		walk->mapping = (struct mapping){};
	walk->mapping.start = start;
	walk->mapping.end = end;
	return file;
}
