/* Reads /proc. A file of another process's can block, so read those in a job, without the lock. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

#define PROC_NAME_SIZE 16

/* Appends /proc/PID/NAME. False if it is unreadable, empty or over the limit. */
bool proc_read(pid_t pid, const char *name, size_t limit, struct buf *out);

/* The value in a line of /proc/PID/status, and all that follows it; "" if there is no such line. */
const char *proc_status_field(const char *status, const char *name);

/* On the boot clock, rounded down to proc_tick(); -1 if the process has gone.
 * `comm`, unless NULL, receives its name, in PROC_NAME_SIZE bytes. */
int64_t proc_start_time(pid_t pid, char *comm);
int64_t proc_tick(void);

/* The letter that ps shows, for one of the daemon's own threads or processes; 0 if it has gone. */
char proc_own_thread_state(pid_t thread);

/* The number of the system call that one of those sleeps in; -1 if it is in none. */
long proc_own_system_call(pid_t thread);

/* The device of an open file's mount, without asking its file system; 0 if it is not known. */
dev_t file_mount(int fd);

/* As "/srv/code (nfs4)": where the process, or else the daemon, has it. The caller frees it. */
char *proc_mount_name(pid_t pid, dev_t mount);
