/* A line on standard error that shows long work going on. It appears only on a terminal, after
 * half a second, and is erased when the work ends. */
#pragma once

#include "base/macros.h"

struct progress;

/* `expected` is how long it should take, in nanoseconds, or 0. NULL where nothing is shown. */
PRINTF(2, 3) struct progress *progress_begin(int64_t expected, const char *format, ...);
void progress_end(struct progress *progress);
DEFINE_AUTO(progress, progress_end);
