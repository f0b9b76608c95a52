/* Copies one snapshot under a temporary name, so that no half-written file looks like a backup. */
#include <fcntl.h>
#include <stdio.h>

#include "store/file.h"
#include "store/state.h"

static int refuse_existing(const char *path, struct error *err)
{
	error_fill(err, -EEXIST, "%s exists already", path);
	return error_hint(err, "remove it, or choose another name");
}

static int copy_into(struct store *store, const char *name, const char *path, struct error *err)
{
	AUTO(db) struct db *db = NULL;

	if (file_open_reader(store->path, &db, err) < 0)
		return error_code(err->code);
	db_run(db, "VACUUM INTO ?", DB_TEXT(name));
	if (db_end(db, err) == 0)
		return 0;
	if (err->code == -ENOSPC)
		return error_set(err, -ENOSPC, "the disk that holds %s is full", path);
	return error_wrap(err, "cannot write %s", path);
}

static int publish(int fd, const char *name, const char *path, struct error *err)
{
	int renamed;

	if (fsync(fd) < 0)
		return error_errno(err, "cannot write %s", path);
	renamed = renameat2(AT_FDCWD, name, AT_FDCWD, path, RENAME_NOREPLACE);
	/* Some network file systems lack the flag. */
	if (renamed < 0 && errno == EINVAL)
		renamed = link(name, path);
	if (renamed < 0)
		return errno == EEXIST ? refuse_existing(path, err) :
					 error_errno(err, "cannot write %s", path);
	return file_sync_folder(path, err);
}

int store_backup(struct store *store, const char *path, struct error *err)
{
	/* "./" keeps SQLite from taking a name that starts with "file:" for a URI. */
	AUTO_FREE char *name = xasprintf("%s%s.partial-XXXXXX", *path == '/' ? "" : "./", path);
	AUTO_CLOSE int fd = -1;
	int result;

	if (access(path, F_OK) == 0)
		return refuse_existing(path, err);
	fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	result = copy_into(store, name, path, err) ?: publish(fd, name, path, err);
	unlink(name);
	return result;
}
