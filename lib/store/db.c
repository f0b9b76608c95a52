#include "store/db.h"

#include <stdarg.h>

#include "base/alloc.h"

#define BUSY_MILLISECONDS 5000
#define HINT_CORRUPT	  "restore a backup, or move the file away to start a new store"

static void explain_io(struct db *db, int reason)
{
	struct error *err = &db->error;

	if (reason == ENOSPC || reason == EDQUOT) {
		error_fill(err, -ENOSPC, "the disk that holds %s is full", db->path);
		error_advise(err,
			     "free some space, or lower --max-size; storing resumes by itself");
		return;
	}
	error_fill(err, -(reason ?: EIO), "I/O error on %s", db->path);
	error_append_reason(err);
	err->code = -EIO;
	error_advise(err, "check the disk and the kernel's log; storing resumes by itself");
}

static void fail(struct db *db, int status)
{
	struct error *err = &db->error;
	const char *words = sqlite3_errmsg(db->handle);

	switch (status & 0xff) {
	case SQLITE_FULL:
		explain_io(db, ENOSPC);
		break;
	case SQLITE_IOERR:
		explain_io(db, sqlite3_system_errno(db->handle));
		break;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		db->corrupt = true;
		error_fill(err, -EBADMSG, "the store %s is corrupt: %s", db->path, words);
		error_advise(err, HINT_CORRUPT);
		break;
	case SQLITE_CANTOPEN:
	case SQLITE_READONLY:
	case SQLITE_PERM:
		error_fill(err, -EROFS, "cannot use the store %s: %s", db->path, words);
		error_advise(err,
			     "user %u needs to write the file, its folder, and the -wal and "
			     "-shm files beside it",
			     geteuid());
		break;
	case SQLITE_BUSY:
	case SQLITE_LOCKED:
		error_fill(err, -EBUSY, "another program has locked the store %s", db->path);
		break;
	case SQLITE_TOOBIG:
		error_fill(err, -E2BIG, "too large for one row of the store %s", db->path);
		break;
	default:
		error_fill(err, status == SQLITE_NOMEM ? -ENOMEM : -EIO,
			   "cannot use the store %s: %s", db->path, words);
	}
}

int db_open(const char *path, const char *name, int flags, struct db **ret, struct error *err)
{
	AUTO(db) struct db *db = xcalloc(1, sizeof(*db));
	int status = sqlite3_open_v2(name, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);

	db->path = path;
	if (status != SQLITE_OK) {
		fail(db, status);
		*err = db->error;
		return error_code(err->code);
	}
	sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
	/* Only a writer that has found the file sound may fold the log into it. */
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	*ret = MOVE(db);
	return 0;
}

void db_free(struct db *db)
{
	if (!db)
		return;
	map_for_each(entry, &db->statements)
		sqlite3_finalize(entry->pointer);
	map_free(&db->statements);
	sqlite3_close(db->handle);
	free(db);
}

void db_script(struct db *db, const char *format, ...)
{
	va_list args;
	char *sql;
	int status;

	if (!db_ok(db))
		return;
	va_start(args, format);
	sql = sqlite3_vmprintf(format, args);
	va_end(args);
	status = sql ? sqlite3_exec(db->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
	if (status != SQLITE_OK)
		fail(db, status);
	sqlite3_free(sql);
}

static int bind(sqlite3_stmt *statement, int at, const struct db_value *value)
{
	if (value->type == SQLITE_INTEGER)
		return sqlite3_bind_int64(statement, at, value->number);
	if (value->type == SQLITE_TEXT)
		return sqlite3_bind_text(statement, at, value->data, -1, SQLITE_STATIC);
	return sqlite3_bind_blob64(statement, at, value->data, value->number, SQLITE_STATIC);
}

sqlite3_stmt *db_start(struct db *db, const char *sql, const struct db_value *values)
{
	struct map_entry *entry = map_insert(&db->statements, (uintptr_t)sql, NULL);
	sqlite3_stmt *statement = entry->pointer;
	int status = SQLITE_OK;

	if (!db_ok(db))
		return NULL;
	if (!statement)
		status = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
					    &statement, NULL);
	entry->pointer = statement;
	sqlite3_reset(statement);
	for (int i = 0; values[i].type && status == SQLITE_OK; i++)
		status = bind(statement, i + 1, &values[i]);
	if (status == SQLITE_OK)
		return statement;
	fail(db, status);
	return NULL;
}

bool db_next(struct db *db, sqlite3_stmt *statement)
{
	int status;

	if (!db_ok(db))
		return false;
	status = sqlite3_step(statement);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		fail(db, status);
	return status == SQLITE_ROW;
}

int64_t db_finish(struct db *db, sqlite3_stmt *statement)
{
	while (db_next(db, statement))
		continue;
	return db_ok(db) ? sqlite3_changes(db->handle) : 0;
}

int64_t db_first(struct db *db, sqlite3_stmt *statement)
{
	int64_t value = db_next(db, statement) ? sqlite3_column_int64(statement, 0) : 0;

	sqlite3_reset(statement);
	return value;
}

const char *db_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column) ?: "";
}

bool db_has(sqlite3_stmt *statement, int column)
{
	return column < sqlite3_column_count(statement) &&
	       sqlite3_column_type(statement, column) != SQLITE_NULL;
}

int64_t db_number_or_zero(sqlite3_stmt *statement, int column)
{
	return db_has(statement, column) ? sqlite3_column_int64(statement, column) : 0;
}

void db_seal(struct buf *bytes)
{
	uint32_t sum;

	if (bytes->size == 0)
		return;
	sum = (uint32_t)hash_bytes(bytes->data, bytes->size, 0);
	buf_add(bytes, &sum, sizeof(sum));
}

struct cursor db_unseal(struct db *db, sqlite3_stmt *statement, int column)
{
	const void *data = sqlite3_column_blob(statement, column);
	struct cursor all = cursor_over(data, sqlite3_column_bytes(statement, column));
	struct cursor content;

	if (cursor_left(&all) == 0)
		return all;
	content = cursor_slice(&all, cursor_left(&all) - sizeof(uint32_t));
	if (cursor_u32(&all) != (uint32_t)hash_bytes(content.at, cursor_left(&content), 0)) {
		db_damaged(db, "a checksum");
		cursor_fail(&content);
	}
	return content;
}

void db_damaged(struct db *db, const char *what)
{
	if (!db_ok(db))
		return;
	error_fill(&db->error, -EBADMSG, "the store %s is corrupt: %s is wrong", db->path, what);
	error_advise(&db->error, HINT_CORRUPT);
	db->damaged = true;
}

bool db_forgive(struct db *db)
{
	if (!db->damaged)
		return false;
	db->damaged = false;
	db->error.code = 0;
	return true;
}

int db_end(struct db *db, struct error *err)
{
	int code = db->error.code;

	map_for_each(entry, &db->statements)
		sqlite3_reset(entry->pointer);
	if (!sqlite3_get_autocommit(db->handle))
		sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
	if (code < 0)
		*err = db->error;
	db->error.code = 0;
	db->damaged = false;
	return code;
}
