/* Downloads a debug file from the debuginfod servers that the user named. For a worker only. */
#pragma once

#include "targets/workers.h"

#define DEBUGINFOD_MAX_BYTES GIB(2)

/* Adds the debug files for extract_names(), whose request goes on with the build id and then each
 * server's URL, as strings. The files have no names, and are under $TMPDIR or /var/tmp. -ENOENT if
 * every server says that it has none. */
worker_task debuginfod_download;
