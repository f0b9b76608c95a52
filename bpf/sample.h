/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Takes one sample: begin_sample(), then its stacks, then count_sample() or send_event(). */
#pragma once

#include "bpf/process.h"
#include "bpf/times.h"
#include "bpf/user_stack.h"
#include "bpf/wait_hint.h"

#include "bpf/kernel_names.h"
#include "bpf/labels/thread.h"

struct sample {
	struct sample_key key;
	__u64 began;
	__u64 events; /* for count_sample() to add */
	/* When it happened, for count_sample(). With zeroes, it is placed where it is taken. */
	__u64 since, until;
	__u32 tid, payer;
	__u32 loss; /* enum loss_cause: why it cannot be counted */
	struct wait wait;
	struct blocked_call call;
	struct sighting_record process;
	__u64 kernel_words[KERNEL_STACK_WORDS];
};

/* Too large for the BPF stack. Each context that can interrupt another needs its own. */
struct scratch {
	struct unwind_walk walk;
	struct sample sample;
	struct label_search labels;
};

enum context {
	CONTEXT_TICK,
	CONTEXT_RESUME,
	CONTEXT_SWITCH,
	CONTEXT_SEND,
	CONTEXT_DEATH,
	CONTEXT_COUNT
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, CONTEXT_COUNT);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *get_scratch(__u32 context)
{
	return bpf_map_lookup_elem(&scratches, &context);
}

static __always_inline void clear_sample(struct sample *sample)
{
	__builtin_memset(&sample->key, 0, sizeof(sample->key));
	sample->began = sample->events = sample->since = sample->until = 0;
	sample->loss = LOSS_NONE;
}

/* In place of begin_sample(), for a process that has been sent, and need not be the current one. */
static __always_inline void begin_process_sample(struct sample *sample, __u64 process, __u32 payer)
{
	clear_sample(sample);
	__builtin_memset(&sample->wait, 0, sizeof(sample->wait));
	sample->key.process = process;
	sample->payer = payer;
	sample->tid = 0;
}

/* For a task in scope. False if a rule in the config leaves its process out. */
static __always_inline bool begin_sample(const struct control *control, struct sample *sample,
					 struct task_struct *task, bool sweeping)
{
	const struct executable *kept;
	const __u32 *verdict;

	clear_sample(sample);
	/* A sweep's time shows as the collector's own. */
	sample->began = sweeping ? 0 : bpf_ktime_get_ns();
	BPF_CORE_READ_STR_INTO(&sample->key.thread, task, comm);
	sample->tid = visible_id(control, task);
	sample->process.pid = visible_pid(control, task);
	identify_process(task, &sample->process);
	sample->key.process = sample->process.id;
	sample->payer = payer_of(sample->process.user);

	verdict = bpf_map_lookup_elem(&sent_processes, &sample->key.process);
	if (verdict)
		return *verdict == PROCESS_WANTED;
	/* The verifier does not let a program that may sleep trust another task as the leader. */
	kept = bpf_task_storage_get(&executables, sweeping ? task : task->group_leader, NULL, 0);
	if (!send_process(task, &sample->process, kept))
		sample->loss = LOSS_RING_FULL;
	return true;
}

/* Sends a stack of `size` bytes, unless this bucket has had it from the same user. The collector
 * may have refused it from another. */
static __always_inline void send_stack(struct sample *sample, struct stack_record *header,
				       void *words, __u64 size)
{
	const struct control *control = get_control();
	__u32 slot = (header->id + sample->payer) % SENT_STACK_SLOTS;
	__u64 *sent = bpf_map_lookup_elem(&sent_stacks, &slot);
	struct bpf_dynptr record;
	__u64 mark;

	if (!control || !sent)
		return;
	mark = header->id + control->epoch;
	if (*sent == mark)
		return;
	if (!take_ring_share(sample->payer, sizeof(*header) + size)) {
		sample->loss = LOSS_RING_FULL;
		return;
	}
	header->payer = sample->payer;
	if (bpf_ringbuf_reserve_dynptr(&records, sizeof(*header) + size, 0, &record)) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		sample->loss = LOSS_RING_FULL;
		return;
	}
	bpf_dynptr_write(&record, 0, header, sizeof(*header), 0);
	bpf_dynptr_write(&record, sizeof(*header), words, size, 0);
	bpf_ringbuf_submit_dynptr(&record, lazy_wakeup(&records));
	*sent = mark;
}

GLOBAL __u64 hash_user_stack(const struct user_stack *stack)
{
	__u64 hash;

	if (!stack)
		return 0;
	hash = mix(stack->count, (__u64)stack->end << 32);
	for (__u64 i = 0; i < USER_STACK_WORDS && i < stack->count;
	     i = bounded(i + 1, USER_STACK_WORDS))
		hash = mix(hash, stack->words[i]);
	return hash;
}

GLOBAL int keep_user_stack(struct sample *sample, struct user_stack *stack)
{
	struct stack_record header = { RING_STACK };

	if (!sample || !stack || stack->end == STACK_NONE)
		return 0;
	header.id = sample->key.user_stack = hash_user_stack(stack);
	header.end = stack->end;
	header.count = stack->count;
	send_stack(sample, &header, stack->words,
		   bounded(stack->count, USER_STACK_WORDS) * sizeof(__u64));
	return 0;
}

/* Gives the sample labels of its own. They travel as a stack does: the key has an id, and the text
 * goes through the ring once in each bucket. The text's first `size` bytes are a name and a value
 * in turn, each ended by a NUL. This zeroes the rest of their last word. */
GLOBAL int keep_own_labels(struct sample *sample, struct own_labels *labels, __u64 size)
{
	struct stack_record header = { RING_STACK };
	__u64 count = (size + sizeof(__u64) - 1) / sizeof(__u64);
	__u64 hash = mix(size, 1);

	if (!sample || !labels || !count || count > OWN_LABEL_WORDS)
		return 0;
	labels->words[bounded(count - 1, OWN_LABEL_WORDS - 1)] &= ~0ULL >> (-size & 7) * 8;
	for (__u64 i = 0; i < OWN_LABEL_WORDS && i < count; i = bounded(i + 1, OWN_LABEL_WORDS))
		hash = mix(hash, labels->words[i]);
	header.id = sample->key.labels = hash;
	header.count = count;
	send_stack(sample, &header, labels->words, bounded(count, OWN_LABEL_WORDS) * sizeof(__u64));
	return 0;
}

/* Call it after a walk of the task's stack. */
static __always_inline void take_own_labels(struct scratch *scratch, struct task_struct *task,
					    bool sleeping)
{
	__u64 size = find_thread_labels(&scratch->labels, &scratch->walk, task,
					scratch->sample.key.process, sleeping);

	if (size)
		keep_own_labels(&scratch->sample, &scratch->labels.labels, size);
}

static __always_inline void take_user_stack(struct scratch *scratch, struct task_struct *task,
					    __u32 max_words)
{
	struct sample *sample = &scratch->sample;

	scratch->walk.payer = sample->payer;
	unwind_user_stack(&scratch->walk, task, sample->process.pid, sample->tid, max_words);
	keep_user_stack(sample, &scratch->walk.stack);
	take_own_labels(scratch, task, false);
}

/* Replaces addresses by words that can be named later, and hashes them. */
GLOBAL __u64 hash_kernel_stack(struct sample *sample, __u64 count, __u32 leaf_is_caller)
{
	__u64 hash = mix(count, ~0ULL);

	if (!sample)
		return 0;
	sample->kernel_words[0] += !leaf_is_caller;
	for (__u64 i = 0; i < KERNEL_STACK_WORDS && i < count;
	     i = bounded(i + 1, KERNEL_STACK_WORDS)) {
		sample->kernel_words[i] = kernel_word(sample->kernel_words[i] - 1);
		hash = mix(hash, sample->kernel_words[i]);
	}
	return hash;
}

/* `size` is what the helper that filled `kernel_words` returned. */
GLOBAL int keep_kernel_stack(struct sample *sample, long size, __u32 leaf_is_caller)
{
	struct stack_record header = { RING_STACK };

	if (!sample || size <= 0 || size > sizeof(sample->kernel_words))
		return 0;
	header.count = (__u64)size / sizeof(__u64);
	header.id = hash_kernel_stack(sample, header.count, leaf_is_caller);
	sample->key.kernel_stack = header.id;
	send_stack(sample, &header, sample->kernel_words,
		   bounded(size, sizeof(sample->kernel_words)));
	return 0;
}

/* Of a task that is off the CPU. The kernel leaves the scheduler's own frames out. */
static __always_inline void take_sleeping_kernel_stack(struct sample *sample,
						       struct task_struct *task)
{
	long size = bpf_get_task_stack(task, sample->kernel_words, sizeof(sample->kernel_words), 0);

	keep_kernel_stack(sample, size, true);
}

static __always_inline enum loss_cause add_to_set(struct control *control, __u32 set,
						  const struct sample_key *key,
						  struct sample_count first)
{
	void *counts = bpf_map_lookup_elem(&count_sets, &set);
	struct sample_count *count;

	if (!counts)
		return LOSS_MAP_FULL;
	count = bpf_map_lookup_elem(counts, key);
	if (!count) {
		struct set_totals *totals = &control->sets[set & 1];
		__u32 *own = &totals->entries_of[bounded(first.payer, PAYER_COUNT - 1)];

		if (!share_room(*own, totals->entries, 2 * control->crowded))
			return LOSS_MAP_FULL;
		if (!bpf_map_update_elem(counts, key, &first, BPF_NOEXIST)) {
			__sync_fetch_and_add(own, 1);
			if (__sync_fetch_and_add(&totals->entries, 1) == control->crowded)
				notify(RING_CROWDED);
			return LOSS_NONE;
		}
		/* Another CPU may have been first. */
		count = bpf_map_lookup_elem(counts, key);
		if (!count)
			return LOSS_MAP_FULL;
	}
	__sync_fetch_and_add(&count->samples, first.samples);
	__sync_fetch_and_add(&count->nanoseconds, first.nanoseconds);
	if (first.events)
		__sync_fetch_and_add(&count->events, first.events);
	if (count->threshold < first.threshold)
		count->threshold = first.threshold;
	return LOSS_NONE;
}

static __always_inline enum time_type time_type_of(const struct sample *sample,
						   const struct sample_key *key)
{
	if (key->kind != SAMPLE_THREAD || hint_is_tick(key->hint))
		return TIME_OF_SAMPLE;
	if (key->hint == HINT_RUNQUEUE)
		return sample->wait.throttled ? TIME_OF_THROTTLING : TIME_OF_SAMPLE;
	return sample->wait.polling ? TIME_OF_POLLING : TIME_OF_SAMPLE;
}

static __always_inline void send_time(struct control *control, __u32 set,
				      const struct sample *sample, const struct sample_key *key,
				      __u64 weight)
{
	__u64 until = sample->until ?: sample->began ?: bpf_ktime_get_ns();
	struct time_record *record = reserve_time(control, set);

	if (!record)
		return;
	*record = (struct time_record){ .since = sample->since ?: until,
					.until = until,
					.sample = { sample_key_hash(key), weight },
					.tid = sample->tid,
					.set = set,
					.type = time_type_of(sample, key) };
	submit_time(record);
}

/* Adds the sample to the active map, or to the count of its cause of loss. */
GLOBAL int count_sample(struct sample *sample, __u32 hint, __u64 nanoseconds)
{
	struct control *control = get_control();
	struct sample_count count = { 1, nanoseconds };
	struct tally *tally;
	struct sample_key key; /* Linux 6.1 takes no key from a global function's argument */
	__u32 set;

	if (!sample || !control)
		return 0;
	set = *(volatile __u32 *)&control->active_set & 1;
	tally = hint_is_tick(hint) ? &control->sets[set].ticks : &control->sets[set].waits;
	key = sample->key;
	key.hint = hint;
	count.events = sample->events;
	count.payer = sample->payer;
	if (!hint_is_tick(hint))
		count.threshold = sample->wait.threshold;
	if (!sample->loss)
		sample->loss = add_to_set(control, set, &key, count);
	if (!sample->loss)
		send_time(control, set, sample, &key, nanoseconds);
	__sync_fetch_and_add(&tally->taken, 1);
	if (sample->began)
		__sync_fetch_and_add(&tally->busy, bpf_ktime_get_ns() - sample->began);
	sample->began = 0;
	if (sample->loss)
		__sync_fetch_and_add(sample->loss == LOSS_RING_FULL ? &tally->lost[LOSS_RING_FULL] :
								      &tally->lost[LOSS_MAP_FULL],
				     1);
	return 0;
}

static __always_inline bool is_captured(const struct control *control, struct task_struct *task)
{
	__u32 pid;

	if (!control->capture_period)
		return false;
	pid = visible_pid(control, task);
	return bpf_map_lookup_elem(&captured_pids, &pid);
}

/* Sends the sample to the running captures, with its time and thread. */
GLOBAL int send_event(struct sample *sample, __u32 hint, __u64 time, __u64 duration, __u32 cookie)
{
	struct control *control = get_control();
	struct event_record *event = NULL;

	if (!sample || !control)
		return 0;
	if (sample->loss != LOSS_RING_FULL)
		event = bpf_ringbuf_reserve(&records, sizeof(*event), 0);
	if (!event) {
		__sync_fetch_and_add(&control->capture_lost, 1);
		return 0;
	}
	*event = (struct event_record){ .type = RING_EVENT,
					.pid = sample->process.pid,
					.tid = sample->tid,
					.cookie = cookie,
					.time = time,
					.duration = duration,
					.key = sample->key };
	event->key.hint = hint;
	bpf_ringbuf_submit(event, lazy_wakeup(&records));
	return 0;
}
