/* Reads the parts of /proc that never block, and that tell why a job waits. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* Appends /proc/PID/NAME. False if it is unreadable, empty or over the limit. For a profiled
 * process, use proc_read(). */
bool procfs_read(pid_t pid, const char *name, size_t limit, struct buf *out);

/* A field of /proc/PID/stat, numbered as in proc(5), and all that follows it; or NULL. */
const char *procfs_stat_field(const char *line, int wanted);

/* The letter that ps shows, for one of the daemon's own threads or processes; 0 if it has gone. */
char proc_own_thread_state(pid_t thread);

/* The number of the system call that one of those sleeps in; -1 if it is in none. */
long proc_own_system_call(pid_t thread);

/* The device of an open file's mount, without asking its file system; 0 if it is not known. */
dev_t file_mount(int fd);

/* As "/srv/code (nfs4)": where the process, or else the daemon, has it. The caller frees it. */
char *proc_mount_name(pid_t pid, dev_t mount);
