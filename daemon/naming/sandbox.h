/* What confines the helper process and its workers. None of it can be undone. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define WORKER_MEMORY	   MIB(384)
#define WORKER_CPU_SECONDS 120

/* Closes every descriptor but standard error and `keep`, becomes nobody if it is root, and gives up
 * all capabilities. */
MUST_CHECK int sandbox_drop_privileges(int keep, struct error *err);

/* As fork(), but the child alone becomes the first choice of the out-of-memory killer. */
pid_t sandbox_fork_worker(void);

/* Bounds memory and CPU time. */
MUST_CHECK int sandbox_limit_worker(struct error *err);

/* From here on the process can only compute, and use the descriptors that it has. */
MUST_CHECK int sandbox_seal(struct error *err);
