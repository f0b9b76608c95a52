#include "targets/php_project.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/frame.h"
#include "targets/code_tree.h"
#include "targets/proc.h"

#define MAX_CLIMB 6
#define MAX_POOLS 256

/* A project's entry points are often in one of these. */
#define ENTRY_FOLDERS "public web webroot pub bin"

static struct served_pool {
	uint64_t key;
	char project[192]; /* more than BPF gives of a path */
	int64_t made;
} pools[MAX_POOLS];

static bool holds(const struct vantage *vantage, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_JOB_CLOSE int fd = locate_regular_no_link(vantage, path);

	return fd >= 0;
}

static void climb(char *path)
{
	path[MAX(path_base(path) - path - 1, 0)] = '\0';
}

/* It is the nearest folder that has a composer.json. Without one, it is the farthest that has an
 * index.php, as WordPress's own folder is for a script in wp-admin/. */
char *php_project_of(const struct vantage *vantage, const char *script)
{
	AUTO_FREE char *folder = xstrdup(script);
	char *package = strstr(folder, "/vendor/");
	size_t length;

	if (package)
		*package = '\0';
	else
		climb(folder);
	length = strlen(folder);
	if (text_lists(ENTRY_FOLDERS, ' ', path_base(folder)))
		length -= strlen(path_base(folder)) + (*folder == '/');
	for (int i = 0; i < MAX_CLIMB && *folder && !folder_is_shared(folder); i++, climb(folder)) {
		if (holds(vantage, folder, "composer.json"))
			return MOVE(folder);
		if (holds(vantage, folder, "index.php"))
			length = MIN(length, strlen(folder));
	}
	return xstrndup(script, length);
}

/* 0 if the process has gone. */
static uint64_t find_pool(struct process_ids ids)
{
	UNLOCKED;
	AUTO(buf) struct buf status = {};

	if (!proc_read(ids.pid, "status", KIB(16), &status))
		return 0;
	return strtoull(proc_status_field(buf_text(&status), "PPid"), NULL, 10) << 32 | ids.uid;
}

static struct served_pool *slot_of(uint64_t pool)
{
	return &pools[hash_bytes(&pool, sizeof(pool), 0) % MAX_POOLS];
}

/* Leaves `made` as it is if the folder cannot be seen. */
static char *find_project(struct process_ids ids, const char *script, int64_t *made)
{
	UNLOCKED;
	AUTO(vantage) struct vantage vantage = vantage_of_process(ids);
	struct statx folder;

	if (vantage.root < 0)
		vantage_use_host(&vantage);

	char *project = php_project_of(&vantage, script);
	AUTO_JOB_CLOSE int fd = locate_folder(&vantage, project);

	if (fd >= 0 && !folder_is_shared(project) &&
	    statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_CTIME, &folder) == 0) {
		struct statx_timestamp time =
			folder.stx_mask & STATX_BTIME ? folder.stx_btime : folder.stx_ctime;

		*made = time.tv_sec * SECOND + time.tv_nsec;
	}
	return project;
}

/* As /srv/shop/releases/41 and /srv/shop/releases/42 are. */
static bool are_releases_of_one(const char *project, const char *other)
{
	AUTO_FREE char *inside = xasprintf("%s/", project);
	size_t parent = path_base(project) - project;

	return path_guess_root(inside) == strlen(inside) && strncmp(project, other, parent) == 0 &&
	       path_base(other) == other + parent;
}

/* A pool that runs several projects must not change its release with each request. So it changes
 * only to a newer folder, or, for a rollback, to another release of the same project. */
char *php_project_note(struct process_ids ids, const char *script, bool serves)
{
	int64_t made = 0;
	char *project = find_project(ids, script, &made);
	uint64_t key = serves && made ? find_pool(ids) : 0;
	struct served_pool *pool = slot_of(key);

	if (key && (pool->key != key || made > pool->made ||
		    are_releases_of_one(project, pool->project))) {
		*pool = (struct served_pool){ key, .made = made };
		snprintf(pool->project, sizeof(pool->project), "%s", project);
	}
	return project;
}

char *php_project_served(struct process_ids ids)
{
	uint64_t key = find_pool(ids);

	return key && slot_of(key)->key == key ? xstrdup(slot_of(key)->project) : NULL;
}
