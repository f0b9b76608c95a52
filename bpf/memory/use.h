/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the kernel's counters of a process's resident pages, and its cgroup's limit. The memory
 * controller may be on either version of the cgroup hierarchy. */
#pragma once

#include "bpf/memory/shared.h"
#include "bpf/scope.h"

#define MM_FILEPAGES  0
#define MM_ANONPAGES  1
#define MM_SHMEMPAGES 3

#define UNLIMITED_PAGES (1ULL << 40)

enum cgroup_subsys_id___memory { memory_cgrp_id___memory };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* Before 6.2 the counters are an array of longs, in this struct. */
struct mm_rss_stat {
	long unused;
};

struct mm_struct___atomic {
	struct mm_rss_stat rss_stat;
};

struct percpu_counter {
	__s64 count;
};

struct mm_struct___percpu {
	struct percpu_counter rss_stat[1];
};

struct page_counter {
	struct {
		__s64 counter;
	} usage;
	unsigned long max;
};

struct cgroup_subsys_state___memory {
	struct cgroup *cgroup;
	struct cgroup_subsys_state___memory *parent;
};

struct mem_cgroup {
	struct cgroup_subsys_state___memory css;
	struct page_counter memory;
};

struct css_set___memory {
	struct cgroup_subsys_state___memory *subsys[1];
};

#pragma clang attribute pop

static __always_inline __u64 resident_pages(void *mm, int counter)
{
	struct mm_struct___atomic *old = mm;
	struct mm_struct___percpu *new = mm;
	__s64 pages = 0;

	if (bpf_core_type_exists(struct mm_rss_stat)) {
		bpf_probe_read_kernel(&pages, sizeof(pages), (__s64 *)&old->rss_stat + counter);
	} else {
		struct percpu_counter *one =
			(void *)&new->rss_stat + counter *bpf_core_type_size(struct percpu_counter);

		pages = BPF_CORE_READ(one, count);
	}
	return pages > 0 ? pages : 0;
}

struct limit_climb {
	struct mem_cgroup *at, *lowest;
	__u64 limit, is_full;
};

/* Some pages may have been freed since a charge failed, so nearly full counts as full. */
static long climb_limits(__u32 step, struct limit_climb *climb)
{
	struct mem_cgroup *cgroup = climb->at;
	__u64 limit = BPF_CORE_READ(cgroup, memory.max);

	if (limit < UNLIMITED_PAGES &&
	    BPF_CORE_READ(cgroup, memory.usage.counter) >= limit - limit / 32)
		climb->is_full = true;
	if (limit < climb->limit) {
		climb->limit = limit;
		climb->lowest = cgroup;
	}
	climb->at = (void *)BPF_CORE_READ(cgroup, css.parent);
	return !climb->at;
}

static __always_inline void read_limit(struct task_struct *task, struct memory_use *use)
{
	struct css_set___memory *set = (void *)BPF_CORE_READ(task, cgroups);
	struct limit_climb climb = { .limit = UNLIMITED_PAGES };
	__u32 id = bpf_core_enum_value(enum cgroup_subsys_id___memory, memory_cgrp_id___memory);
	struct mem_cgroup *lowest;

	if (bpf_probe_read_kernel(&climb.at, sizeof(void *), (void **)&set->subsys + id))
		return;
	bpf_loop(MAX_CGROUP_DEPTH, climb_limits, &climb, 0);
	lowest = climb.lowest;
	if (!lowest)
		return;
	use->limit = climb.limit;
	use->is_full = climb.is_full;
	bpf_probe_read_kernel_str(use->limiter, sizeof(use->limiter),
				  BPF_CORE_READ(lowest, css.cgroup, kn, name));
}

/* `use` starts as zeroes. */
static __always_inline void read_memory_use(struct task_struct *task, struct memory_use *use)
{
	void *mm = BPF_CORE_READ(task, mm);

	use->resident[RESIDENT_ANONYMOUS] = resident_pages(mm, MM_ANONPAGES);
	use->resident[RESIDENT_FILES] = resident_pages(mm, MM_FILEPAGES);
	use->resident[RESIDENT_SHARED] = resident_pages(mm, MM_SHMEMPAGES);
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id___memory, memory_cgrp_id___memory))
		read_limit(task, use);
}
