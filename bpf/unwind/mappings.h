/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the mapping that holds an address, with no set-up for each process.
 *
 * bpf_find_vma() fails on its second call with interrupts off, so this reads the maple tree itself.
 * It takes no lock: what it finds is checked against the VMA's own range and owner. The layout of
 * the nodes is private to the kernel, so the collector tests it at start. */
#pragma once

#include "bpf/unwind/files.h"

#define MAPLE_MAX_HEIGHT 8
#define MAPLE_NODE_MASK	 255ULL
#define MAPLE_LEAF	 1 /* maple_leaf_64 */
#define MAPLE_GAPS	 3 /* maple_arange_64 */

/* In words, a node is its parent, the last index of each slot but the final one, and the slots. */
#define MAPLE_PIVOTS	  15
#define MAPLE_GAPS_PIVOTS 9

/* The slot of a node that covers the address, or 0. Narrows `walk->mapping` to the slot's range. */
UNWIND_FUNCTION __u64 maple_descend(struct unwind_walk *walk, __u64 node, __u64 address)
{
	__u64 pivots = (node >> 3 & 15) == MAPLE_GAPS ? MAPLE_GAPS_PIVOTS : MAPLE_PIVOTS;
	__u64 slot = 0;

	if (!walk || bpf_probe_read_kernel(walk->scratch.node, sizeof(walk->scratch.node),
					   (void *)(node & ~MAPLE_NODE_MASK)))
		return 0;

	const __u64 *words = walk->scratch.node;

	while (slot < pivots && words[1 + slot] < address)
		slot = bounded(slot + 1, MAPLE_PIVOTS);
	if (slot > 0)
		walk->mapping.start = words[slot] + 1;
	if (slot < pivots)
		walk->mapping.end = words[1 + slot] + 1;
	return words[1 + pivots + slot];
}

/* The VMA at an address, or 0. Sets the range of `walk->mapping`, to the gap if there is no VMA. */
UNWIND_FUNCTION __u64 vma_find(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	struct mm_struct___unwind *mm = (void *)walk->mm;
	__u64 node = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	walk->mapping = (struct mapping){ .end = USER_ADDRESS_END };
	for (int level = 0; level < MAPLE_MAX_HEIGHT && node; level++) {
		int is_leaf = (node >> 3 & 15) == MAPLE_LEAF;

		node = maple_descend(walk, node, address);
		if (is_leaf)
			break;
	}

	struct vm_area_struct___unwind *vma = (void *)node;

	if (!vma || (__u64)BPF_CORE_READ(vma, vm_mm) != walk->mm)
		return 0;
	walk->mapping.start = BPF_CORE_READ(vma, vm_start);
	walk->mapping.end = BPF_CORE_READ(vma, vm_end);
	return walk->mapping.start <= address && address < walk->mapping.end ? node : 0;
}

/* Some servers copy their code to huge pages, at the same addresses. It is still the program's, and
 * the program is the file that its data is mapped from. Returns 0 if the address is not such code.
 */
static __always_inline int mapping_is_moved_code(struct unwind_walk *walk, __u64 address)
{
	struct mm_struct___unwind *mm = (void *)walk->mm;
	__u64 code = BPF_CORE_READ(mm, start_code);
	__u64 start = walk->mapping.start, end = walk->mapping.end;

	if (address < code || address >= BPF_CORE_READ(mm, end_code))
		return 0;

	struct vm_area_struct___unwind *data =
		(void *)vma_find(walk, BPF_CORE_READ(mm, start_data));
	__u64 file = (__u64)BPF_CORE_READ(data, vm_file);

	if (file) {
		file_look_up(walk, file);
		walk->mapping.kind = MAPPING_FILE;
		walk->mapping.is_moved = 1;
		walk->mapping.offset = walk->mapping.file.code_offset + start - code;
	}
	walk->mapping.start = start;
	walk->mapping.end = end;
	return walk->mapping.is_moved;
}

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
	if ((!file || flags & VMA_HUGE_PAGES) && mapping_is_moved_code(walk, address))
		return 0;
	/* Loaders map privately. Shared code is a JIT's second view of what it writes. */
	if (file ? flags & VMA_MAY_SHARE : walk->mapping.start != address_space_vdso(walk->mm)) {
		walk->mapping.kind = MAPPING_ANONYMOUS;
		return 0;
	}
	walk->mapping.kind = MAPPING_FILE;
	walk->mapping.is_vdso = !file;
	walk->mapping.offset = file ? BPF_CORE_READ(vma, vm_pgoff) * USER_PAGE : 0;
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
