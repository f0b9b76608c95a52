#include "targets/code_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

/* Past these, the rest of a tree is left out. It is read in order, so always the same rest. */
#define MAX_ENTRIES 50000
#define MAX_BYTES   MIB(256)

/* A zip file ends with the checksums of all that it holds. */
#define ARCHIVE_TAIL MIB(1)
#define CHUNK	     KIB(64)

/* Folders that hold files of many programs, or those of the system. */
#define SHARED_FOLDERS                                                                            \
	"/ /tmp /var/tmp /dev/shm /root /home /opt /srv /run /etc /var /var/lib /usr /usr/local " \
	"/usr/lib /usr/share /usr/libexec"
#define NOT_CODE "node_modules __pycache__"

typedef VEC(char *) name_vec;

static int open_part(struct code_tree *tree, const char *path,
		     int (*locate)(const struct vantage *, const char *))
{
	int fd;

	errno = 0;
	fd = locate(tree->vantage, path);
	tree->stalled |= fd < 0 && errno == ETIME;
	return fd;
}

static void add_content(struct code_tree *tree, const char *path, const char *name)
{
	AUTO_JOB_CLOSE int fd = open_part(tree, path, locate_regular);
	bool archive = text_ends_with(name, ".jar") || text_ends_with(name, ".war");
	AUTO_FREE char *chunk = xmalloc(CHUNK);
	struct stat info;
	ssize_t got;

	if (fd < 0 || fstat(fd, &info) < 0)
		return;
	tree->files++;
	tree->newest = MAX(tree->newest, info.st_mtim.tv_sec * SECOND + info.st_mtim.tv_nsec);
	tree->touched = MAX(tree->touched, info.st_ctim.tv_sec * SECOND + info.st_ctim.tv_nsec);
	tree->hash = hash_string(name, tree->hash);
	for (off_t at = archive ? MAX(info.st_size - (off_t)ARCHIVE_TAIL, 0) : 0;
	     tree->bytes < MAX_BYTES && (got = pread(fd, chunk, CHUNK, at)) > 0; at += got) {
		job_await_mount(info.st_dev);
		tree->hash = hash_bytes(chunk, got, tree->hash);
		tree->bytes += got;
	}
}

void code_tree_add_file(struct code_tree *tree, const char *path)
{
	add_content(tree, path, path_base(path));
}

static bool has_ending(const char *name, const char *endings)
{
	for (const char *at = name; *at; at++)
		if ((at == name || *at == '.') && text_lists(endings, ' ', at))
			return true;
	return false;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Appends a folder's wanted files and folders to those of the tree, by their paths within it. */
static void list_folder(struct code_tree *tree, const char *root, const char *within,
			const char *endings, name_vec *files, name_vec *folders)
{
	AUTO_FREE char *path = xasprintf("%s/%s", root, within);
	AUTO_JOB_CLOSE int handle = open_part(tree, path, locate_folder);
	DIR *folder = handle < 0 ? NULL : fdopendir(openat(handle, ".", O_RDONLY | O_CLOEXEC));
	const struct dirent *entry;

	if (!folder)
		return;
	/* A virtual environment may have any name. */
	while (faccessat(handle, "pyvenv.cfg", F_OK, AT_SYMLINK_NOFOLLOW) < 0 &&
	       (entry = readdir(folder)) && tree->entries++ < MAX_ENTRIES) {
		if (*entry->d_name == '.' || text_lists(NOT_CODE, ' ', entry->d_name) ||
		    text_lists(tree->skipped ?: "", ' ', entry->d_name))
			continue;
		if (has_ending(entry->d_name, endings))
			vec_push(files, xasprintf("%s%s", within, entry->d_name));
		else if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			vec_push(folders, xasprintf("%s%s/", within, entry->d_name));
	}
	closedir(folder);
}

static void names_free(name_vec *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

void code_tree_add_folder(struct code_tree *tree, const char *path, const char *endings, int depth)
{
	name_vec files = {}, level = {};

	vec_push(&level, xstrdup(""));
	for (; depth >= 0; depth--) {
		name_vec below = {};

		vec_sort(&level, by_name);
		vec_for_each(folder, &level)
			list_folder(tree, path, *folder, endings, &files, &below);
		names_free(&level);
		level = below;
	}
	names_free(&level);
	vec_sort(&files, by_name);
	vec_for_each(name, &files) {
		AUTO_FREE char *file = xasprintf("%s/%s", path, *name);

		add_content(tree, file, *name);
	}
	names_free(&files);
}

bool folder_is_shared(const char *folder)
{
	const char *in_home = text_after(folder, "/home/");

	return text_lists(SHARED_FOLDERS, ' ', folder) || (in_home && !strchr(in_home, '/')) ||
	       text_lists(COMMAND_FOLDERS, ' ', path_base(folder));
}
