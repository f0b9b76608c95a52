/* Makes one frame of a function that a JIT compiles many times: at each tier, and in each run. */
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

/* Gives the frame for a name from a perf map or a jitdump. Its strings are in `scratch`. */
struct frame jit_tidy(const char *name, struct buf *scratch);
