#include "store/schema.h"

#include "store/dictionary.h"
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

/* About what a row takes in the file, with its indexes. */
#define RECORD_BYTES(row) "(" row "size + 320)"
#define SET_BYTES(row)	  "(length(" row "labels) + 64)"
#define TEXT_BYTES(text)  "coalesce(length(CAST(" text " AS BLOB)), 0)"
#define FRAME_BYTES(row)                                                            \
	"(" TEXT_BYTES(row "name") " + " TEXT_BYTES(row "module") " + " TEXT_BYTES( \
		row "file") " + 64)"

/* A trigger that keeps `state.import_bytes` and `pushed_bytes` at the sums of those for their rows.
 * New frames and sets are counted by dictionary.c instead: a trigger would slow every insert. */
#define TRACK(name, event, condition, is_pushed, change)                                    \
	"CREATE TRIGGER " name " AFTER " event " WHEN " condition " BEGIN UPDATE state SET" \
	" import_bytes = import_bytes + iif(" is_pushed ", 0, " change "),"                 \
	" pushed_bytes = pushed_bytes + iif(" is_pushed ", " change ", 0); END;"

#define PUSHED_NAME(row) row "used <= -10000000000000"
_Static_assert(DICTIONARY_PUSHED == 10000000000000, "the triggers have this number");

/* clang-format off */
static const char format_2[] =
	"ALTER TABLE state ADD COLUMN import_bytes INTEGER;"
	"ALTER TABLE state ADD COLUMN old_imports_until INTEGER;"
	"ALTER TABLE state ADD COLUMN pushed_bytes INTEGER DEFAULT 0;"
	"UPDATE state SET"
	" import_bytes = (SELECT coalesce(sum(size + 320), 0) FROM records WHERE imported = 1),"
	" old_imports_until = (SELECT max(until) FROM records WHERE parent = 0 AND imported);"
	"ALTER TABLE records ADD COLUMN origin INTEGER DEFAULT 0;"
	"ALTER TABLE records ADD COLUMN line_size INTEGER DEFAULT 0;"
	"ALTER TABLE bodies ADD COLUMN times BLOB;"
	"ALTER TABLE bodies ADD COLUMN lines BLOB;"
	"ALTER TABLE chunks ADD COLUMN sites BLOB;"
	"ALTER TABLE releases ADD COLUMN collected INTEGER DEFAULT 1;"
	"ALTER TABLE sets RENAME COLUMN day TO used;"
	"ALTER TABLE frames RENAME COLUMN day TO used;"
	"ALTER TABLE frames ADD COLUMN root INTEGER;"
	"ALTER TABLE frames ADD COLUMN twin INTEGER;"

	"CREATE TABLE origins (id INTEGER PRIMARY KEY, uuid BLOB, host TEXT, machine INTEGER,"
	" file INTEGER, began INTEGER);"
	"INSERT INTO origins (id, uuid) SELECT 0, uuid FROM state;"
	"ALTER TABLE releases ADD COLUMN inherited_cpu REAL DEFAULT 0;"
	"ALTER TABLE releases ADD COLUMN inherited_samples INTEGER DEFAULT 0;"
	"CREATE TABLE kinds (name TEXT PRIMARY KEY, unit TEXT, day INTEGER, collected INTEGER,"
	" imports INTEGER) WITHOUT ROWID;"
	"INSERT INTO kinds SELECT name, 'ns', until / 86400000000000, 1, 0"
	" FROM (SELECT 'cpu' AS name UNION SELECT 'offcpu'),"
	" (SELECT max(until) AS until FROM records WHERE parent = 0) WHERE until NOT NULL;"
	"CREATE TABLE imports (id INTEGER PRIMARY KEY, key INTEGER UNIQUE, name TEXT,"
	" capture INTEGER);"
	"CREATE INDEX imports_by_capture ON imports (capture) WHERE capture NOT NULL;"
	"CREATE TABLE deletions (version INTEGER PRIMARY KEY, id INTEGER, tier INTEGER,"
	" start INTEGER, origin INTEGER);"
	"CREATE TABLE evictions (what INTEGER PRIMARY KEY, count INTEGER, until INTEGER,"
	" at INTEGER);"
	"CREATE TABLE episodes (id INTEGER PRIMARY KEY, start INTEGER, length INTEGER, sort INTEGER,"
	" tid INTEGER, occurrences INTEGER, detail INTEGER, service INTEGER, record INTEGER);"
	"CREATE INDEX episodes_by_start ON episodes (start);"
	"CREATE INDEX episodes_by_end ON episodes (start + length);"
	"CREATE INDEX episodes_by_detail ON episodes (detail);"
	"CREATE INDEX episodes_by_record ON episodes (record);"
	"CREATE TABLE episode_details (hash INTEGER PRIMARY KEY, type TEXT, labels BLOB, story BLOB);"
	"CREATE TRIGGER episode_gone AFTER DELETE ON episodes WHEN NOT EXISTS"
	" (SELECT 1 FROM episodes WHERE detail = old.detail)"
	" BEGIN DELETE FROM episode_details WHERE hash = old.detail; END;"

	TRACK("record_added", "INSERT ON records", "new.imported", "new.imported = 2", RECORD_BYTES("new."))
	TRACK("record_gone", "DELETE ON records", "old.imported", "old.imported = 2", "- " RECORD_BYTES("old."))
	TRACK("set_gone", "DELETE ON sets", "old.used < 0", PUSHED_NAME("old."), "- " SET_BYTES("old."))
	TRACK("frame_gone", "DELETE ON frames", "old.used < 0", PUSHED_NAME("old."), "- " FRAME_BYTES("old."))
	TRACK("frame_moved", "UPDATE OF file ON frames", "new.used < 0", PUSHED_NAME("new."),
	      FRAME_BYTES("new.") " - " FRAME_BYTES("old."));
/* clang-format on */

/* Step i turns format i into format i + 1. A step that has been released never changes. */
static const char *const steps[STORE_FORMAT] = { format_1, format_2 };

int schema_format(struct db *db)
{
	return (int)db_number(db, "PRAGMA user_version");
}

void schema_upgrade(struct db *db)
{
	for (int format = schema_format(db); format < STORE_FORMAT; format++)
		db_script(db, "%s PRAGMA user_version = %d", steps[format], format + 1);
}

void schema_create(struct db *db)
{
	/* These two take effect only before the first page is written. */
	db_script(db, "BEGIN; PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL",
		  DB_PAGE_SIZE);
	schema_upgrade(db);
	db_script(db, "PRAGMA application_id = %d; COMMIT", STORE_APPLICATION_ID);
}
