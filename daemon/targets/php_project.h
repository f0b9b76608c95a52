/* Finds the project that a PHP script belongs to, and the one that a pool of PHP's workers serves.
 *
 * A worker's command line names no script, so PHP's runtime tells this module which ones it sees.
 * A pool is the processes that have one parent and one user. */
#pragma once

#include "targets/locate.h"

/* The project's folder, with no slash at the end. The caller frees it. It can block: call it in a
 * job, without the lock. */
ALLOCATES char *php_project_of(const struct vantage *vantage, const char *script);

/* The same for a script that a process is running, as a worker of a pool if it `serves`. Call this
 * and the next in a job, with the lock, which they let go of meanwhile. */
ALLOCATES char *php_project_note(struct process_ids ids, const char *script, bool serves);

/* The folder that stands for the worker's pool, or NULL if it has run no script yet. Of several
 * projects, that is the one which was deployed last. The caller frees it. */
char *php_project_served(struct process_ids ids);
