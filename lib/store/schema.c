#include "store/schema.h"

#include "store/store.h"

static const char format_1[] =
	"CREATE TABLE state (uuid BLOB NOT NULL, version INTEGER, retention INTEGER,"
	" max_size INTEGER, bucket_start INTEGER, bucket_end INTEGER,"
	" clock INTEGER, uptime INTEGER, boot INTEGER, doubted INTEGER);"
	"INSERT INTO state (uuid) VALUES (randomblob(16));"

	"CREATE TABLE records (id INTEGER PRIMARY KEY, version INTEGER, imported INTEGER,"
	" tier INTEGER, start INTEGER, first INTEGER, last INTEGER, until INTEGER, covered INTEGER,"
	" parent INTEGER, due INTEGER, divisible INTEGER, tree INTEGER, thinned INTEGER,"
	" lost_labels INTEGER, row_count INTEGER, size INTEGER,"
	" exact_count INTEGER, exact_size INTEGER, notes BLOB);"
	"CREATE INDEX records_by_parent ON records (parent, start);"
	"CREATE INDEX records_by_version ON records (version);"
	"CREATE INDEX records_by_slot ON records (imported, tier, start);"
	"CREATE INDEX records_by_tree ON records (tree);"
	"CREATE INDEX records_due ON records (tier, due, imported) WHERE due > 0;"
	"CREATE INDEX records_divisible ON records (imported, tier, start) WHERE divisible;"
	"CREATE TABLE bodies (id INTEGER PRIMARY KEY, totals BLOB, waits BLOB, stacks BLOB,"
	" nodes BLOB);"
	"CREATE TABLE chunks (id INTEGER PRIMARY KEY, tree INTEGER, waits BLOB, nodes BLOB);"
	"CREATE INDEX chunks_by_tree ON chunks (tree);"

	"CREATE TABLE frames (id INTEGER PRIMARY KEY, hash INTEGER UNIQUE, day INTEGER,"
	" kind INTEGER, name TEXT, module TEXT, file TEXT, line INTEGER);"
	"CREATE INDEX frames_by_day ON frames (day);"
	"CREATE TABLE sets (id INTEGER PRIMARY KEY, hash INTEGER UNIQUE, day INTEGER,"
	" brief INTEGER, labels BLOB);"
	"CREATE INDEX sets_by_day ON sets (brief, day);"

	"CREATE TABLE releases (service TEXT, name TEXT, first_seen INTEGER, last_seen INTEGER,"
	" cpu REAL, samples INTEGER, PRIMARY KEY (service, name)) WITHOUT ROWID;"
	"CREATE TABLE announcements (service TEXT, name TEXT, since INTEGER,"
	" PRIMARY KEY (service, name, since)) WITHOUT ROWID;"
	"CREATE TABLE verdicts (service TEXT, name TEXT, base TEXT, verdict TEXT,"
	" compared_at INTEGER, report TEXT, PRIMARY KEY (service, name));"
	"CREATE TABLE captures (id INTEGER PRIMARY KEY AUTOINCREMENT, stored INTEGER,"
	" state INTEGER, start INTEGER, length INTEGER, frequency INTEGER, samples INTEGER,"
	" labels BLOB, message TEXT, hint TEXT, data BLOB);"
	"CREATE TABLE cursors (name TEXT PRIMARY KEY, version INTEGER) WITHOUT ROWID;";

/* Step i turns format i into format i + 1. A step that has been released never changes. */
static const char *const steps[STORE_FORMAT] = { format_1 };

void schema_upgrade(struct db *db, int format)
{
	if (format == STORE_FORMAT)
		return;
	/* Deferred: these two take effect only before the first page is written. */
	db_script(db, "BEGIN");
	if (format == 0)
		db_script(db, "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL",
			  DB_PAGE_SIZE);
	for (; format < STORE_FORMAT; format++)
		db_script(db, "%s", steps[format]);
	db_script(db, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		  STORE_APPLICATION_ID, STORE_FORMAT);
}
