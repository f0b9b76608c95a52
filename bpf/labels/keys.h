/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The names of the labels that may be read from a process's memory: those of --sample-label. */
#pragma once

#include <linux/types.h>

#define LABEL_KEYS_MAX	8
#define LABEL_KEY_WORDS 8

/* Its unused bytes are zero, and the last always is. */
struct label_key {
	__u64 size;
	__u64 words[LABEL_KEY_WORDS];
};

struct label_keys {
	__u64 count;
	struct label_key items[LABEL_KEYS_MAX];
};
