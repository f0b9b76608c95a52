/* HotSpot 11 and later. bpf/runtimes/hotspot/hotspot.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;

/* These are for a job that reads frames which are on no thread's stack. Each learns a frame's
 * names, and gives the words that BPF would push for it. They return the number of words, or 0 if
 * the frame cannot be read. `method` and `bytecode` are addresses, and the second may be 0. */
size_t hotspot_method_words(struct runtime_process *process, uint64_t method, uint64_t bytecode,
			    __u64 words[2]);
size_t hotspot_code_words(struct runtime_process *process, uint64_t return_address, __u64 words[2]);
