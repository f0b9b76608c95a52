/* What /proc and the cgroup file system say of one process. No command line is ever read.
 * All but cgroups_are_hybrid() can block: call them in a job, without the lock. */
#pragma once

#include "base/arena.h"
#include "profile/labels.h"
#include "targets/sighting.h"

/* Whether the pid is still the process that started then, on the boot clock. */
bool process_is_same(pid_t pid, int64_t start_time);

/* A sighting of a process that BPF has not reported; its strings are in `memory`. */
bool process_read_sighting(pid_t pid, struct arena *memory, struct process_sighting *ret);

/* From the process, or by its path if that is provably the same file. -1 if neither. */
int process_open_executable(const struct process_sighting *sighting);

/* Whether its name is that of a link beside its executable, as Debian's redis-server is to
 * redis-check-rdb. Then that is what it was started as. */
bool process_named_by_link(const struct process_sighting *sighting);

/* Sets each label of `variables` to the value of the variable that it names. */
bool process_read_environment(pid_t pid, int64_t start_time, const struct labels *variables,
			      struct labels *into);

/* Its v2 cgroup; or on a hybrid host, a v1 cgroup that says more. The caller frees it. */
char *process_read_cgroup(const struct process_sighting *sighting, bool hybrid);

bool cgroups_are_hybrid(void);

typedef VEC(pid_t) pid_vec;

/* The first few processes of the v2 cgroup, provided that the path still has that id. */
void cgroup_read_pids(const char *path, uint64_t id, pid_vec *pids);

/* Whether systemd runs, and has a system service of that name, started or not. */
bool system_has_unit(const char *name);
