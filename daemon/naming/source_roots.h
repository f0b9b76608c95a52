/* Decides how much of each source file's path only says where it was built. What is left is part of
 * a function's identity, so it must stay the same when the next release is built in another folder,
 * and must differ for two functions of one name. For a worker only. */
#pragma once

#include "base/buf.h"
#include "binary/details.h"

/* The length of the folder that holds both a tidy path and the folder that it was compiled in. */
uint32_t source_path_shared_root(const char *path, const char *compiled_in);

/* Sets the `root` of every origin, each of which comes with the shared root above, or with 0. */
void source_roots_settle(function_vec *functions, const inlined_vec *inlines);
