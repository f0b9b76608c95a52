/* Says why a thread waited: from BPF's reading of its system call, and where that cannot tell,
 * from the names in its stack. */
#pragma once

#include "bpf/shared.h"
#include "profile/capture.h"

/* `leaf` is the stack's node in `stacks`. */
enum wait_cause find_wait_cause(enum wait_hint hint, struct profile *stacks, uint32_t leaf);
