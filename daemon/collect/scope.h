/* Checks --cgroup and --pid, and hands them to the kernel side, which does the filtering. */
#pragma once

#include "targets/settings.h"

/* -EINVAL or -ENOENT, naming the flag, for one that could never match anything. */
MUST_CHECK int scope_check(const struct collector_options *options, struct error *err);

/* Fills the two BPF maps. */
MUST_CHECK int scope_install(const struct collector_options *options, int cgroup_map, int pid_map,
			     struct error *err);

/* systemd removes a service's cgroup when it stops, and makes another at the same path. This puts
 * such successors in the map, and returns whether there were any; a sweep adopts their threads. */
bool scope_follow_cgroups(const struct collector_options *options, int cgroup_map);

/* Fails unless the pid is a process's, in the daemon's own PID namespace. */
MUST_CHECK int scope_check_pid(pid_t pid, struct error *err);
