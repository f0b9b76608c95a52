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
#include "targets/locate.h"

#define MAX_LISTED 4096 /* lines */
#define DELETED	   " (deleted)"

/* Every 64-bit process has the same vDSO as this one. Its section headers come last. */
static int copy_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	AUTO_CLOSE int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0 || write(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) < 0)
		return -1;
	return MOVE_FD(fd);
}

static uint64_t content_of(const struct stat *status)
{
	return hash_bytes(&status->st_mtim, sizeof(status->st_mtim),
			  hash_bytes(&status->st_ino, sizeof(status->st_ino), status->st_size));
}

static int64_t change_time(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec);
}

uint64_t mapped_owner(struct probe *probe, int fd)
{
	const uint64_t unknown = 1ULL << 63;
	struct stat status = { .st_ino = clock_monotonic() };

	if (fstat(fd, &status) < 0 || status.st_mode & S_IWOTH)
		return unknown | hash_bytes(&status.st_ino, sizeof(status.st_ino), status.st_dev);
	return probe && probe_file_is_users_fuse(probe, fd) ? unknown | status.st_dev :
							      status.st_uid;
}

struct file_stamp mapped_stamp(struct probe *probe, int fd)
{
	struct stat status = {};

	fstat(fd, &status);
	return (struct file_stamp){ status.st_size, content_of(&status), change_time(&status),
				    mapped_owner(probe, fd), status.st_dev };
}

bool mapped_has_changed(int fd, const struct file_stamp *stamp)
{
	struct stat status;

	job_await_mount(stamp->mount);
	return stamp->content && (fstat(fd, &status) < 0 || content_of(&status) != stamp->content);
}

void opened_file_close(struct opened_file *opened)
{
	job_close(&opened->fd);
	free(MOVE(opened->path));
}

bool mapped_take(struct probe *probe, int fd, struct opened_file *file)
{
	AUTO_JOB_CLOSE int taken = fd;
	uint64_t key;

	if (fd < 0)
		return false;
	file->stamp = mapped_stamp(probe, fd);
	key = probe_file_key(probe, fd);
	if (!key || (file->key && key != file->key))
		return false;
	file->key = key;
	file->fd = MOVE_FD(taken);
	return true;
}

static int open_by_range(struct probe *probe, pid_t tid, uint64_t start, uint64_t end,
			 struct opened_file *file)
{
	char link[96], path[PATH_MAX] = {};
	int fd;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);
	job_await_process(tid);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return -errno;
	fd = open(link, O_PATH | O_CLOEXEC);
	fd = fd < 0 ? -errno : locate_open_handle(fd);
	if (!mapped_take(probe, fd, file))
		return fd < 0 ? fd : -ESTALE;
	free(file->path);
	file->path = xstrndup(path,
			      strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0));
	return 0;
}

/* The process maps the file, so its rights are not in question. */
static struct vantage vantage_in_root_of(struct process_ids ids)
{
	struct vantage vantage = vantage_of_process(ids);

	vantage.reads_all = true;
	return vantage;
}

static bool open_by_path(struct probe *probe, struct process_ids ids, struct opened_file *file)
{
	AUTO(vantage) struct vantage vantage = vantage_in_root_of(ids);

	if (mapped_take(probe, locate_regular(&vantage, file->path), file))
		return true;
	vantage_use_host(&vantage);
	return mapped_take(probe, locate_regular(&vantage, file->path), file);
}

char *mapped_recorded_path(const struct file_record *record)
{
	AUTO(buf) struct buf path = {};

	if (record->key == VDSO_KEY)
		return xstrdup("[vdso]");
	for (size_t end = MIN(record->length, sizeof(record->names)); end > 0;) {
		const char *before = memrchr(record->names, '\0', end - 1);
		size_t start = before ? (size_t)(before + 1 - record->names) : 0;

		buf_printf(&path, "/%.*s", (int)(end - 1 - start), record->names + start);
		end = start;
	}
	return buf_take(&path);
}

int mapped_open(struct probe *probe, struct process_ids ids, uint64_t start, uint64_t end,
		struct opened_file *file, struct error *err)
{
	int result;

	if (file->key == VDSO_KEY) {
		file->fd = copy_vdso();
		return file->fd < 0 ? error_errno(err, "cannot copy the vDSO") : 0;
	}
	result = open_by_range(probe, ids.pid, start, end, file);
	if (result == -ETIME)
		return error_set(err, -ETIME, MOUNT_IS_STALLED);
	if (result == 0 || (file->path && open_by_path(probe, ids, file)))
		return 0;
	if (result == -ENOENT || result == -ESRCH || result == -ESTALE || result == -EMFILE)
		return error_set(err, -ESRCH, "it was gone before it could be opened");
	errno = -result;
	return error_errno(err, "cannot open it");
}

/* Closes the descriptor unless its file has that stamp. Deleting a file moves its change time. */
static int keep_if_same(struct probe *probe, int fd, const struct file_stamp *stamp)
{
	AUTO_JOB_CLOSE int found = fd;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || content_of(&status) != stamp->content ||
	    (status.st_nlink && change_time(&status) != stamp->changed) ||
	    mapped_owner(probe, fd) != stamp->owner)
		return -1;
	return MOVE_FD(found);
}

static bool has_path(const char *path, const void *wanted)
{
	const char *rest = text_after(path, wanted);

	return rest && (!*rest || text_equal(rest, DELETED));
}

int mapped_open_again(struct probe *probe, struct process_ids ids, uint64_t key, const char *path,
		      const struct file_stamp *stamp)
{
	if (key == VDSO_KEY)
		return copy_vdso();

	AUTO(vantage) struct vantage vantage = vantage_in_root_of(ids);
	int fd = keep_if_same(probe, locate_regular(&vantage, path), stamp);

	if (fd < 0 && vantage.root >= 0)
		fd = keep_if_same(probe, locate_mapped(ids.pid, has_path, path), stamp);
	if (fd >= 0)
		return fd;
	vantage_use_host(&vantage);
	return keep_if_same(probe, locate_regular(&vantage, path), stamp);
}

static bool parse_mapping(const char *line, path_filter *wanted, struct mapping *ret)
{
	const char *path = strchr(line, '/');
	unsigned long long inode;
	char rights[5];

	*ret = (struct mapping){ .is_vdso = text_ends_with(line, " [vdso]") };
	if (sscanf(line, "%llx-%llx %4s %llx %*s %llu", &ret->start, &ret->end, rights,
		   &ret->offset, &inode) != 5)
		return false;
	ret->kind = (inode && rights[3] == 'p') || ret->is_vdso ? MAPPING_FILE : MAPPING_ANONYMOUS;
	return wanted ? path && !ret->offset && wanted(path) : rights[2] == 'x';
}

void mapped_list(pid_t tid, path_filter *wanted, mapping_vec *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	AUTO_FREE char *line = NULL;
	struct mapping mapping;
	size_t size = 0;
	FILE *maps;

	job_await_process(tid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	for (int i = 0; i < MAX_LISTED && getline(&line, &size, maps) > 0; i++) {
		line[strcspn(line, "\n")] = '\0';
		if (parse_mapping(line, wanted, &mapping))
			vec_push(out, mapping);
	}
	fclose(maps);
}
