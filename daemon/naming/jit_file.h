/* Finds and decodes the two formats that Linux's perf reads: perf maps and jitdump
 * (tools/perf/Documentation/jit-interface.txt and jitdump-specification.txt). */
#pragma once

#include "targets/jobs.h"
#include "targets/workers.h"

enum jit_format { JIT_PERF_MAP, JIT_DUMP, JIT_FORMAT_COUNT };

struct jit_file {
	int fd; /* -1 for none */
	enum jit_format format;
	ino_t inode;
};

/* These two can block. The process's perf map, or else with `or_dump` its jitdump, which takes
 * longer to look for. */
struct jit_file jit_file_find(pid_t pid, struct process_ids ids, bool or_dump);

/* Its size, and when it was last written, on the monotonic clock. */
bool jit_file_measure(const struct jit_file *file, uint64_t *size, int64_t *time);

/* How far a file has been read. All zeroes is its start. */
struct jit_progress {
	uint64_t offset, tail_hash;
};

struct jit_request {
	uint64_t format;
	struct jit_progress from;
	uint64_t max_bytes; /* of the file, about */
};

/* Reads whole entries. The reply is a struct jit_progress, and then input for jit_map_add(). */
worker_task jit_file_decode;
