/* Reads a process's files in /proc. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

#define PROC_NAME_SIZE 16

/* Appends /proc/PID/NAME. False if it is unreadable, empty or over the limit. */
bool proc_read(pid_t pid, const char *name, size_t limit, struct buf *out);

/* On the boot clock, rounded down to proc_tick(); -1 if the process has gone.
 * `comm`, unless NULL, receives its name, in PROC_NAME_SIZE bytes. */
int64_t proc_start_time(pid_t pid, char *comm);
int64_t proc_tick(void);
