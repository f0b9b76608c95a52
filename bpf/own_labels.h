/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Gives a sample labels of its own, such as a request's route. They travel as a stack does: the
 * sample's key has an id, and the text goes through the ring once in each bucket. */
#pragma once

#include "bpf/sample.h"

/* Call it after begin_sample(). The text's first `size` bytes are a name and a value in turn, each
 * ended by a NUL. This zeroes the rest of their last word. */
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
