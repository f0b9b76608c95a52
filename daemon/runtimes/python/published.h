/* Reads the offsets that CPython publishes for debuggers from 3.13 on, in _Py_DebugOffsets.
 *
 * That table has no names, and each release inserts members in it. But it is made of groups, one
 * for each of CPython's structures: the structure's size, and then offsets within it. So a group is
 * found by what its numbers look like, and a new release is likely to need no change here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtimes/python/layout.h"

#define PYTHON_PUBLISHED_WORDS 256 /* twice as many as there are */

/* The start of _PyRuntime. */
struct python_published {
	char cookie[8];
	uint64_t version; /* as PY_VERSION_HEX */
	uint64_t free_threaded;
	uint64_t words[PYTHON_PUBLISHED_WORDS];
};

/* The table is untrusted. Returns false, and leaves `ret` alone, if it lacks a group. */
bool python_read_published(const struct python_published *published, struct python_layout *ret);
