/* CPython 3.9 to 3.14. bpf/runtimes/python/python.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

/* Stands between the interpreter and libc in a thread that waits for the GIL. */
#define FRAME_GIL "[GIL]"

extern const struct runtime python_runtime;
