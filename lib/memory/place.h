/* Names a place in the source, for a sentence. */
#pragma once

#include "base/buf.h"

/* Appends "price (cart.go:12)". A script's function has its file in its name already, and gets only
 * the line. `file` may be NULL or empty, and `line` 0. */
void place_describe(struct buf *out, const char *name, const char *file, uint32_t line);
