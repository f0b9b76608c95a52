/* The usual names of the files that hold a language's runtime. A name proves nothing: it only says
 * which files are worth reading before they are sampled. */
#pragma once

#include <stdbool.h>

/* As /usr/bin/python3.11, libnode.so.108 or java. */
bool looks_like_runtime_file(const char *path);
