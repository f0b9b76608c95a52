/* Paths as text. Nothing here looks at a file system. */
#pragma once

#include "base/buf.h"

/* Appends a path without "." and with no ".." that can be left out. */
void path_add_tidy(struct buf *out, const char *path);
