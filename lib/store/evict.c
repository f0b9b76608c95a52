#include "store/evict.h"

#include "store/expire.h"
#include "store/schema.h"
#include "store/space.h"

/* Detail goes before history does, down to these ages. */
static const struct detail_rule collected_savings[] = {
	{ NOT_IMPORTED, TIER_5_MINUTES, HOUR },
	{ NOT_IMPORTED, TIER_HOUR, 6 * HOUR },
	{ NOT_IMPORTED, TIER_DAY, DAY },
};
static const struct detail_rule imported_savings[] = {
	{ IMPORTED_FILES, TIER_HOUR, DAY },
	{ IMPORTED_FILES, TIER_DAY, DAY },
};
/* Pushes may be a hundred times what is collected, so their detail can go much sooner. */
static const struct detail_rule pushed_savings[] = {
	{ IMPORTED_PUSHES, TIER_5_MINUTES, HOUR }, { IMPORTED_PUSHES, TIER_HOUR, 6 * HOUR },
	{ IMPORTED_PUSHES, TIER_DAY, DAY },	   { IMPORTED_PUSHES, TIER_5_MINUTES, 0 },
	{ IMPORTED_PUSHES, TIER_HOUR, 0 },
};

#define IMPORTED_CAPTURES \
	"FROM captures WHERE id IN (SELECT capture FROM imports WHERE capture NOT NULL)"

static void note_eviction(struct store *store, enum eviction_sort sort, int64_t count,
			  int64_t until)
{
	db_run(store->writer,
	       "INSERT INTO evictions VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET"
	       " count = count + ?2, until = max(until, ?3), at = ?4",
	       DB_INT(sort), DB_INT(count), DB_INT(until), DB_INT(store->wall));
	store->evictions++;
}

void evictions_read(struct db *db, struct eviction evictions[static EVICTION_SORTS])
{
	sqlite3_stmt *row;

	if (schema_format(db) < 2)
		return;
	row = db_query(db, "SELECT * FROM evictions WHERE what BETWEEN 0 AND ?",
		       DB_INT(EVICTION_SORTS - 1));
	while (db_next(db, row))
		evictions[sqlite3_column_int(row, 0)] =
			(struct eviction){ sqlite3_column_int64(row, 1),
					   sqlite3_column_int64(row, 2),
					   sqlite3_column_int64(row, 3) };
}

static bool evict_capture(struct store *store, int64_t id)
{
	struct db *db = store->writer;

	if (!id)
		return false;
	note_eviction(store, EVICTED_CAPTURES, 1,
		      db_number(db, "SELECT stored FROM captures WHERE id = ?", DB_INT(id)));
	db_run(db, "DELETE FROM captures WHERE id = ?", DB_INT(id));
	return true;
}

static bool evict_imported_capture(struct store *store)
{
	return evict_capture(store, db_number(store->writer, "SELECT min(id) " IMPORTED_CAPTURES));
}

static bool evict_capture_before(struct store *store, int64_t time)
{
	return evict_capture(store, db_number(store->writer,
					      "SELECT min(id) FROM captures WHERE state != ? AND"
					      " stored < ?",
					      DB_INT(CAPTURE_RECORDING), DB_INT(time)));
}

int store_trim_captures(struct store *store, UNUSED void *context)
{
	uint64_t bytes = db_number(store->writer, "SELECT sum(length(data)) FROM captures");

	return bytes > store->max_size / 4 &&
	       (evict_imported_capture(store) || evict_capture_before(store, INT64_MAX));
}

static bool evict_detail(struct store *store, const struct detail_rule *rules, size_t count)
{
	static const enum eviction_sort sorts[IMPORT_SORTS] = { EVICTED_DETAIL,
								EVICTED_IMPORT_DETAIL,
								EVICTED_PUSH_DETAIL };
	int64_t id = expire_detail(store, rules, count);

	if (id)
		note_eviction(store, sorts[rules->imported], 1,
			      db_number(store->writer, "SELECT until FROM records WHERE id = ?",
					DB_INT(id)));
	return id;
}

static bool evict_root(struct store *store, const struct record *root)
{
	if (root->imported && !root->divisible)
		note_eviction(store,
			      root->imported == IMPORTED_FILES ? EVICTED_IMPORTS : EVICTED_PUSHES,
			      root->exact_count, root->times.until);
	else if (!root->divisible)
		note_eviction(store, EVICTED_HISTORY, MAX(root->covered / SECOND, 1),
			      root->times.until);
	expire_root(store, root->id);
	return true;
}

static bool evict_oldest(struct store *store, enum import_sort sort)
{
	struct db *db = store->writer;
	AUTO(record) struct record root = {};

	return record_find(db,
			   db_number(db,
				     "SELECT id FROM records INDEXED BY records_by_parent"
				     " WHERE parent = 0 AND imported = ? ORDER BY start",
				     DB_INT(sort)),
			   &root) &&
	       evict_root(store, &root);
}

static bool evict_imported(struct store *store)
{
	return evict_imported_capture(store) ||
	       evict_detail(store, imported_savings, ARRAY_SIZE(imported_savings)) ||
	       evict_oldest(store, IMPORTED_FILES);
}

static bool evict_pushed(struct store *store)
{
	return evict_detail(store, pushed_savings, ARRAY_SIZE(pushed_savings)) ||
	       evict_oldest(store, IMPORTED_PUSHES);
}

/* The imports of format 1 go in their turn with collected data, since they share its names. */
static bool evict_collected(struct store *store)
{
	struct db *db = store->writer;
	AUTO(record) struct record root = {};

	if (evict_detail(store, collected_savings, ARRAY_SIZE(collected_savings)))
		return true;
	return record_find(db,
			   db_number(db, "SELECT id FROM records WHERE parent = 0 AND (NOT imported"
					 " OR (imported = 1 AND start <= (SELECT old_imports_until "
					 "FROM state)))"
					 " ORDER BY start"),
			   &root) &&
	       (evict_capture_before(store, root.times.until) || evict_root(store, &root));
}

static bool imports_exceed_their_share(struct store *store, uint64_t incoming)
{
	uint64_t bytes =
		db_number(store->writer, "SELECT import_bytes + (SELECT"
					 " total(length(data)) " IMPORTED_CAPTURES ") FROM state");

	return bytes + incoming > space_file_limit(store) / 4;
}

static uint64_t pushed_bytes(struct store *store)
{
	return MAX(db_number(store->writer, "SELECT pushed_bytes FROM state"), 0);
}

/* Pushes may have half of the headroom, whatever else the store holds. */
static uint64_t room_for_pushes(const struct store *store)
{
	return space_headroom(store) / 2;
}

bool store_is_crowded(struct store *store, uint64_t used)
{
	uint64_t most = space_file_limit(store) - space_headroom(store);

	return used > most && used - most > MIN(pushed_bytes(store), room_for_pushes(store));
}

int store_evict(struct store *store, void *context)
{
	const uint64_t *incoming = context;

	if (store_sweep(store, NULL) || store_expire(store, NULL) ||
	    store_trim_captures(store, NULL))
		return 1;
	if (store->importing == IMPORTED_PUSHES)
		return evict_pushed(store);
	if (pushed_bytes(store) > room_for_pushes(store) && evict_pushed(store))
		return 1;
	if (imports_exceed_their_share(store, incoming ? *incoming : 0) && evict_imported(store))
		return 1;
	return evict_collected(store) || evict_imported(store) || evict_pushed(store) ||
	       evict_capture_before(store, INT64_MAX) || expire_releases(store->writer, INT64_MAX);
}
