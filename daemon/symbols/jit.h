/* Names generated code, from the perf maps and jitdump files that JITs write.
 * Files are read a piece at a time, and all processes share a budget. For one thread. */
#pragma once

#include "symbols/symbols.h"

#define JIT_DEFAULT_BUDGET MIB(8)

struct jit_names;

/* A budget of 0 is the default. */
ALLOCATES struct jit_names *jit_names_new(size_t budget);
void jit_names_free(struct jit_names *jit);
DEFINE_AUTO(jit_names, jit_names_free);

/* Says that a process runs generated code, so that its files are found while it lives. Optional and
 * cheap to repeat. `image` is any number that differs once the pid is reused or has exec'd. */
void jit_names_watch(struct jit_names *jit, pid_t pid, uint64_t image);

/* Adds the frame for an address to the profile: `[jit]` if it has no name. The first call for a
 * process in each bucket reads what its files have gained. */
void jit_names_name(struct jit_names *jit, pid_t pid, uint64_t image, uint64_t address,
		    struct profile *profile, struct named_offset *ret);

/* Call after each bucket: forgets processes that have gone. */
void jit_names_end_bucket(struct jit_names *jit);

size_t jit_names_bytes(const struct jit_names *jit);
