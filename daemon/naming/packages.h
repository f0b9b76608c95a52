/* Which package would give a stripped file its names. */
#pragma once

#include "base/buf.h"

/* Appends words that can follow "Install", such as "redis-tools-dbgsym (from Debian's debug
 * archive)", or nothing if no package owns the path. `root` is as in locate.h.
 * It may read all of dpkg's file lists, so it is for a background thread. */
void debug_package_for(int root, const char *path, struct buf *out);
