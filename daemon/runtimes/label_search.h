/* Makes BPF's search for a sample's labels in the collector. For a job. */
#pragma once

#include "bpf/labels/keys.h"
#include "bpf/shared.h"
#include "runtimes/runtime.h"

/* `address` is as for label_search_begin(). Fills in the zeroed `ret`, and returns its size. */
size_t labels_search(const struct runtime_process *process, const struct label_keys *keys,
		     const struct label_source *source, uint64_t address, struct own_labels *ret);
