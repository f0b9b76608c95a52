/* The V8 of Node 18 and later. bpf/runtimes/v8/v8.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

/* Generated code that is no JavaScript function's. */
#define FRAME_WASM   "[wasm]"
#define FRAME_REGEXP "[regexp]"

extern const struct runtime v8_runtime;
