/* Asks the kernel what BPF sees, through the program in bpf/unwind/probe.h. Thread-safe. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "bpf/unwind/records.h"

struct probe {
	int program;
	struct unwind_control *control;
	pthread_mutex_t lock;
};

/* The key under which BPF knows an open file, or 0. */
uint64_t probe_file_key(struct probe *probe, int fd);

/* Whether an open file comes from a FUSE server that any user may be running, which can report any
 * owner. It sees through overlays. */
bool probe_file_is_users_fuse(struct probe *probe, int fd);

/* Whether BPF finds mappings where they are: -ENOTSUP if this kernel keeps them another way. */
MUST_CHECK int probe_test_mappings(struct probe *probe, struct error *err);
