/* CPython 3.9 and later. bpf/runtimes/python/python.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime python_runtime;
