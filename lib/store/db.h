/* One SQLite connection, for one thread at a time.
 *
 * The first failure sticks: every later call does nothing until db_end() reports it. SQLite may
 * roll a transaction back by itself, and the statements after that must not run outside one. */
#pragma once

#include <sqlite3.h>

#include "base/buf.h"
#include "base/cursor.h"
#include "base/map.h"

#define DB_PAGE_SIZE 4096

struct db {
	sqlite3 *handle;
	const char *path;      /* for messages; the caller's */
	struct map statements; /* by the address of their text */
	struct error error;
	bool corrupt; /* SQLite found the file's own structure broken */
	bool damaged; /* `error` came from db_damaged() */
};

/* Text and bytes are not copied: they must last as long as the statement runs. */
struct db_value {
	int type;
	int64_t number;
	const void *data;
};

#define DB_INT(value)  ((struct db_value){ SQLITE_INTEGER, (int64_t)(value), NULL })
#define DB_TEXT(value) ((struct db_value){ SQLITE_TEXT, -1, value })
#define DB_BLOB(buf)   ((struct db_value){ SQLITE_BLOB, (int64_t)(buf)->size, (buf)->data ?: "" })

/* `name` is what SQLite opens: the path, or a URI for it. */
MUST_CHECK int db_open(const char *path, const char *name, int flags, struct db **ret,
		       struct error *err);
void db_free(struct db *db);
DEFINE_AUTO(db, db_free);

static inline bool db_ok(const struct db *db)
{
	return db->error.code == 0;
}

/* Runs statements that are not worth keeping. */
PRINTF(2, 3) void db_script(struct db *db, const char *format, ...);

/* Starts a constant statement; `values` ends with an empty one. NULL after a failure. */
sqlite3_stmt *db_start(struct db *db, const char *sql, const struct db_value *values);
#define db_query(db, sql, ...) \
	db_start(db, sql, (const struct db_value[]){ {}, ##__VA_ARGS__, {} } + 1)

/* Moves to the next row. False at the end, and after a failure. */
bool db_next(struct db *db, sqlite3_stmt *statement);

/* Runs a statement to its end, and returns how many rows it changed. */
int64_t db_finish(struct db *db, sqlite3_stmt *statement);
#define db_run(db, ...) db_finish(db, db_query(db, __VA_ARGS__))

/* The first column of the first row; 0 if there is none. */
int64_t db_first(struct db *db, sqlite3_stmt *statement);
#define db_number(db, ...) db_first(db, db_query(db, __VA_ARGS__))

/* "" for NULL. Valid until the statement moves. */
const char *db_text(sqlite3_stmt *statement, int column);

/* Whether a row from `SELECT *` has a value there. A file of an earlier format lacks the last
 * columns of some tables, and a reader cannot upgrade it. */
bool db_has(sqlite3_stmt *statement, int column);

/* 0 where db_has() is false. */
int64_t db_number_or_zero(sqlite3_stmt *statement, int column);

/* Appends a checksum to bytes that are about to be stored, unless there are none. */
void db_seal(struct buf *bytes);

/* The content of a sealed column, valid until the statement moves. */
struct cursor db_unseal(struct db *db, sqlite3_stmt *statement, int column);

/* Fails with -EBADMSG, because `what` makes no sense. */
void db_damaged(struct db *db, const char *what);

/* Forgets a failure of db_damaged(), so that the caller can go on without what was damaged.
 * Returns whether there was one. */
bool db_forgive(struct db *db);

/* Rolls back what was not committed, and reports and forgets any failure. */
MUST_CHECK int db_end(struct db *db, struct error *err);
