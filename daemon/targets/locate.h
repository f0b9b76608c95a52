/* Opens a file that a process merely names, such as its source, its perf map or a debug link.
 *
 * The path is untrusted. It is followed one name at a time, so that no link leads out of the
 * process's root, and only as far as the process itself has the right to. Nothing but a regular
 * file is ever opened. All of this can block: call it in a job, without the lock. */
#pragma once

#include "targets/jobs.h"

/* Where paths start, and with whose rights they are followed. */
struct vantage {
	int root; /* O_PATH; -1 if there is none */
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
	bool reads_all; /* it has a capability that overrides files' modes */
};

/* The daemon's own root and rights, for the paths that its settings name. */
struct vantage vantage_of_daemon(void);

/* If the process has gone, this has no root, and only the rights that its ids give. */
struct vantage vantage_of_process(struct process_ids ids);

/* Moves it to the daemon's root, with the rights that it has. */
void vantage_use_host(struct vantage *vantage);

/* Whether both have one folder as their root. What is mounted below it may differ. */
bool vantage_same_root(const struct vantage *a, const struct vantage *b);

void vantage_free(struct vantage *vantage);
DEFINE_AUTO_VALUE(vantage, vantage_free);

/* Each gives a descriptor, or -1. A mount on which the user has a stalled job is passed over. */
int locate_folder(const struct vantage *vantage, const char *path);

/* An empty file is refused: those of /proc look so, and reading one can have effects. */
int locate_regular(const struct vantage *vantage, const char *path);

/* For a folder that others can write to: it refuses a link at the path's end, but not an empty
 * file.
 */
int locate_regular_no_link(const struct vantage *vantage, const char *path);

/* The file that the process maps under a path, even a deleted one, that `matches` accepts. */
int locate_mapped(pid_t pid, bool (*matches)(const char *path, const void *context),
		  const void *context);

/* Opens for reading what the O_PATH descriptor `handle` stands for, and closes that. Gives -errno:
 * -ENOEXEC if it is no regular file, and -ETIME if its mount is stalled. */
int locate_open_handle(int handle);
