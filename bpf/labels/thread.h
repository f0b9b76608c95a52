/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Gives a sample the labels that its thread has set, for --sample-label. */
#pragma once

#include "bpf/runtimes/go/go.h"

#define label_memory   unwind_walk
#define LABEL_FUNCTION GLOBAL

static __always_inline int label_fetch(struct unwind_walk *walk, __u64 address, __u64 size)
{
	return walk_fetch(walk, address, size);
}

static __always_inline __u64 label_copy_text(char *into, __u32 size, const void *text)
{
	long copied = bpf_probe_read_kernel_str(into, size, text);

	return copied > 0 ? copied : 0;
}

#include "bpf/labels/search.h"

/* It is set before loading. With no keys, the verifier removes all that would read a label. */
const volatile struct label_keys wanted_labels SEC(".rodata.labels") = {};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LABEL_SOURCES_MAX);
	__type(key, __u64);
	__type(value, struct label_source);
} label_sources SEC(".maps");

#define GLIBC_TLS_ENTRY_SIZE 16

/* The value of the source's thread-local variable. */
static __always_inline __u64 label_variable(const struct label_source *source,
					    struct unwind_walk *walk)
{
	__u64 base = task_thread_pointer(walk->task);

	if (source->module) {
		__u64 table = label_number(walk, base + THREAD_TLS_TABLE, 8);

		/* glibc lengthens a thread's table only when the thread uses the library. */
		if (source->entry_size == GLIBC_TLS_ENTRY_SIZE &&
		    label_number(walk, table - GLIBC_TLS_ENTRY_SIZE, 8) < source->module)
			return 0;
		base = label_number(walk, table + (__u64)source->module * source->entry_size, 8);
	}
	return base ? label_number(walk, base + source->offset, 8) : 0;
}

/* A thread that is in the scheduler or in C has its own `g`, and not that of its goroutine. */
GLOBAL __u64 label_origin(struct label_search *search, struct unwind_walk *walk)
{
	if (!search || !walk)
		return 0;

	const struct label_source *source = &search->source;

	if (source->format == LABELS_OTEL)
		return label_variable(source, walk);

	__u64 at = go_running_g(walk, source->offset);

	at = at ? label_number(walk, at + GO_G_M, 8) : 0;
	at = at ? label_number(walk, at + source->m_curg, 8) : 0;
	return at ? label_number(walk, at + source->g_labels, 8) : 0;
}

struct label_loop {
	struct label_search *search;
	struct unwind_walk *walk;
	struct task_struct *task;
};

static __always_inline long label_turn(struct label_loop *loop, int sleeping)
{
	struct label_search *search = loop->search;

	search->before_step = search->at;
	if (search->at.stage == LABEL_STARTING)
		label_search_begin(search, loop->walk, label_origin(search, loop->walk));
	else
		label_search_step(search, loop->walk);
	if (!sleeping || !loop->walk->missed)
		return bounded(search->at.stage == LABEL_DONE, 1);
	remote_fetch_missed(loop->walk, loop->task);
	search->at = search->before_step;
	return 0;
}

static long label_current_turn(__u32 turn __attribute__((unused)), struct label_loop *loop)
{
	return label_turn(loop, 0);
}

static long label_sleeping_turn(__u32 turn __attribute__((unused)), struct label_loop *loop)
{
	return label_turn(loop, 1);
}

/* Call it after a walk of the task's stack. Returns the size of the search's `labels`. */
static __always_inline __u64 find_thread_labels(struct label_search *search,
						struct unwind_walk *walk, struct task_struct *task,
						__u64 process, int sleeping)
{
	struct label_loop loop = { search, walk, task };
	const struct label_source *source = wanted_labels.count && walk->stack.end != STACK_NONE ?
						    bpf_map_lookup_elem(&label_sources, &process) :
						    NULL;

	if (!source)
		return 0;
	if (!search->keys.count)
		bpf_probe_read_kernel(&search->keys, sizeof(search->keys),
				      (const void *)&wanted_labels);
	search->source = *source;
	search->at.stage = LABEL_STARTING;
	if (sleeping)
		bpf_loop(2 * LABEL_MAX_STEPS, label_sleeping_turn, &loop, 0);
	else
		bpf_loop(LABEL_MAX_STEPS, label_current_turn, &loop, 0);
	return search->at.stage == LABEL_DONE ? search->at.size : 0;
}
