#include "targets/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "targets/proc.h"

#define MAX_LINKS 40 /* as the kernel */
#define MAX_DEPTH 64
#define MAX_STEPS 512

/* So many stalled jobs show that it is the mount, and not one file, that does not answer. */
#define STALLS_OF_A_MOUNT 4

struct vantage vantage_of_daemon(void)
{
	struct vantage vantage = { .root = -1, .reads_all = true };

	vantage_use_host(&vantage);
	return vantage;
}

void vantage_use_host(struct vantage *vantage)
{
	descriptor_auto(&vantage->root);
	vantage->root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A capability counts only in the user namespace that it was given in. */
static bool overrides_modes(pid_t pid, const char *status)
{
	uint64_t held = strtoull(proc_status_field(status, "CapEff"), NULL, 16);
	struct stat own = {}, other = {};
	char path[48];

	if (!(held & (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
	/* A kernel with no user namespaces has neither link. */
	return stat("/proc/self/ns/user", &own) < 0 ||
	       (stat(path, &other) == 0 && own.st_ino == other.st_ino);
}

struct vantage vantage_of_process(struct process_ids ids)
{
	struct vantage vantage = { .root = -1, .uid = ids.uid, .gid = ids.gid };
	AUTO(buf) struct buf status = {};
	char path[48], *end;
	uid_t uid;

	if (!ids.pid)
		return vantage;
	job_await_process(ids.pid);
	snprintf(path, sizeof(path), "/proc/%d/root", ids.pid);
	vantage.root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* With another user id, the pid may have come to mean another program. */
	if (vantage.root < 0 || !proc_read(ids.pid, "status", MIB(1), &status) ||
	    sscanf(proc_status_field(buf_text(&status), "Uid"), "%*u %*u %*u %u", &uid) != 1 ||
	    uid != ids.uid)
		return vantage;
	for (const char *at = proc_status_field(status.data, "Groups");; at = end) {
		gid_t group = strtoul(at, &end, 10);

		if (end == at)
			break;
		vec_push(&vantage.groups, group);
	}
	vantage.reads_all = overrides_modes(ids.pid, status.data);
	return vantage;
}

bool vantage_same_root(const struct vantage *a, const struct vantage *b)
{
	const int flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
	struct statx one, other;

	return statx(a->root, "", flags, STATX_INO, &one) == 0 &&
	       statx(b->root, "", flags, STATX_INO, &other) == 0 && one.stx_ino == other.stx_ino &&
	       one.stx_dev_major == other.stx_dev_major && one.stx_dev_minor == other.stx_dev_minor;
}

void vantage_free(struct vantage *vantage)
{
	descriptor_auto(&vantage->root);
	vec_free(&vantage->groups);
}

static bool in_group(const struct vantage *vantage, gid_t group)
{
	vec_for_each(own, &vantage->groups) {
		if (*own == group)
			return true;
	}
	return vantage->gid == group;
}

struct handle_path {
	char text[32];
};

static struct handle_path path_of(int handle)
{
	struct handle_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", handle);
	return path;
}

/* The check that acl(5) describes. Where there is a list, the mode's group bits are its mask. */
static bool permits(const struct vantage *vantage, int handle, const struct statx *status,
		    unsigned int right)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[128];
	} list;
	bool in_a_group = false, by_group = false, mask = status->stx_mode >> 3 & right;
	ssize_t size;

	if (vantage->reads_all || status->stx_uid == vantage->uid)
		return vantage->reads_all || status->stx_mode >> 6 & right;
	size = getxattr(path_of(handle).text, "system.posix_acl_access", &list, sizeof(list));
	if (size < 0 && errno != ENODATA && errno != EOPNOTSUPP)
		return false;
	if (size < (ssize_t)sizeof(list.header))
		return in_group(vantage, status->stx_gid) ? mask : status->stx_mode & right;
	for (size_t i = 0; i < (size - sizeof(list.header)) / sizeof(*list.entries); i++) {
		const struct posix_acl_xattr_entry *entry = &list.entries[i];

		if (entry->e_tag == ACL_USER && entry->e_id == vantage->uid)
			return mask && entry->e_perm & right;
		if ((entry->e_tag == ACL_GROUP_OBJ && in_group(vantage, status->stx_gid)) ||
		    (entry->e_tag == ACL_GROUP && in_group(vantage, entry->e_id))) {
			in_a_group = true;
			by_group |= entry->e_perm & right;
		}
	}
	return in_a_group ? mask && by_group : status->stx_mode & right;
}

/* From what the kernel has cached, so it does not block. What follows may wait for its mount. */
static bool examine(int handle, size_t stalls_to_refuse, struct statx *ret)
{
	dev_t mount;

	if (statx(handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, ret) < 0)
		return false;
	mount = makedev(ret->stx_dev_major, ret->stx_dev_minor);
	if (job_stalls_on(mount) >= stalls_to_refuse) {
		errno = ETIME;
		return false;
	}
	job_await_mount(mount);
	return true;
}

/* The folders that a path has led through, so that ".." needs no look-up and stops at the root. */
struct path_trail {
	int handles[MAX_DEPTH];
	size_t depth;
	struct statx status; /* of the last */
	char *rest;
	size_t links;
};

static void climb_to(struct path_trail *trail, size_t depth)
{
	while (trail->depth > depth)
		close(trail->handles[--trail->depth]);
}

static void path_trail_free(struct path_trail *trail)
{
	climb_to(trail, 0);
	free(trail->rest);
}
DEFINE_AUTO_VALUE(path_trail, path_trail_free);

static int last_handle(const struct path_trail *trail)
{
	return trail->handles[trail->depth - 1];
}

/* Puts the link's target in place of the link, before what is left of the path. */
static bool follow_link(struct path_trail *trail)
{
	AUTO_FREE char *after = MOVE(trail->rest);
	char target[PATH_MAX] = {};

	if (++trail->links > MAX_LINKS ||
	    readlinkat(last_handle(trail), "", target, sizeof(target) - 1) <= 0)
		return false;
	trail->rest = xasprintf("%s%s", target, after);
	climb_to(trail, *target == '/' ? 1 : trail->depth - 1);
	return examine(last_handle(trail), 1, &trail->status);
}

static bool take_step(const struct vantage *vantage, struct path_trail *trail)
{
	const char *start = trail->rest + strspn(trail->rest, "/");
	AUTO_FREE char *name = xstrndup(start, strcspn(start, "/"));
	int handle;

	start += strlen(name);
	memmove(trail->rest, start, strlen(start) + 1);
	if (!S_ISDIR(trail->status.stx_mode) ||
	    !permits(vantage, last_handle(trail), &trail->status, ACL_EXECUTE))
		return false;
	if (text_equal(name, "..")) {
		climb_to(trail, MAX(trail->depth - 1, 1U));
	} else if (*name && !text_equal(name, ".")) {
		if (trail->depth == MAX_DEPTH)
			return false;
		handle = openat(last_handle(trail), name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (handle < 0)
			return false;
		trail->handles[trail->depth++] = handle;
	}
	return examine(last_handle(trail), 1, &trail->status);
}

/* An O_PATH descriptor of something that the vantage may read, or -1. */
static int find(const struct vantage *vantage, const char *path, bool last_may_be_link,
		struct statx *status)
{
	AUTO(path_trail) struct path_trail trail = { .rest = xstrdup(path) };

	trail.handles[0] = fcntl(vantage->root, F_DUPFD_CLOEXEC, 0);
	trail.depth = trail.handles[0] >= 0;
	if (!trail.depth || !examine(trail.handles[0], 1, &trail.status))
		return -1;
	for (size_t steps = 0; *trail.rest; steps++) {
		if (steps == MAX_STEPS || !take_step(vantage, &trail))
			return -1;
		if (S_ISLNK(trail.status.stx_mode) &&
		    ((!*trail.rest && !last_may_be_link) || !follow_link(&trail)))
			return -1;
	}
	*status = trail.status;
	if (!permits(vantage, last_handle(&trail), status, ACL_READ))
		return -1;
	return trail.handles[--trail.depth];
}

/* Opening a device or a FIFO can block or have effects, so the kind is checked first. */
int locate_open_handle(int handle)
{
	AUTO_CLOSE int taken = handle;
	struct statx status;
	int fd;

	if (!examine(taken, STALLS_OF_A_MOUNT, &status))
		return -errno;
	if (!S_ISREG(status.stx_mode))
		return -ENOEXEC;
	fd = open(path_of(taken).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

static int open_found(int handle)
{
	int fd = handle < 0 ? -1 : locate_open_handle(handle);

	return MAX(fd, -1);
}

int locate_folder(const struct vantage *vantage, const char *path)
{
	struct statx status;
	AUTO_CLOSE int handle = find(vantage, path, true, &status);

	return handle < 0 ? -1 : open(path_of(handle).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int locate_regular(const struct vantage *vantage, const char *path)
{
	struct statx status;
	AUTO_CLOSE int handle = find(vantage, path, true, &status);

	return handle >= 0 && status.stx_size ? open_found(MOVE_FD(handle)) : -1;
}

int locate_regular_no_link(const struct vantage *vantage, const char *path)
{
	struct statx status;

	return open_found(find(vantage, path, false, &status));
}

int locate_mapped(pid_t pid, bool (*matches)(const char *path, const void *context),
		  const void *context)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", pid);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	int handle = -1;
	FILE *maps;

	job_await_process(pid);
	maps = fopen(name, "re");
	while (maps && handle < 0 && getline(&line, &capacity, maps) > 0) {
		char *path = strchr(line, '/');
		uint64_t start, end;
		char link[80];

		line[strcspn(line, "\n")] = '\0';
		if (!path || !matches(path, context) ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) != 2)
			continue;
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start,
			 end);
		handle = open(link, O_PATH | O_CLOEXEC);
	}
	if (maps)
		fclose(maps);
	return open_found(handle);
}
