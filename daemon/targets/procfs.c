#include "targets/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"

#define STATE_FIELD    3
#define MAX_MOUNT_LIST MIB(16)

bool procfs_read(pid_t pid, const char *name, size_t limit, struct buf *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	struct error ignored;

	return buf_read_file(out, path, limit, &ignored) == 0 && out->size > 0;
}

/* The second field is the name in brackets, which may hold anything. */
const char *procfs_stat_field(const char *line, int wanted)
{
	const char *at = strrchr(line, ')');

	for (int field = 2; at && field < wanted; field++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : NULL;
}

char proc_own_thread_state(pid_t thread)
{
	AUTO(buf) struct buf text = {};

	procfs_read(thread, "stat", KIB(4), &text);
	return *(procfs_stat_field(buf_text(&text), STATE_FIELD) ?: "");
}

long proc_own_system_call(pid_t thread)
{
	AUTO(buf) struct buf text = {};

	return procfs_read(thread, "syscall", KIB(1), &text) ? strtol(buf_text(&text), NULL, 10) :
							       -1;
}

dev_t file_mount(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) < 0)
		return 0;
	return makedev(status.stx_dev_major, status.stx_dev_minor);
}

/* A line is ID PARENT MAJOR:MINOR ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS. */
static char *find_mount(pid_t pid, dev_t mount)
{
	AUTO(buf) struct buf text = {};
	char *rest = procfs_read(pid, "mountinfo", MAX_MOUNT_LIST, &text) ? buf_text(&text) : NULL;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *type = strstr(line, " - ");
		unsigned int high, low;
		char point[256];

		if (type && sscanf(line, "%*u %*u %u:%u %*s %255s", &high, &low, point) == 3 &&
		    makedev(high, low) == mount)
			return xasprintf("%s (%.*s)", point, (int)strcspn(type + 3, " "), type + 3);
	}
	return NULL;
}

char *proc_mount_name(pid_t pid, dev_t mount)
{
	char *name = find_mount(pid, mount) ?: find_mount(getpid(), mount);

	return name ?: xasprintf("of device %u:%u", major(mount), minor(mount));
}
