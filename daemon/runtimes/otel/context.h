/* OpenTelemetry's process context (its proposal 4719), in which a process lists the keys that its
 * threads' contexts refer to by number. For a job. The memory is untrusted. */
#pragma once

#include "bpf/labels/keys.h"
#include "runtimes/runtime.h"

/* The address of the process's context, or 0 if it has none. */
uint64_t otel_find_context(pid_t pid);

/* Sets the source's `indexes`, unless the context is still the one that was published at
 * `*published`. Returns 1 if it has set them and that time, and 0 if it is the same. -EAGAIN if
 * there is no context there, or one that says nothing of threads; -ENOTSUP for an unknown format.
 */
int otel_read_keys(const struct runtime_process *process, uint64_t context,
		   const struct label_keys *keys, uint64_t *published, struct label_source *source);
