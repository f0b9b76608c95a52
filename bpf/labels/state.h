/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The state of one search for a sample's labels, which search.h makes. */
#pragma once

#include "bpf/labels/keys.h"
#include "bpf/shared.h"

enum label_stage { LABEL_STARTING, LABEL_SCANNING, LABEL_COPYING, LABEL_DONE };

/* All that must be put back to undo a step. */
struct label_position {
	__u64 stage;
	__u64 next, end; /* the entries or buckets that are still to be scanned */
	__u64 bucket;	 /* of a Go map, or 0 between two */
	__u64 slot;	 /* in that bucket, or the key whose value is copied next */
	__u64 steps;
	__u64 size; /* of the text so far */
};

struct label_value {
	__u64 address, size;
};

struct label_search {
	struct label_keys keys;
	struct label_source source;
	struct label_position at, before_step;
	struct label_value values[LABEL_KEYS_MAX]; /* for each key; of size 0 if it has none */
	struct own_labels labels;
	char slack[256]; /* the verifier cannot see that no value goes past the labels' end */
};
