/* Where each version of CPython keeps what is read from it. */
#pragma once

#include "base/macros.h"
#include "runtimes/python/published.h"

#define PYTHON_OLDEST	       9 /* minor versions */
#define PYTHON_FIRST_PUBLISHED 13
#define PYTHON_NEWEST_TESTED   15

/* Fills in the layout and the sizes, for a minor version from the oldest on. Returns false if what
 * the version publishes cannot be read, or is out of bounds. */
bool python_lay_out(unsigned int minor, const struct python_published *published,
		    struct python_description *ret);
