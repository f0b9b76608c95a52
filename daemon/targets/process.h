/* The process table: gives each process its labels, even after it has exited.
 * It reads a process's /proc entries when it is first seen. For one thread. */
#pragma once

#include "collect/collector.h"

#define PROCESS_NAME_SIZE 16 /* the kernel's TASK_COMM_LEN */

/* One program in one process in one cgroup, as BPF saw it. */
struct process_sighting {
	/* Any number that changes when the pid is reused, or the process execs or changes cgroup.
	 */
	uint64_t key;
	pid_t pid; /* in the daemon's PID namespace */
	bool kernel_thread;
	int64_t start_time; /* the group leader's start_boottime */
	uint64_t cgroup_id; /* in the v2 hierarchy */
	/* From the v2 root, as in /proc/PID/cgroup. NULL if unknown: it is then read from
	 * there, which fails once the process has gone. */
	const char *cgroup_path;
	const char *comm;     /* the group leader's */
	const char *exe_name; /* the last part of its executable's path; NULL if unknown */
	const char *exe_path; /* in its own mount namespace; NULL if unknown */
	uint64_t exe_key;     /* a hash of its executable's file key; 0 if unknown */
	uint64_t exe_inode;   /* to check that /proc/PID/exe is still that file; 0 if unknown */
};

struct process_table;

/* The options outlive the table. -EINVAL for a bad rule. */
MUST_CHECK int process_table_new(const struct collector_options *options,
				 struct process_table **ret, struct error *err);
void process_table_free(struct process_table *table);
DEFINE_AUTO(process_table, process_table_free);

/* Call as soon as a process is seen, and at the latest before asking for its labels. Cheap to
 * repeat. Returns false if a rule leaves the process out. */
bool process_table_note(struct process_table *table, const struct process_sighting *sighting);

/* Whether the key has been noted and not yet forgotten. */
bool process_table_knows(const struct process_table *table, uint64_t key);

/* Sets in `labels` all that a sample of this process carries but `wait`, the daemon's own included.
 * `comm` and `thread` are the names at the time of the sample; a NULL `comm` means the noted one.
 * Returns false if a rule leaves the process out. Note all of a bucket's processes first. */
bool process_table_labels(struct process_table *table, uint64_t key, const char *comm,
			  const char *thread, struct labels *labels);

/* The executable's path, or at least its name, or "". Valid until process_table_end_bucket(). */
const char *process_table_executable(const struct process_table *table, uint64_t key);

/* Call after each bucket: forgets processes that have exited and were not asked for in it. */
void process_table_end_bucket(struct process_table *table);

/* Names the release of the service's processes that start at or after `since`, a wall-clock time.
 */
void process_table_announce(struct process_table *table, const char *service, const char *version,
			    int64_t since);

size_t process_table_bytes(const struct process_table *table);
