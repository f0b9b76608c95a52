/* web/model/source-files.js chooses among files in the same way. tests/cases/source-files.json
 * holds both to the same answers. */
#include "checkout.h"

#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"

/* The current folder may be a whole disk. */
#define MAX_SEARCHED 300000
#define MAX_SOURCE   MIB(64)

static size_t count_parts(const char *path)
{
	size_t count = 1;

	for (; *path; path++)
		count += *path == '/';
	return count;
}

/* How many parts two paths share at their ends. */
static size_t shared_parts(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), count = 0;

	for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
		count += a[i - 1] == '/';
	return count + ((!i || a[i - 1] == '/') && (!j || b[j - 1] == '/'));
}

/* 0 for another file. One name alone is no proof, unless either path says no more than that:
 * users/views.py is not orders/views.py. */
static size_t likeness(const char *local, struct recorded_file wanted)
{
	size_t shared = MAX(shared_parts(local, wanted.file), shared_parts(local, wanted.path));
	size_t enough = MIN(count_parts(local), count_parts(wanted.path));

	if (shared < MIN(enough, 2U))
		return 0;
	return 2 * shared + (shared == count_parts(local));
}

int checkout_find(const char *root, struct recorded_file wanted, char **ret, struct error *err)
{
	char *const roots[] = { (char *)root, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
	AUTO_FREE char *best = NULL;
	AUTO_FREE char *rival = NULL;
	size_t most = 0, searched = 0;

	for (FTSENT *entry; walk && searched++ < MAX_SEARCHED && (entry = fts_read(walk));) {
		const char *local = entry->fts_path + strlen(root);
		size_t like = entry->fts_info == FTS_F && entry->fts_level > 0 ?
				      likeness(local + (*local == '/'), wanted) :
				      0;

		if (entry->fts_level > 0 && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		if (!like || like < most)
			continue;
		free(rival);
		rival = like == most ? xstrdup(best) : NULL;
		free(best);
		best = xstrdup(entry->fts_path);
		most = like;
	}
	if (walk)
		fts_close(walk);
	if (best && !rival) {
		*ret = MOVE(best);
		return 0;
	}
	if (rival)
		error_fill(err, -ENOTUNIQ, "%.100s could be %.100s or %.100s", wanted.path, rival,
			   best);
	else
		error_fill(err, -ENOENT, "%.150s is not under %.150s", wanted.path, root);
	return error_hint(err, "run this in the service's checkout, or give its folder as --root");
}

static bool read_blob(const char *folder, const char *object, struct buf *out)
{
	const char *const argv[] = { "git", "-C", folder, "cat-file", "blob", object, NULL };
	posix_spawn_file_actions_t actions;
	struct error ignored;
	int ends[2], status = -1;
	bool started, whole;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	started = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	whole = buf_read_fd(out, ends[0], MAX_SOURCE, &ignored) == 0;
	close(ends[0]);
	if (started)
		waitpid(pid, &status, 0);
	return whole && status == 0;
}

/* A branch moves, so it is never taken for a release. */
bool checkout_read_release(const char *path, const char *release, struct buf *out)
{
	static const char *const prefixes[] = { "refs/tags/", "refs/tags/v", "" };
	bool is_commit = strlen(release) >= 7 && !release[strspn(release, "0123456789abcdef")];
	AUTO_FREE char *copy = xstrdup(path);
	const char *folder = dirname(copy);
	size_t before = out->size;

	for (size_t i = 0; *release && i < ARRAY_SIZE(prefixes) - !is_commit; i++) {
		AUTO_FREE char *object =
			xasprintf("%s%s:./%s", prefixes[i], release, path_base(path));

		if (read_blob(folder, object, out))
			return true;
		out->size = before;
	}
	return false;
}
