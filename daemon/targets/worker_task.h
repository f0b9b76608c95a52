/* What a sealed worker runs. workers.h has it run. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

#define WORKER_FILES 3

/* Runs in a worker, with descriptors that are -1 where there is no file. A file may take the worker
 * over, so whoever reads the reply must check it. */
typedef int worker_task(struct cursor request, int files[WORKER_FILES], struct buf *reply,
			struct error *err);

/* For a task: has the order's `find_file` open one more file. Gives its descriptor, or -1. */
int worker_ask_for_file(const char *name);
