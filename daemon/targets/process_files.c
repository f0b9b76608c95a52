#include "targets/process_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "targets/container.h"
#include "targets/host.h"
#include "targets/proc.h"

#define MAX_ENVIRONMENT MIB(2)
#define MAX_CGROUP_PIDS 32

bool process_is_same(pid_t pid, int64_t start_time)
{
	return proc_start_time(pid, NULL) == time_floor(start_time, proc_tick());
}

static char *read_exe_path(pid_t pid, struct arena *memory)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char path[PATH_MAX] = {};

	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return NULL;
	return arena_strndup(
		memory, path,
		strlen(path) - (text_ends_with(path, " (deleted)") ? strlen(" (deleted)") : 0));
}

bool process_read_sighting(pid_t pid, struct arena *memory, struct process_sighting *ret)
{
	char *comm = arena_alloc(memory, PROC_NAME_SIZE);
	AUTO(buf) struct buf status = {};
	struct process_ids ids = { .pid = pid };

	proc_read(pid, "status", MIB(1), &status);
	if (sscanf(proc_status_field(buf_text(&status), "Uid"), "%*u %*u %*u %u", &ids.uid) != 1 ||
	    sscanf(proc_status_field(status.data, "Gid"), "%*u %*u %*u %u", &ids.gid) != 1)
		return false;
	*ret = (struct process_sighting){
		.ids = ids,
		.start_time = proc_start_time(pid, comm),
		.comm = comm,
		.exe_path = read_exe_path(pid, memory),
	};
	return ret->start_time >= 0 && ret->exe_path;
}

/* Once the main thread has exited, only the other threads have the link. */
static int open_exe(pid_t pid)
{
	char path[NAME_MAX + 32];
	const struct dirent *entry;
	DIR *threads;
	int handle;

	job_await_process(pid);
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	handle = open(path, O_PATH | O_CLOEXEC);
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = handle < 0 ? opendir(path) : NULL;
	for (int tries = 0; threads && handle < 0 && tries < 8 && (entry = readdir(threads));
	     tries++) {
		snprintf(path, sizeof(path), "%s/exe", entry->d_name);
		if (*entry->d_name != '.')
			handle = openat(dirfd(threads), path, O_PATH | O_CLOEXEC);
	}
	if (threads)
		closedir(threads);
	return handle < 0 ? -1 : locate_open_handle(handle);
}

/* Overlayfs shows other inode numbers than BPF sees, so there the path has to do. */
static bool is_running_exe(int fd, const struct process_sighting *sighting)
{
	AUTO(arena) struct arena memory = {};
	struct statfs system;
	struct stat status;
	const char *path;

	if (fd < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0)
		return false;
	if (!sighting->exe_inode || status.st_ino == sighting->exe_inode)
		return true;
	path = system.f_type == OVERLAYFS_SUPER_MAGIC ? read_exe_path(sighting->ids.pid, &memory) :
							NULL;
	return path && sighting->exe_name && text_equal(path_base(path), sighting->exe_name);
}

/* Inodes are reused, and rewritten in place, but either moves the change time. */
static bool is_unchanged_exe(int fd, const struct process_sighting *sighting)
{
	int64_t started = sighting->start_time + clock_wall() - clock_read(CLOCK_BOOTTIME);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == sighting->exe_inode &&
	       status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec <= started;
}

int process_open_executable(const struct process_sighting *sighting)
{
	AUTO_JOB_CLOSE int fd = open_exe(sighting->ids.pid);

	if (is_running_exe(fd, sighting))
		return MOVE_FD(fd);

	AUTO(vantage) struct vantage host = vantage_of_daemon();

	job_close(&fd);
	fd = sighting->exe_path ? locate_regular(&host, sighting->exe_path) : -1;
	return is_unchanged_exe(fd, sighting) ? MOVE_FD(fd) : -1;
}

bool process_named_by_link(const struct process_sighting *sighting)
{
	const char *exe = sighting->exe_path ?: "";
	AUTO_FREE char *folder = xstrndup(exe, path_base(exe) - exe);
	AUTO(vantage) struct vantage vantage = vantage_of_process(sighting->ids);
	AUTO_JOB_CLOSE int fd = -1;
	char target[PATH_MAX] = {};

	if (vantage.root < 0)
		vantage_use_host(&vantage);
	/* A service may have given up the rights with which it was started. */
	vantage.reads_all = true;
	fd = locate_folder(&vantage, folder);
	return fd >= 0 && !strchr(sighting->comm, '/') &&
	       readlinkat(fd, sighting->comm, target, sizeof(target) - 1) > 0 &&
	       text_equal(path_base(target), path_base(exe));
}

bool process_read_environment(pid_t pid, int64_t start_time, const struct labels *variables,
			      struct labels *into)
{
	AUTO(buf) struct buf text = {};
	bool readable = process_is_same(pid, start_time) &&
			proc_read(pid, "environ", MAX_ENVIRONMENT, &text);
	const char *entries = buf_text(&text);

	for (size_t at = 0; readable && at < text.size; at += strlen(entries + at) + 1)
		vec_for_each(variable, &variables->pairs) {
			const char *rest = text_after(entries + at, variable->value);

			if (rest && *rest == '=')
				labels_set(into, variable->name, rest + 1);
		}
	explicit_bzero(text.data, text.size); /* the rest may be secret */
	return readable;
}

static bool is_vague(const char *path)
{
	struct cgroup_place place;

	cgroup_parse(path, &place);
	return cgroup_place_is_vague(&place);
}

/* Each line is ID:CONTROLLERS:PATH, and v2's has the id 0. */
char *process_read_cgroup(const struct process_sighting *sighting, bool hybrid)
{
	const char *v2 = sighting->cgroup_path, *v1 = NULL;
	AUTO(buf) struct buf text = {};
	char *rest;

	if ((v2 && !(hybrid && is_vague(v2))) ||
	    !proc_read(sighting->ids.pid, "cgroup", KIB(64), &text))
		return xstrdup(v2 ?: "");
	rest = buf_text(&text);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *path = strchr(line, '/') ?: "";

		if (text_after(line, "0::"))
			v2 = v2 ?: path;
		else if (!v1 && !is_vague(path))
			v1 = path;
	}
	if (v1 && (!v2 || is_vague(v2)) && process_is_same(sighting->ids.pid, sighting->start_time))
		return xstrdup(v1);
	return xstrdup(v2 ?: "");
}

bool cgroups_are_hybrid(void)
{
	AUTO(buf) struct buf text = {};
	struct error ignored;

	return buf_read_file(&text, "/proc/self/cgroup", KIB(64), &ignored) == 0 &&
	       !text_after(buf_text(&text), "0::");
}

/* In a container, /sys/fs/cgroup is that container's own cgroup. The id tells which is right. */
static FILE *open_cgroup_pids(const struct vantage *root, const char *path, uint64_t id)
{
	static const char *const mounts[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		AUTO_FREE char *whole = xasprintf("%s%s", mounts[i], path);
		AUTO_CLOSE int folder = locate_folder(root, whole);
		struct stat status;

		if (fstat(folder, &status) == 0 && status.st_ino == id)
			return fdopen(openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC), "r");
	}
	return NULL;
}

void cgroup_read_pids(const char *path, uint64_t id, pid_vec *pids)
{
	AUTO(host) struct host host = host_open();
	FILE *file = NULL;
	pid_t pid;

	for (size_t i = 0; i < host.count && !file; i++)
		file = open_cgroup_pids(&host.roots[i], path, id);
	while (file && pids->count < MAX_CGROUP_PIDS && fscanf(file, "%d", &pid) == 1)
		if (pid > 0)
			vec_push(pids, pid);
	if (file)
		fclose(file);
}

bool system_has_unit(const char *name)
{
	static const char *const folders[] = { "/etc", "/run", "/usr/local/lib", "/usr/lib",
					       "/lib" };
	AUTO(host) struct host host = host_open();
	/* This is how sd_booted(3) tells that systemd runs. */
	AUTO_CLOSE int booted = host_folder(&host, "/run/systemd/system");
	AUTO_FREE char *unit = xasprintf("%s.service", name);
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(folders) && booted >= 0 && !found; i++) {
		AUTO_FREE char *path = xasprintf("%s/systemd/system", folders[i]);
		AUTO_CLOSE int folder = host_folder(&host, path);

		found = faccessat(folder, unit, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	}
	return found;
}
