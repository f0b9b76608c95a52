#include "tests/unit/faulty_disk.h"

#include <sqlite3.h>
#include <unistd.h>

#include "base/macros.h"

static struct {
	sqlite3_vfs vfs, *real;
	sqlite3_io_methods methods[2];
	const sqlite3_io_methods *real_methods[2];
} hooks;

struct faulty_disk disk;

static bool disk_fails(void)
{
	return ++disk.calls == disk.fail_at ||
	       (disk.full && disk.fail_at && disk.calls > disk.fail_at);
}

static int fail_with(int status)
{
	if (disk.killed)
		_exit(KILLED_BY_DISK);
	return status;
}

static const sqlite3_io_methods *real_methods(const sqlite3_file *file)
{
	return hooks.real_methods[file->pMethods - hooks.methods];
}

/* A write that fails may have been done in part. */
static int disk_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	if (!disk_fails())
		return real_methods(file)->xWrite(file, data, size, offset);
	real_methods(file)->xWrite(file, data, size / 2, offset);
	return fail_with(disk.full ? SQLITE_FULL : SQLITE_IOERR_WRITE);
}

static int disk_sync(sqlite3_file *file, int flags)
{
	return disk_fails() ? fail_with(SQLITE_IOERR_FSYNC) :
			      real_methods(file)->xSync(file, flags);
}

static int disk_truncate(sqlite3_file *file, sqlite3_int64 size)
{
	return disk_fails() ? fail_with(SQLITE_IOERR_TRUNCATE) :
			      real_methods(file)->xTruncate(file, size);
}

static int disk_open(UNUSED sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
		     int *opened)
{
	int status = hooks.real->xOpen(hooks.real, name, file, flags, opened);
	int sort = !(flags & SQLITE_OPEN_MAIN_DB);

	if (status != SQLITE_OK)
		return status;
	hooks.real_methods[sort] = file->pMethods;
	hooks.methods[sort] = *file->pMethods;
	hooks.methods[sort].xWrite = disk_write;
	hooks.methods[sort].xSync = disk_sync;
	hooks.methods[sort].xTruncate = disk_truncate;
	file->pMethods = &hooks.methods[sort];
	return status;
}

int install_disk(UNUSED void **state)
{
	hooks.real = sqlite3_vfs_find(NULL);
	hooks.vfs = *hooks.real;
	hooks.vfs.zName = "faulty";
	hooks.vfs.xOpen = disk_open;
	return sqlite3_vfs_register(&hooks.vfs, 1);
}
