/* What is known of a process when it is first seen. */
#pragma once

#include "targets/jobs.h"

/* One program in one process in one cgroup, as BPF saw it. */
struct process_sighting {
	/* Any number that changes when the pid is reused, or the process execs or changes cgroup.
	 */
	uint64_t key;
	struct process_ids ids; /* the pid is in the daemon's PID namespace */
	/* The process that began to run the program, which has forked this one or is it: any number
	 * that stands for it, and its user. */
	uint64_t founder;
	uid_t owner;
	bool kernel_thread;
	bool before_sampling; /* it was there when the daemon started */
	int64_t start_time;   /* the group leader's start_boottime */
	uint64_t cgroup_id;   /* in the v2 hierarchy */
	/* From the v2 root, as in /proc/PID/cgroup. NULL if unknown: it is then read from
	 * there, which fails once the process has gone. */
	const char *cgroup_path;
	const char *comm;     /* the group leader's */
	const char *exe_name; /* the last part of its executable's path; NULL if unknown */
	const char *exe_path; /* in its own mount namespace; NULL if unknown */
	uint64_t exe_key;     /* a hash of its executable's inode; 0 if unknown */
	uint64_t exe_inode;   /* to check that /proc/PID/exe is still that file; 0 if unknown */
};
