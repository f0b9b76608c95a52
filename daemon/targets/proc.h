/* Reads /proc. A file of another process's can block, so read those in a job, without the lock. */
#pragma once

#include "targets/procfs.h"

#define PROC_NAME_SIZE 16

/* As procfs_read(), and a stall is blamed on the process. */
bool proc_read(pid_t pid, const char *name, size_t limit, struct buf *out);

/* The value in a line of /proc/PID/status, and all that follows it; "" if there is no such line. */
const char *proc_status_field(const char *status, const char *name);

/* On the boot clock, rounded down to proc_tick(); -1 if the process has gone.
 * `comm`, unless NULL, receives its name, in PROC_NAME_SIZE bytes. */
int64_t proc_start_time(pid_t pid, char *comm);
int64_t proc_tick(void);
