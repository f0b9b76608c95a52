/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds the VMA that holds an address, with no set-up for each process.
 *
 * bpf_find_vma() fails on its second call with interrupts off, so this reads the maple tree itself.
 * It takes no lock: what it finds is checked against the VMA's own range and owner. The layout of
 * the nodes is private to the kernel, so the collector tests it at start. */
#pragma once

#include "bpf/unwind/walk.h"

#define RED_BLACK_MAX_HEIGHT 36

#define MAPLE_MAX_HEIGHT 8
#define MAPLE_NODE_MASK	 255ULL
#define MAPLE_LEAF	 1 /* maple_leaf_64 */
#define MAPLE_GAPS	 3 /* maple_arange_64 */

/* In words, a node is its parent, the last index of each slot but the final one, and the slots. */
#define MAPLE_PIVOTS	  15
#define MAPLE_GAPS_PIVOTS 9

static __always_inline __u64 kernel_page_size(void)
{
	const struct unwind_control *control = walk_control();

	return control ? control->page_size : 0;
}

/* Where in its file a mapping starts. */
static __always_inline __u64 vma_offset(struct vm_area_struct___unwind *vma)
{
	return BPF_CORE_READ(vma, vm_pgoff) * kernel_page_size();
}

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

static __always_inline __u64 maple_find(struct unwind_walk *walk, __u64 address)
{
	struct mm_struct___unwind *mm = (void *)walk->mm;
	__u64 node = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int level = 0; level < MAPLE_MAX_HEIGHT && node; level++) {
		int is_leaf = (node >> 3 & 15) == MAPLE_LEAF;

		node = maple_descend(walk, node, address);
		if (is_leaf)
			break;
	}
	return node;
}

/* For a vendor's kernel that has recent BPF on an older base, as RHEL 9 has on Linux 5.14. */
static __always_inline __u64 red_black_find(struct unwind_walk *walk, __u64 address)
{
	struct mm_struct___unwind_red_black *mm = (void *)walk->mm;
	struct rb_node___unwind *node = BPF_CORE_READ(mm, mm_rb.rb_node);

	for (int level = 0; level < RED_BLACK_MAX_HEIGHT && node; level++) {
		struct vm_area_struct___unwind *vma =
			(void *)node -
			bpf_core_field_offset(struct vm_area_struct___unwind_red_black, vm_rb);
		__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);

		if (address < start) {
			walk->mapping.end = start;
			node = BPF_CORE_READ(node, rb_left);
		} else if (address >= end) {
			walk->mapping.start = end;
			node = BPF_CORE_READ(node, rb_right);
		} else {
			return (__u64)vma;
		}
	}
	return 0;
}

/* The VMA at an address, or 0. Sets the range of `walk->mapping`, to the gap if there is no VMA. */
UNWIND_FUNCTION __u64 vma_find(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	struct mm_struct___unwind *mm = (void *)walk->mm;

	walk->mapping = (struct mapping){ .end = USER_ADDRESS_END };

	__u64 node = bpf_core_field_exists(mm->mm_mt) ? maple_find(walk, address) :
							red_black_find(walk, address);
	struct vm_area_struct___unwind *vma = (void *)node;

	if (!vma || (__u64)BPF_CORE_READ(vma, vm_mm) != walk->mm)
		return 0;
	walk->mapping.start = BPF_CORE_READ(vma, vm_start);
	walk->mapping.end = BPF_CORE_READ(vma, vm_end);
	return walk->mapping.start <= address && address < walk->mapping.end ? node : 0;
}
