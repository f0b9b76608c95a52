/* Where each version of CPython keeps what is read from it. */
#pragma once

#include "base/cursor.h"
#include "bpf/runtimes/python/layout.h"

#define PYTHON_OLDEST	       9 /* minor versions */
#define PYTHON_NEWEST	       14
#define PYTHON_FIRST_PUBLISHED 13   /* with a _Py_DebugOffsets at the start of _PyRuntime */
#define PYTHON_PUBLISHED_SIZE  1024 /* which this much covers */

/* The start of a _Py_DebugOffsets, which all versions share. */
struct python_published {
	char cookie[8];
	uint64_t version; /* as PY_VERSION_HEX */
	uint64_t free_threaded;
};

/* Fills in the layout and the sizes, for a minor version that is supported. `published` is the
 * start of _PyRuntime. Returns false if what it holds is out of bounds. */
bool python_lay_out(unsigned int minor, struct cursor published, struct python_description *ret);
