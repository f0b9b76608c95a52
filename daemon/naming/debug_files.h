/* Finds a program's debug files, by build id or debuglink, in the places where GDB looks. */
#pragma once

#include "naming/cache.h"
#include "naming/extract.h"

/* For a job, with the lock, which it lets go of. Sets FILE_DEBUG and FILE_SHARED_DEBUG, each to a
 * descriptor or -1, and returns a hash that differs for another debug file. Never 0. */
uint64_t debug_files_find(const struct symbols *symbols, const struct mapped_file *file,
			  int files[FILE_ROLES]);

/* The same for split DWARF, by a name that a worker asked for. The worker checks that it is the
 * program's. Gives a descriptor, or -1. */
int debug_files_find_split(const struct symbols *symbols, const struct mapped_file *file,
			   const char *name);
