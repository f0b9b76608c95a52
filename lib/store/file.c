#include "store/file.h"

#include <endian.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/schema.h"
#include "store/store.h"

/* A daemon that was just killed, or a client's import, lets go within this. */
#define LOCK_PATIENCE (2 * SECOND)

/* A larger file would delay the start too long; its damage shows when it is read. */
#define FULL_CHECK_MAX_BYTES MIB(128)

/* From SQLite's file format. */
#define HEADER_MAGIC	      "SQLite format 3"
#define HEADER_USER_VERSION   60
#define HEADER_APPLICATION_ID 68

static int refuse_foreign(const char *path, struct error *err)
{
	error_fill(err, -EBADMSG, "%s is not a Smolder store, and was left as it is", path);
	return error_hint(err, "give --db a store, or a name that does not exist yet");
}

static int check_identity(const char *path, int64_t application, int64_t format, struct error *err)
{
	if (application != STORE_APPLICATION_ID || format < 1)
		return refuse_foreign(path, err);
	if (format <= STORE_FORMAT)
		return 0;
	error_fill(err, -EBADMSG, "the store %s has format %lld, newer than this version's %d",
		   path, (long long)format, STORE_FORMAT);
	return error_hint(err, "upgrade Smolder, or give --db another file");
}

/* Read here, since SQLite would recover or checkpoint another program's database. */
static int check_header(const char *path, int fd, struct error *err)
{
	uint32_t words[25] = {};
	ssize_t got = pread(fd, words, sizeof(words), 0);

	if (got < 0)
		return error_errno(err, "cannot read the store %s", path);
	if (got == 0)
		return 0;
	if (memcmp(words, HEADER_MAGIC, sizeof(HEADER_MAGIC)) != 0)
		return refuse_foreign(path, err);
	return check_identity(path, be32toh(words[HEADER_APPLICATION_ID / 4]),
			      be32toh(words[HEADER_USER_VERSION / 4]), err);
}

/* The log may hold a newer header than the file does. Gives 0 for an empty file. */
static int read_format(struct db *db, struct error *err)
{
	int64_t application = db_number(db, "PRAGMA application_id");
	int64_t format = db_number(db, "PRAGMA user_version");
	int64_t pages = db_number(db, "PRAGMA page_count");

	if (db_end(db, err) < 0)
		return error_code(err->code);
	if (pages == 0)
		return 0;
	return check_identity(db->path, application, format, err) ?: (int)format;
}

static void check_pages(struct db *db)
{
	sqlite3_stmt *verdict = file_size(db->path, "") <= FULL_CHECK_MAX_BYTES ?
					db_query(db, "PRAGMA quick_check(1)") :
					db_query(db, "PRAGMA quick_check(records)");

	if (db_next(db, verdict) && !text_equal(db_text(verdict, 0), "ok"))
		db_damaged(db, "the structure of its pages");
	sqlite3_reset(verdict);
}

static int explain_open(const char *path, const char *access, struct error *err)
{
	int code = error_errno(err, "cannot open the store %s for %s", path, access);

	if (code == -EACCES || code == -EPERM || code == -EROFS)
		return error_hint(err,
				  "give user %u access to the file and its folder, or name "
				  "another file with --db",
				  geteuid());
	if (text_equal(access, "reading"))
		return error_hint(err, "give --db the name of a store that exists");
	return error_hint(err, "give --db the name of a file in a folder that exists");
}

int file_lock(const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
	int64_t deadline = clock_monotonic() + LOCK_PATIENCE;
	struct stat info;

	if (fd < 0)
		return explain_open(path, "writing", err);
	if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
		return refuse_foreign(path, err);
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_errno(err, "cannot lock the store %s", path);
		if (clock_monotonic() > deadline) {
			error_fill(err, -EBUSY, "the store %s is in use by another smolderd", path);
			return error_hint(err, "ask that daemon with --server, stop it, or name "
					       "another file with --db");
		}
		usleep(20000);
	}
	return MOVE_FD(fd);
}

/* SQLite would take a name that starts with "file:" for a URI, so every name is made one. */
static int open_uri(const char *path, const char *options, int flags, struct db **ret,
		    struct error *err)
{
	AUTO(buf) struct buf uri = {};

	buf_add_text(&uri, *path == '/' ? "file:" : "file:./");
	for (const char *at = path; *at; at++)
		buf_printf(&uri, "%%%02x", (unsigned char)*at);
	buf_add_text(&uri, options);
	return db_open(path, buf_text(&uri), flags | SQLITE_OPEN_URI, ret, err);
}

int file_open_writer(const char *path, int fd, struct db **ret, struct error *err)
{
	AUTO(db) struct db *db = NULL;
	int format;

	if (check_header(path, fd, err) < 0 ||
	    open_uri(path, "", SQLITE_OPEN_READWRITE, &db, err) < 0)
		return error_code(err->code);
	format = read_format(db, err);
	if (format < 0)
		return format;
	/* It may have been made by `touch`. SQLite gives the log the same mode. */
	if (format == 0 && fchmod(fd, 0600) < 0 && errno != EPERM)
		return error_errno(err, "cannot make the store %s private", path);
	if (format > 0)
		check_pages(db);
	/* The tables come before the log, so that the file's own header always names us. */
	if (format == 0)
		schema_create(db);
	db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
		      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
		      "PRAGMA cache_spill = OFF; PRAGMA cache_size = -1024;"
		      /* Without this, a row that REPLACE removes fires no trigger. */
		      "PRAGMA recursive_triggers = ON");
	if (db_end(db, err) < 0)
		return error_code(err->code);
	*ret = MOVE(db);
	return 0;
}

static bool folder_is_writable(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return faccessat(AT_FDCWD, dirname(copy), W_OK, AT_EACCESS) == 0;
}

int file_open_reader(const char *path, struct db **ret, struct error *err)
{
	AUTO_FREE char *log = xasprintf("%s-wal", path);
	AUTO(db) struct db *db = NULL;
	struct stat info;
	bool sealed;
	int format;

	if (stat(path, &info) < 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
		return explain_open(path, "reading", err);
	if (!S_ISREG(info.st_mode))
		return refuse_foreign(path, err);
	/* With no log there is no writer, and SQLite could not make the log's index here. */
	sealed = access(log, F_OK) < 0 && !folder_is_writable(path);
	if (open_uri(path, sealed ? "?immutable=1" : "", SQLITE_OPEN_READONLY, &db, err) < 0)
		return error_code(err->code);
	format = read_format(db, err);
	if (format == 0 || (format < 0 && sqlite3_errcode(db->handle) == SQLITE_NOTADB))
		return refuse_foreign(path, err);
	if (format < 0)
		return format;
	/* A query looks frames up in no order. The cache is emptied when it ends. */
	db_script(db, "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096");
	if (db_end(db, err) < 0)
		return error_code(err->code);
	*ret = MOVE(db);
	return 0;
}

uint64_t file_size(const char *path, const char *suffix)
{
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_FREE char *name = xasprintf("%s%s", real ?: path, suffix);
	struct stat info;

	return stat(name, &info) == 0 ? info.st_size : 0;
}

int file_sync_folder(const char *path, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A folder that can be written but not listed cannot be synced. */
	if (fd >= 0 && fsync(fd) < 0 && errno != EINVAL)
		return error_errno(err, "cannot sync the folder of %s", path);
	return 0;
}
