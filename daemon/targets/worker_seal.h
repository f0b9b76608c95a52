/* What confines the helper process and its workers. None of it can be undone. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define WORKER_MEMORY	   MIB(384)
#define WORKER_CPU_SECONDS 120

/* Closes every descriptor but standard error and `keep`, takes a user id of its own if it is root,
 * and gives up all capabilities. */
MUST_CHECK int seal_drop_privileges(int keep, struct error *err);

/* As fork(), but the child alone becomes the first choice of the out-of-memory killer. */
pid_t seal_fork_worker(void);

/* Bounds memory and CPU time. The collector may not signal a worker, so this also has the kernel
 * kill it when the other end of the pipe `leash` is closed. */
MUST_CHECK int seal_limit_worker(int leash, struct error *err);

/* From here on the process can only compute, and use the descriptors that it has or is sent. It
 * can close only those below the leash. */
MUST_CHECK int seal_worker(int leash, struct error *err);
