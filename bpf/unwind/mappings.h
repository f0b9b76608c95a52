/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Says what kind of code is at an address and in which file, and remembers that for later walks. */
#pragma once

#include "bpf/unwind/files.h"
#include "bpf/unwind/moved.h"

static __always_inline int mapping_look_up(struct unwind_walk *walk, __u64 address)
{
	struct vm_area_struct___unwind *vma = (void *)vma_find(walk, address);

	walk->lookups++;
	if (!vma)
		return 0;

	__u64 flags = BPF_CORE_READ(vma, vm_flags);
	__u64 file = (__u64)BPF_CORE_READ(vma, vm_file);

	if (!(flags & VMA_EXECUTABLE))
		return 0;
	if (!file || flags & VMA_HUGE_PAGES) {
		__u64 origin = moved_code_file(walk, address);

		if (origin) {
			walk->mapping.kind = MAPPING_FILE;
			file_look_up(walk, origin);
			if (walk->mapping.is_moved)
				walk->mapping.offset += walk->mapping.file.code_offset;
			return 0;
		}
	}
	/* Loaders map privately. Shared code is a JIT's second view of what it writes. */
	if (file ? flags & VMA_MAY_SHARE : walk->mapping.start != address_space_vdso(walk->mm)) {
		walk->mapping.kind = MAPPING_ANONYMOUS;
		return 0;
	}
	walk->mapping.kind = MAPPING_FILE;
	walk->mapping.is_vdso = !file;
	walk->mapping.offset = file ? vma_offset(vma) : 0;
	return file_look_up(walk, file);
}

/* A number that changes with the mappings, and at each tick so that tables in use are stamped.
 * On a kernel that does not count changes, what is cached lasts for one walk. */
static __always_inline __u64 mappings_version(const struct unwind_walk *walk)
{
	struct mm_struct___unwind_counter *counter = (void *)walk->mm;
	struct mm_struct___unwind_seqcount *seqcount = (void *)walk->mm;
	__u64 changes = walk->serial;

	if (bpf_core_field_exists(seqcount->mm_lock_seq.sequence))
		changes = BPF_CORE_READ(seqcount, mm_lock_seq.sequence);
	else if (bpf_core_field_exists(counter->mm_lock_seq))
		changes = BPF_CORE_READ(counter, mm_lock_seq);
	return walk_mix(walk_mix(walk_mix(0, walk->image), changes), walk->now >> TICK_SHIFT);
}

/* Makes `walk->mapping` the one that holds the address. Returns 1 if it had to be looked up. */
UNWIND_FUNCTION int mapping_find(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;
	for (int i = 0; i < MAPPING_CACHE_SIZE; i++) {
		const struct cached_range *range = &walk->ranges[i];

		if (range->version == walk->version &&
		    address - range->start < range->end - range->start) {
			walk->mapping = walk->cached[i];
			return 0;
		}
	}
	mapping_look_up(walk, address);

	/* A copy needs to remember everything; otherwise keep only what will stay true. */
	if (walk->copy.id ||
	    (walk->mapping.kind != MAPPING_NO_CODE && !mapping_awaits_table(&walk->mapping))) {
		__u64 slot =
			bounded(walk->next_cached++ % MAPPING_CACHE_SIZE, MAPPING_CACHE_SIZE - 1);

		walk->cached[slot] = walk->mapping;
		walk->ranges[slot] = (struct cached_range){ walk->version, walk->mapping.start,
							    walk->mapping.end };
	}
	return 1;
}
