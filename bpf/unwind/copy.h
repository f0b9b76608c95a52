/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Sends the rest of a stack to the collector, which walks it once it has the tables.
 *
 * The process may be gone by then, so its mappings go too: those that a word of the copy points
 * into, which is all that the walk can need, however many the process has. */
#pragma once

#include "bpf/unwind/mappings.h"

/* Copies have a price, and users share a budget that starts anew in each window of about 2 s. */
#define COPY_PRICE	  8
#define COPY_PAGE_PRICE	  1
#define COPY_BUDGET	  16000
#define COPY_WINDOW_SHIFT 31 /* of the clock */
#define COPY_MAX_LOOKUPS  256
#define LOWEST_CODE	  0x10000 /* the usual vm.mmap_min_addr */

static __always_inline int copy_pay(struct unwind_control *control, const struct unwind_walk *walk,
				    __u64 pages)
{
	__u64 window = walk->now >> COPY_WINDOW_SHIFT, price = COPY_PRICE + pages * COPY_PAGE_PRICE;
	struct payer *payer = find_payer(walk->payer);

	if (!payer)
		return 0;
	if (control->copy_window < window) {
		control->copy_window = window;
		control->copies_spent = 0;
	}
	if (payer->copy_window < window) {
		payer->copy_window = window;
		payer->copies_spent = 0;
	}
	if (price > share_room(payer->copies_spent, control->copies_spent, COPY_BUDGET)) {
		control->copies_refused++;
		return 0;
	}
	payer->copies_spent += price;
	control->copies_spent += price;
	return 1;
}

UNWIND_FUNCTION int copy_mapping_at(struct unwind_walk *walk, __u64 address)
{
	if (!walk)
		return 0;
	address = registers_plain(&walk->at.regs, address);
	if (address < LOWEST_CODE || address >= USER_ADDRESS_END ||
	    (walk->copy.stack_start <= address && address < walk->copy.stack_end) ||
	    walk->lookups >= COPY_MAX_LOOKUPS)
		return 0;
	if (mapping_find(walk, address) && walk->mapping.kind != MAPPING_NO_CODE) {
		walk->scratch.mapping.mapping = walk->mapping;
		walk_send(walk, &walk->scratch.mapping.head, RECORD_MAPPING,
			  sizeof(walk->scratch.mapping));
	}
	return 0;
}

/* Chooses the pages. Returns 0 if no copy can be afforded. */
UNWIND_FUNCTION int copy_begin(struct unwind_walk *walk)
{
	struct unwind_control *control = walk_control();

	if (!walk || !control)
		return 0;

	__u64 sp = walk->at.regs.value[REG_SP];
	struct mm_struct___unwind *mm = (void *)walk->mm;
	__u64 main_top = BPF_CORE_READ(mm, start_stack);

	walk->copy.next = (sp - STACK_RED_ZONE) & ~(USER_PAGE - 1);
	walk->copy.end = walk->copy.next + COPY_MAX_PAGES * USER_PAGE;
	walk->copy.stack_start = walk->copy.stack_end = walk->copy.extra_count = 0;
	if (sp <= main_top && main_top < walk->copy.end)
		walk->copy.end = main_top + 1;
	if (!control->copy_only && vma_find(walk, sp)) {
		walk->copy.stack_start = walk->mapping.start;
		walk->copy.stack_end = walk->mapping.end;
		if (walk->mapping.end < walk->copy.end)
			walk->copy.end = walk->mapping.end;
	}
	if (!copy_pay(control, walk, (walk->copy.end - walk->copy.next) / USER_PAGE))
		return 0;
	walk->copy.id = __sync_fetch_and_add(&control->last_copy_id, 1) + 1;
	walk->version = walk_mix(walk->version, walk->copy.id);
	walk->lookups = control->copy_only ? COPY_MAX_LOOKUPS : 0;
	copy_mapping_at(walk, registers_address(&walk->at.regs));
	if (HAS_LINK_REGISTER)
		copy_mapping_at(walk, walk->at.regs.value[REG_LINK]);
	return 1;
}

/* Adds the pages of a range to a copy that has begun. */
static __always_inline void copy_add_extra(struct unwind_walk *walk, __u64 start, __u64 end)
{
	__u64 slot = bounded(walk->copy.extra_count++, COPY_MAX_EXTRAS - 1);

	walk->copy.extras[slot].start = start & ~(USER_PAGE - 1);
	walk->copy.extras[slot].end = end;
}

/* Goes on to the next of those ranges. Returns 0 if there is none. */
UNWIND_FUNCTION int copy_take_extra(struct unwind_walk *walk)
{
	if (!walk || !walk->copy.extra_count)
		return 0;

	__u64 slot = bounded(--walk->copy.extra_count, COPY_MAX_EXTRAS - 1);

	walk->copy.next = walk->copy.extras[slot].start;
	walk->copy.end = walk->copy.extras[slot].end;
	return 1;
}

/* Sends the page that the caller has read into `walk->page`. Returns 0 if the ring is full. */
UNWIND_FUNCTION int copy_page(struct unwind_walk *walk)
{
	if (!walk || !walk_send(walk, &walk->page.head, RECORD_PAGE, sizeof(walk->page)))
		return 0;
	for (__u64 i = 0; i < USER_PAGE / 8; i++)
		copy_mapping_at(walk, walk->page.words[i]);
	return 1;
}

/* Returns 0 if the ring is full. */
UNWIND_FUNCTION int copy_finish(struct unwind_walk *walk)
{
	if (!walk)
		return 0;
	struct mm_struct___unwind *mm = (void *)walk->mm;

	walk->scratch.copy.regs = walk->at.regs;
	walk->scratch.copy.layout =
		walk_mix(BPF_CORE_READ(mm, total_vm) << 20, BPF_CORE_READ(mm, map_count));
	return walk_send(walk, &walk->scratch.copy.head, RECORD_COPY, sizeof(walk->scratch.copy));
}
