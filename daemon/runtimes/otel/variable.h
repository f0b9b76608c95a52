/* Finds otel_thread_ctx_v1, the thread-local variable that points at a thread's context. The
 * program or any library may export it, with any model of access but the local-dynamic one. */
#pragma once

#include "bpf/labels/keys.h"
#include "runtimes/runtime.h"
#include "targets/mapped.h"

/* For a job. Sets the source's `module`, `entry_size` and `offset`. False if it is not found. */
bool otel_find_variable(const struct runtime_process *process, struct process_ids ids,
			struct probe *probe, struct worker_pool *workers,
			struct label_source *source);

/* Its part in a worker. The request is the offset in the file at which some of its code is mapped.
 */
worker_task otel_examine_file;
