/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The state of a walk in BPF, and the maps that all walks share. */
#pragma once

#include "bpf/payers.h"
#include "bpf/unwind/position.h"

#define UNWIND_FUNCTION GLOBAL

#define MAPPING_CACHE_SIZE 16
#define STACK_WINDOW	   1024
#define WALK_FETCH_MAX	   256
#define MAPLE_NODE_WORDS   32
#define COPY_MAX_EXTRAS	   8

struct cached_range {
	__u64 version, start, end;
};

/* Too large for BPF's stack, so the caller keeps it in a map: one for each program that may be
 * running on a CPU at once. It starts as all zeroes, and holds a cache from one walk to the next.
 */
struct unwind_walk {
	/* Whose stack it is. */
	__u64 task, mm; /* kernel addresses */
	__u64 image;
	__u32 pid, tid;
	__u32 max_words;
	__u32 sleeping;
	__u32 dying; /* this is the last that can be learnt of the thread */
	__u64 sweep; /* for a sleeping task: its sweep's session, or 0 to read none of its memory */
	__u64 now;
	__u64 serial;
	__u32 payer;
	__u32 sent, may_send; /* bytes of records, in this walk */

	struct walk_position at;
	struct mapping mapping; /* the one that holds the frame */
	struct unwind_rule rule;
	__u32 failed;

	/* Mappings that were looked up in this version of this address space. */
	__u32 next_cached;
	__u64 version;
	__u64 lookups;
	struct cached_range ranges[MAPPING_CACHE_SIZE];
	struct mapping cached[MAPPING_CACHE_SIZE];

	/* Memory. */
	__u64 window_start;
	__u64 missed; /* an address of a sleeping task's that must be fetched first */
	__u64 window[STACK_WINDOW / 8];
	__u8 fetched[2 * WALK_FETCH_MAX]; /* the verifier needs the second half */
	struct walk_position before_step;

	struct {
		__u64 id, next, end, stack_start, stack_end;
		/* Other memory, to be copied after the stack. */
		__u64 extra_count;
		struct {
			__u64 start, end;
		} extras[COPY_MAX_EXTRAS];
	} copy;

	/* Each is in use only within one function. */
	union {
		struct entry_registers entry;
		__u64 node[MAPLE_NODE_WORDS];
		struct file_record file;
		struct process_record process;
		struct message_record message;
		struct mapping_record mapping;
		struct copy_record copy;
	} scratch;

	struct user_stack stack;
	struct page_record page;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1); /* the collector sets it, and makes the slabs */
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_ARRAY);
			__uint(map_flags, BPF_F_MMAPABLE);
			__uint(max_entries, TABLE_SLAB_LINES);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(struct table_line));
		});
} unwind_tables SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, UNWIND_MAX_FILES);
	__type(key, __u64);
	__type(value, struct file_entry);
} unwind_files SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct unwind_control);
} unwind_control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} unwind_records SEC(".maps");

static __always_inline struct unwind_control *walk_control(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&unwind_control, &zero);
}

static __always_inline __u32 *walk_table_line(struct unwind_walk *walk __attribute__((unused)),
					      __u32 line)
{
	__u32 key = line / TABLE_SLAB_LINES;
	void *slab = bpf_map_lookup_elem(&unwind_tables, &key);

	key = line % TABLE_SLAB_LINES;
	return slab ? bpf_map_lookup_elem(slab, &key) : NULL;
}

static __always_inline __u64 walk_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Fills in the head of a record and sends it. Returns 0 if the user has no room in the ring. */
static __always_inline int walk_send(struct unwind_walk *walk, struct record_head *head,
				     enum record_type type, __u64 size)
{
	int part_of_copy = type == RECORD_PAGE || type == RECORD_MAPPING;

	if (walk->sent + size > walk->may_send)
		return 0;
	walk->sent += size + BPF_RINGBUF_HDR_SZ;
	head->type = type;
	head->payer = walk->payer;
	head->pid = walk->pid;
	head->tid = walk->tid;
	task_ids((void *)walk->task, &head->uid, &head->gid);
	head->file = walk->mapping.file.id;
	head->image = walk->image;
	head->copy = walk->copy.id;
	return bpf_ringbuf_output(&unwind_records, head, size,
				  part_of_copy ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP) == 0;
}
