/* Finds files on behalf of a process, whose paths and links are untrusted: a link cannot lead out
 * of its root, and nothing but a regular file is ever opened. Each gives a descriptor, or -1. */
#pragma once

#include <sys/types.h>

#include "targets/identity.h"

#define HOST_ROOT (-1)

/* An O_PATH descriptor of the process's root. It keeps that file system mounted. */
int locate_root(pid_t pid);

/* `root` is from locate_root(), or HOST_ROOT. */
int locate_folder(int root, const char *path);
int locate_regular(int root, const char *path);

/* Also refuses a symbolic link at the path's end, for a folder that others can write to. */
int locate_regular_no_link(int root, const char *path);

/* The file that the process maps under a path, even a deleted one, that `matches` accepts. */
int locate_mapped(pid_t pid, bool (*matches)(const char *path, const void *context),
		  const void *context);

struct file_search {
	const struct file_identity *identity;
	pid_t pid;
	int root;	  /* the process's; HOST_ROOT if it has gone */
	const char *path; /* in that root */
	char *const *debug_dirs;
	size_t debug_dir_count;
};

/* A file of that identity: under its path in either root, or as the process maps it. */
int locate_again(const struct file_search *search);

/* The debug file, by build id or debuglink, in the places where GDB looks, in either root. */
int locate_debug_file(const struct file_search *search, const struct debug_links *links);

/* The file that holds the rest of this file's DWARF, where dwz has moved some out. */
int locate_shared_debug_file(const struct file_search *search, int fd);
