/* Which package would give a stripped file its names. */
#pragma once

#include "base/buf.h"
#include "targets/jobs.h"

/* Appends words that can follow "Install", such as "redis-tools-dbgsym (from Debian's debug
 * archive)", or nothing if no package owns the path.
 * It may read all of dpkg's file lists, in the process's root: call it without the lock. */
void debug_package_for(struct process_ids ids, const char *path, struct buf *out);
