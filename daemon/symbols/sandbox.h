/* What confines the helper process and its workers. None of it can be undone. */
#pragma once

#include "base/error.h"

#define WORKER_MEMORY	   MIB(384)
#define WORKER_CPU_SECONDS 120

/* Closes every descriptor but standard error and `keep`, becomes nobody if it is root, and gives up
 * all capabilities. It also becomes the first choice of the out-of-memory killer. */
MUST_CHECK int sandbox_drop_privileges(int keep, struct error *err);

/* Bounds memory and CPU time. */
MUST_CHECK int sandbox_limit_worker(struct error *err);

/* From here on the process can only compute, and use the descriptors that it has. */
MUST_CHECK int sandbox_seal(struct error *err);
