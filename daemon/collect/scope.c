#include "collect/scope.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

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
		if (find_cgroup(*path, &id, err) < 0)
			return err->code;
		if (bpf_map_update_elem(cgroup_map, &id, &present, BPF_ANY) < 0)
			return error_errno(err, "cannot filter on %s", *path);
	}
	vec_for_each(pid, &options->pids)
		if (bpf_map_update_elem(pid_map, pid, &present, BPF_ANY) < 0)
			return error_errno(err, "cannot filter on pid %d", *pid);
	return 0;
}
