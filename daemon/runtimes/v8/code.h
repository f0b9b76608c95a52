/* Finds what an optimising compiler has inlined at an address. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_MAX_INLINED (SYMBOLS_MAX_FRAMES - 1)

/* Gives the SharedFunctionInfos of the functions inlined at the sighting's site, innermost first,
 * and their number. That is 0 unless the code is still there, and is the sighted function's own. */
size_t v8_code_inlined(struct v8_heap *heap, const struct v8_sighting *sighting,
		       uint64_t ret[V8_MAX_INLINED]);
