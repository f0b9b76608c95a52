/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the collector tells BPF about --sample-label: which labels may be read from processes'
 * memory, and where each process keeps its own. */
#pragma once

#include <linux/types.h>

#define LABEL_KEYS_MAX	  8
#define LABEL_KEY_WORDS	  8
#define LABEL_SOURCES_MAX 4096

/* Its unused bytes are zero, and the last always is. */
struct label_key {
	__u64 size;
	__u64 words[LABEL_KEY_WORDS];
};

struct label_keys {
	__u64 count;
	struct label_key items[LABEL_KEYS_MAX];
};

enum label_format {
	LABELS_GO_MAP,	 /* up to Go 1.23 */
	LABELS_GO_SLICE, /* since then */
	LABELS_OTEL,	 /* OpenTelemetry's thread context */
};

#define LABEL_NO_INDEX 0xffff

/* In "label_sources", under the id of a process. */
struct label_source {
	__u32 format; /* enum label_format */

	/* A thread-local variable points at the `g`, or at the context. It is at `offset` from the
	 * thread pointer, or if `module` is not 0, from that library's block. The thread has a
	 * table of those blocks, with entries of this size. */
	__u32 module, entry_size;
	__s32 offset;

	__u16 m_curg, g_labels;	       /* offsets, for Go */
	__u16 indexes[LABEL_KEYS_MAX]; /* by which the process's contexts refer to each key */
};
