/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Searches a process's labels for the keys that the user has named, and copies those values and no
 * others. BPF does so for threads, and the collector for parked goroutines, both with this code.
 *
 * The search goes a step at a time, so that a step whose read misses can be undone and made again.
 * Whoever includes this first defines
 *
 *   struct label_memory    with a member `fetched`, of 2 * LABEL_VALUE_SIZE bytes;
 *   label_fetch()          which reads into that, and returns 0 if it cannot;
 *   label_copy_text()      which copies as bpf_probe_read_kernel_str() does;
 *   LABEL_FUNCTION         the attributes of a function that the verifier checks alone.
 *
 * The layouts are those of Go's runtime/pprof/label.go and runtime/map.go, and of OpenTelemetry's
 * proposal 4947. The memory is untrusted. */
#pragma once

#include "bpf/base/verifier.h"
#include "bpf/labels/state.h"

#define LABEL_MAX_STEPS	 160
#define LABEL_VALUE_SIZE 256 /* with its NUL; a longer value is cut */
#define LABEL_KEY_SIZE	 (LABEL_KEY_WORDS * 8)

#define GO_STRING_SIZE	   16
#define GO_MAP_LOG_BUCKETS 9
#define GO_MAP_BUCKETS	   16
#define GO_BUCKET_SLOTS	   8 /* it has a mark for each, their keys, their values, and a link */
#define GO_BUCKET_KEYS	   8
#define GO_BUCKET_VALUES   136
#define GO_BUCKET_OVERFLOW 264
#define GO_BUCKET_SIZE	   272
#define GO_LEAST_FULL_MARK 5

#define OTEL_VALID	24 /* then the flags, and two bytes with the size of the attributes */
#define OTEL_ATTRIBUTES 28

/* 0 if it cannot be read. */
static __always_inline __u64 label_number(struct label_memory *memory, __u64 address, __u64 size)
{
	void *word = memory->fetched;

	*(__u64 *)word = 0;
	return address && label_fetch(memory, address, size) ? *(__u64 *)word : 0;
}

/* `labels` is what a goroutine's `labels` points at, or the address of a thread's context. */
LABEL_FUNCTION int label_search_begin(struct label_search *search, struct label_memory *memory,
				      __u64 labels)
{
	if (!search || !memory)
		return 0;

	struct label_position *at = &search->at;

	__builtin_memset(search->values, 0, sizeof(search->values));
	*at = (struct label_position){ .stage = labels ? LABEL_SCANNING : LABEL_DONE };
	if (!labels)
		return 0;
	if (search->source.format == LABELS_OTEL) {
		__u64 head = label_number(memory, labels + OTEL_VALID, 4);

		at->next = labels + OTEL_ATTRIBUTES;
		at->end = at->next + ((__u8)head == 1 ? head >> 16 : 0);
	} else if (search->source.format == LABELS_GO_SLICE) {
		at->next = label_number(memory, labels, 8);
		at->end = at->next + label_number(memory, labels + 8, 8) * 2 * GO_STRING_SIZE;
	} else if ((labels = label_number(memory, labels, 8))) {
		__u64 log = label_number(memory, labels + GO_MAP_LOG_BUCKETS, 1);

		at->next = label_number(memory, labels + GO_MAP_BUCKETS, 8);
		at->end = at->next ? at->next + ((__u64)GO_BUCKET_SIZE << (log & 7)) : 0;
	}
	return 0;
}

/* Whether what has been fetched, with zeroes after it, is that key. */
LABEL_FUNCTION int label_is_key(struct label_memory *memory, const struct label_keys *keys,
				__u64 index)
{
	if (!memory || !keys)
		return 0;

	const struct label_key *key = &keys->items[bounded(index, LABEL_KEYS_MAX - 1)];
	const void *fetched = memory->fetched;
	__u64 differences = 0;

	for (int i = 0; i < LABEL_KEY_WORDS; i++)
		differences |= key->words[i] ^ ((const __u64 *)fetched)[i];
	return key->size && !differences;
}

/* The arguments are the addresses of two Go strings. */
LABEL_FUNCTION int label_take_go_pair(struct label_search *search, struct label_memory *memory,
				      __u64 key, __u64 value)
{
	if (!search || !memory)
		return 0;

	__u64 size = label_number(memory, key + 8, 8), text = label_number(memory, key, 8);
	void *fetched = memory->fetched;

	for (int i = 0; i < LABEL_KEY_WORDS; i++)
		((volatile __u64 *)fetched)[i] = 0;
	if (size >= LABEL_KEY_SIZE || !label_fetch(memory, text, size))
		return 0;
	for (__u64 i = 0; i < LABEL_KEYS_MAX; i = bounded(i + 1, LABEL_KEYS_MAX)) {
		if (search->keys.items[i].size != size || !label_is_key(memory, &search->keys, i))
			continue;
		search->values[i].address = label_number(memory, value, 8);
		search->values[i].size = label_number(memory, value + 8, 8);
		break;
	}
	return 0;
}

static __always_inline void label_scan_go_map(struct label_search *search,
					      struct label_memory *memory)
{
	struct label_position *at = &search->at;
	__u64 slot = at->slot % GO_BUCKET_SLOTS;

	if (!at->bucket) {
		at->bucket = at->next;
		at->next += GO_BUCKET_SIZE;
	}
	if (label_number(memory, at->bucket + slot, 1) >= GO_LEAST_FULL_MARK)
		label_take_go_pair(search, memory,
				   at->bucket + GO_BUCKET_KEYS + slot * GO_STRING_SIZE,
				   at->bucket + GO_BUCKET_VALUES + slot * GO_STRING_SIZE);
	if (++at->slot % GO_BUCKET_SLOTS == 0)
		at->bucket = label_number(memory, at->bucket + GO_BUCKET_OVERFLOW, 8);
}

/* An attribute is its key's index, its size and its value. Of two with one key, the later counts.
 */
static __always_inline void label_scan_context(struct label_search *search,
					       struct label_memory *memory)
{
	struct label_position *at = &search->at;
	__u64 head = label_number(memory, at->next, 2);
	struct label_value value = { at->next + 2, head >> 8 };

	at->next = value.address + value.size;
	for (__u64 i = 0; i < LABEL_KEYS_MAX; i = bounded(i + 1, LABEL_KEYS_MAX)) {
		if (search->source.indexes[i] == (__u8)head && at->next <= at->end) {
			search->values[i] = value;
			break;
		}
	}
}

/* A value ends at its first NUL, or it could pass for more labels. */
static __always_inline void label_copy_pair(struct label_search *search,
					    struct label_memory *memory)
{
	const __u64 room = sizeof(search->labels.text);
	struct label_position *at = &search->at;
	__u64 index = bounded(at->slot++, LABEL_KEYS_MAX - 1);
	__u64 size = bounded(search->values[index].size, LABEL_VALUE_SIZE - 1);
	char *text = search->labels.text;

	if (at->slot >= search->keys.count)
		at->stage = LABEL_DONE;
	if (!size || at->size + search->keys.items[index].size + size + 2 > room ||
	    !label_fetch(memory, search->values[index].address, size))
		return;
	memory->fetched[bounded(size, LABEL_VALUE_SIZE - 1)] = 0;
	at->size += label_copy_text(text + bounded(at->size, room), LABEL_KEY_SIZE,
				    search->keys.items[bounded(index, LABEL_KEYS_MAX - 1)].words);
	at->size +=
		label_copy_text(text + bounded(at->size, room), LABEL_VALUE_SIZE, memory->fetched);
}

/* Call it until the stage is LABEL_DONE. The first `at.size` bytes of `labels` are then the result.
 */
LABEL_FUNCTION int label_search_step(struct label_search *search, struct label_memory *memory)
{
	if (!search || !memory)
		return 0;

	struct label_position *at = &search->at;

	if (at->stage == LABEL_COPYING) {
		label_copy_pair(search, memory);
	} else if ((at->next >= at->end && !at->bucket) ||
		   ++at->steps > LABEL_MAX_STEPS - 2 * LABEL_KEYS_MAX) {
		*at = (struct label_position){ .stage = LABEL_COPYING };
	} else if (search->source.format == LABELS_OTEL) {
		label_scan_context(search, memory);
	} else if (search->source.format == LABELS_GO_MAP) {
		label_scan_go_map(search, memory);
	} else {
		label_take_go_pair(search, memory, at->next, at->next + GO_STRING_SIZE);
		at->next += 2ULL * GO_STRING_SIZE;
	}
	return 0;
}
