#include "targets/mapped.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"

#define MAX_LISTED 4096 /* lines */

/* Opening a device or a FIFO can act or block, so the path is looked at first. */
static int open_regular(const char *path)
{
	AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	char link[64];

	if (place < 0 || fstat(place, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);

	int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

/* Every 64-bit process has the same vDSO as this one. Its section headers come last. */
static int open_vdso(struct opened *ret, struct error *err)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	*ret = (struct opened){ .fd = -1, .key = VDSO_KEY, .path = xstrdup("[vdso]") };
	if (!image)
		return error_set(err, -ENOENT, "there is no vDSO");
	ret->fd = memfd_create("vdso", MFD_CLOEXEC);
	if (ret->fd < 0 ||
	    write(ret->fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) < 0)
		return error_errno(err, "cannot copy the vDSO");
	return 0;
}

/* Unlike its key, this stays the same when a file is deleted. */
static uint64_t content_stamp(int fd, uint64_t *size)
{
	struct stat status = {};

	fstat(fd, &status);
	*size = status.st_size;
	return hash_bytes(&status.st_mtim, sizeof(status.st_mtim), status.st_size);
}

bool opened_has_changed(const struct opened *opened)
{
	uint64_t size;

	return opened->key != VDSO_KEY && content_stamp(opened->fd, &size) != opened->stamp;
}

/* Any key will do if `ret->key` is 0. */
static int open_checked(struct probe *probe, const char *path, struct opened *ret)
{
	AUTO_CLOSE int fd = open_regular(path);

	if (fd < 0)
		return fd;

	ret->stamp = content_stamp(fd, &ret->size);

	uint64_t key = probe_file_key(probe, fd);

	if (!key || (ret->key && key != ret->key))
		return -ESTALE;
	ret->key = key;
	ret->fd = MOVE_FD(fd);
	return 0;
}

static int open_by_range(struct probe *probe, uint64_t start, uint64_t end, struct opened *ret)
{
	char link[96], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, ret->pid, start,
		 end);

	ssize_t length = readlink(link, path, sizeof(path));
	int result = open_checked(probe, link, ret);

	if (length > 0 && (result == 0 || !ret->path)) {
		free(ret->path);
		ret->path = xstrndup(path, length);
	}
	return result;
}

static char *recorded_path(const struct file_record *record)
{
	AUTO(buf) struct buf path = {};

	for (size_t end = MIN(record->length, sizeof(record->names)); end > 0;) {
		const char *before = memrchr(record->names, '\0', end - 1);
		size_t start = before ? (size_t)(before + 1 - record->names) : 0;

		buf_printf(&path, "/%.*s", (int)(end - 1 - start), record->names + start);
		end = start;
	}
	return buf_take(&path);
}

int mapped_open(struct probe *probe, const struct file_record *record, struct opened *ret,
		struct error *err)
{
	if (record->key == VDSO_KEY)
		return open_vdso(ret, err);
	/* By thread, since the process's own folder is empty once its first thread has exited. */
	*ret = (struct opened){ -1, record->key, record->head.tid, .path = recorded_path(record) };

	int result = open_by_range(probe, record->start, record->end, ret);
	AUTO_FREE char *in_its_root = xasprintf("/proc/%u/root%s", record->head.tid, ret->path);

	if (result == 0 || open_checked(probe, in_its_root, ret) == 0 ||
	    open_checked(probe, ret->path, ret) == 0)
		return 0;
	if (result == -ENOENT || result == -ESRCH || result == -ESTALE || result == -EMFILE)
		return error_set(err, -ESRCH, "it was gone before it could be opened");
	errno = -result;
	return error_errno(err, "cannot open it");
}

void opened_close(struct opened *opened)
{
	descriptor_auto(&opened->fd);
	free(opened->path);
	*opened = (struct opened){ .fd = -1 };
}

static bool parse_mapping(const char *line, struct mapping *ret)
{
	unsigned long long inode;
	char rights[5];

	*ret = (struct mapping){ .is_vdso = text_ends_with(line, " [vdso]\n") };
	if (sscanf(line, "%llx-%llx %4s %llx %*s %llu", &ret->start, &ret->end, rights,
		   &ret->offset, &inode) != 5)
		return false;
	ret->kind = (inode && rights[3] == 'p') || ret->is_vdso ? MAPPING_FILE : MAPPING_ANONYMOUS;
	return rights[2] == 'x';
}

void mapped_list(pid_t tid, mapping_vec *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	AUTO_FREE char *line = NULL;
	FILE *maps = fopen(path, "re");
	struct mapping mapping;
	size_t size = 0;

	if (!maps)
		return;
	for (int i = 0; i < MAX_LISTED && getline(&line, &size, maps) > 0; i++) {
		if (parse_mapping(line, &mapping))
			vec_push(out, mapping);
	}
	fclose(maps);
}

int mapped_open_listed(struct probe *probe, pid_t tid, const struct mapping *mapping,
		       struct opened *ret, struct error *err)
{
	if (mapping->is_vdso)
		return open_vdso(ret, err);
	*ret = (struct opened){ .fd = -1, .pid = tid };

	int result = open_by_range(probe, mapping->start, mapping->end, ret);

	if (result < 0 || !ret->path)
		return error_set(err, result, "cannot open a mapped file");
	return 0;
}
