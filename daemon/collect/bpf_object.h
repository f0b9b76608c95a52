/* The BPF programs, as compiled from bpf/sampler.bpf.c and built into the daemon. */
#pragma once

#include <bpf/libbpf.h>

/* Opens them, for the caller to set up and load. NULL, with errno, on failure. */
struct bpf_object *sampler_open(bool with_late_runtimes);

/* The compiler that built them, such as "clang 19.1.7". Ask before they are loaded. */
const char *sampler_compiler(const struct bpf_object *object);
