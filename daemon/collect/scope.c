#include "collect/scope.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/log.h"

#define CGROUP_HINT "give a folder under the mount point that `findmnt -t cgroup2` shows"

/* A cgroup's id is the inode number of its folder. */
static int find_cgroup(const char *path, uint64_t *id, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;
	struct stat folder;

	if (fd < 0 || fstatfs(fd, &filesystem) < 0 || fstat(fd, &folder) < 0) {
		error_errno(err, "--cgroup %s", path);
		return error_hint(err, CGROUP_HINT);
	}
	if (filesystem.f_type != CGROUP2_SUPER_MAGIC) {
		error_set(err, -EINVAL, "--cgroup %s: %s", path,
			  filesystem.f_type == CGROUP_SUPER_MAGIC ?
				  "that is a cgroup v1 folder, and only v2 can be filtered on" :
				  "that is not a cgroup v2 folder");
		return error_hint(err, CGROUP_HINT);
	}
	*id = folder.st_ino;
	return 0;
}

int scope_check_pid(pid_t pid, struct error *err)
{
	AUTO_CLOSE int fd = syscall(SYS_pidfd_open, pid, 0);
	bool not_a_leader = fd < 0 && (errno == EINVAL || errno == ENOENT);

	if (pid <= 0 || (kill(pid, 0) < 0 && errno == ESRCH)) {
		error_set(err, -ENOENT, "there is no process %d", pid);
		return error_hint(err, "give a running process's pid, as the daemon's own PID "
				       "namespace numbers it");
	}
	if (not_a_leader) {
		error_set(err, -EINVAL, "%d is a thread, not a process", pid);
		return error_hint(err, "give the Tgid from /proc/%d/status", pid);
	}
	return 0;
}

int scope_check(const struct collector_options *options, struct error *err)
{
	uint64_t id;

	vec_for_each(path, &options->cgroups)
		if (find_cgroup(*path, &id, err) < 0)
			return err->code;
	vec_for_each(pid, &options->pids)
		if (scope_check_pid(*pid, err) < 0)
			return error_wrap(err, "--pid");
	return 0;
}

int scope_install(const struct collector_options *options, int cgroup_map, int pid_map,
		  struct error *err)
{
	const uint32_t present = 1;
	uint64_t id;

	vec_for_each(path, &options->cgroups) {
		uint32_t index = path - options->cgroups.items;

		if (find_cgroup(*path, &id, err) < 0)
			return err->code;
		if (bpf_map_update_elem(cgroup_map, &id, &index, BPF_ANY) < 0)
			return error_errno(err, "cannot filter on %s", *path);
	}
	vec_for_each(pid, &options->pids)
		if (bpf_map_update_elem(pid_map, pid, &present, BPF_ANY) < 0)
			return error_errno(err, "cannot filter on pid %d", *pid);
	return 0;
}

/* An entry's value is the index of its path. */
static void forget_cgroup(int cgroup_map, uint32_t index)
{
	uint32_t value;
	uint64_t id;

	for (const uint64_t *last = NULL; bpf_map_get_next_key(cgroup_map, last, &id) == 0;
	     last = &id) {
		if (bpf_map_lookup_elem(cgroup_map, &id, &value) == 0 && value == index) {
			bpf_map_delete_elem(cgroup_map, &id);
			return;
		}
	}
}

bool scope_follow_cgroups(const struct collector_options *options, int cgroup_map)
{
	bool changed = false;

	for (uint32_t index = 0; index < options->cgroups.count; index++) {
		const char *path = options->cgroups.items[index];
		struct error ignored;
		uint32_t value;
		uint64_t id;

		if (find_cgroup(path, &id, &ignored) < 0 ||
		    bpf_map_lookup_elem(cgroup_map, &id, &value) == 0)
			continue;
		forget_cgroup(cgroup_map, index);
		if (bpf_map_update_elem(cgroup_map, &id, &index, BPF_ANY) == 0) {
			log_info("the cgroup %s was made anew, and is profiled again", path);
			changed = true;
		}
	}
	return changed;
}
