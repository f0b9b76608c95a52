/* Names generated code, from the perf maps and jitdump files that JITs write.
 * Files are read a piece at a time, and all processes share a budget. For one thread. */
#pragma once

#include "naming/jit_map.h"
#include "naming/symbols.h"

#define JIT_DEFAULT_BUDGET MIB(8)

struct jit_names;

/* A budget of 0 is the default. */
ALLOCATES struct jit_names *jit_names_new(size_t budget);
void jit_names_free(struct jit_names *jit);
DEFINE_AUTO(jit_names, jit_names_free);

/* Says that a process runs generated code, so that its files are found while it lives. Optional and
 * cheap to repeat: entries are dated as finely as it is called. `image` is any number that differs
 * once the pid is reused or has exec'd. Returns whether the process has such a file. */
bool jit_names_watch(struct jit_names *jit, pid_t pid, uint64_t image);

/* Adds the frame for an address to the profile: `[jit]` if it has no name. `time` is the sample's,
 * on the monotonic clock, or JIT_LATEST. It reads what the process's files have gained, in the
 * first call of each bucket and whenever they have been seen to grow. */
void jit_names_name(struct jit_names *jit, pid_t pid, uint64_t image, uint64_t address,
		    int64_t time, struct profile *profile, struct named_offset *ret);

/* Call after each bucket: forgets processes that have gone. */
void jit_names_end_bucket(struct jit_names *jit);

size_t jit_names_bytes(const struct jit_names *jit);
