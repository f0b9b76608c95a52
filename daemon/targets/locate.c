#include "targets/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define MAX_CRC_BYTES	 GIB(1)

int locate_root(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return pid > 0 ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

static int open_in(int root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return root == HOST_ROOT ? open(path, (int)how.flags) :
				   (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int locate_folder(int root, const char *path)
{
	return open_in(root, path, O_RDONLY | O_DIRECTORY);
}

/* Opening a device or a FIFO can block or have effects, so the kind is checked first. */
static int open_regular(int root, const char *path, int flags)
{
	AUTO_CLOSE int handle = open_in(root, path, O_PATH | flags);
	struct stat status;
	char link[48];

	if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int locate_regular(int root, const char *path)
{
	return open_regular(root, path, 0);
}

int locate_regular_no_link(int root, const char *path)
{
	return open_regular(root, path, O_NOFOLLOW);
}

int locate_mapped(pid_t pid, bool (*matches)(const char *path, const void *context),
		  const void *context)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", pid);
	AUTO_FREE char *line = NULL;
	FILE *maps = fopen(name, "re");
	size_t capacity = 0;
	int fd = -1;

	while (maps && fd < 0 && getline(&line, &capacity, maps) > 0) {
		char *path = strchr(line, '/');
		uint64_t start, end;
		char link[80];

		line[strcspn(line, "\n")] = '\0';
		if (!path || !matches(path, context) ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) != 2)
			continue;
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start,
			 end);
		fd = locate_regular(HOST_ROOT, link);
	}
	if (maps)
		fclose(maps);
	return fd;
}

static bool has_path(const char *path, const void *wanted)
{
	const char *rest = text_after(path, wanted);

	return rest && (!*rest || text_equal(rest, " (deleted)"));
}

/* Closes the descriptor unless it is of that identity. */
static int keep_if_same(int fd, const struct file_identity *identity)
{
	struct file_identity found;
	struct error ignored;

	if (fd < 0 || (file_identify(fd, &found, &ignored) == 0 && found.key == identity->key))
		return fd;
	close(fd);
	return -1;
}

int locate_again(const struct file_search *search)
{
	int fd = keep_if_same(locate_regular(search->root, search->path), search->identity);

	if (fd < 0 && search->root != HOST_ROOT)
		fd = keep_if_same(locate_mapped(search->pid, has_path, search->path),
				  search->identity);
	if (fd < 0 && search->root != HOST_ROOT)
		fd = keep_if_same(locate_regular(HOST_ROOT, search->path), search->identity);
	return fd;
}

static bool has_crc(int fd, uint32_t expected)
{
	AUTO_FREE Bytef *piece = xmalloc(KIB(64));
	uLong crc = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, piece, KIB(64), at)) > 0 && at < (off_t)MAX_CRC_BYTES;
	     at += got)
		crc = crc32(crc, piece, got);
	return got == 0 && crc == expected;
}

/* One search for one file, which is known by its build id, or failing that by its CRC. */
struct hunt {
	const struct build_id *id;
	uint32_t crc;
	int root, found;
};

static PRINTF(2, 3) void try_path(struct hunt *hunt, const char *format, ...)
{
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	va_list arguments;

	if (hunt->found >= 0)
		return;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = locate_regular(hunt->root, path);
	if (fd >= 0 && (*hunt->id->hex ? text_equal(file_build_id(fd).hex, hunt->id->hex) :
					 has_crc(fd, hunt->crc)))
		hunt->found = MOVE_FD(fd);
}

/* `name` may be "", for a search by build id alone. */
static void try_root(struct hunt *hunt, const struct file_search *search, const char *name)
{
	int folder = (int)(path_base(search->path) - search->path);
	const char *id = hunt->id->hex;

	for (size_t i = 0; i <= search->debug_dir_count; i++) {
		const char *base =
			i < search->debug_dir_count ? search->debug_dirs[i] : SYSTEM_DEBUG_DIR;

		if (*id)
			try_path(hunt, "%s/.build-id/%.2s/%s.debug", base, id, id + 2);
		if (*name) {
			try_path(hunt, "%s/%.*s%s", base, folder, search->path, name);
			try_path(hunt, "%s/%s", base, name);
		}
	}
	if (!*name)
		return;
	try_path(hunt, "%.*s.debug/%s", folder, search->path, name);
	if (!text_equal(name, path_base(search->path)))
		try_path(hunt, "%.*s%s", folder, search->path, name);
}

static int hunt_in_both_roots(struct hunt hunt, const struct file_search *search, const char *name,
			      const char *path)
{
	for (hunt.root = search->root;; hunt.root = HOST_ROOT) {
		if (*path == '/')
			try_path(&hunt, "%s", path);
		try_root(&hunt, search, name);
		if (hunt.root == HOST_ROOT)
			return hunt.found;
	}
}

int locate_debug_file(const struct file_search *search, const struct debug_links *links)
{
	struct hunt hunt = { .id = &search->identity->build_id, .crc = links->crc, .found = -1 };

	return hunt_in_both_roots(hunt, search, links->name, "");
}

int locate_shared_debug_file(const struct file_search *search, int fd)
{
	struct debug_links links;
	struct hunt hunt = { .id = &links.shared_id, .found = -1 };

	file_debug_links(fd, &links);
	if (!*links.shared_id.hex)
		return -1;
	return hunt_in_both_roots(hunt, search, path_base(links.shared_path), links.shared_path);
}
