#include "store/evict.h"

#include "store/expire.h"
#include "store/schema.h"
#include "store/space.h"

/* Detail goes before history does, down to these ages. */
static const struct detail_rule collected_savings[] = {
	{ false, TIER_5_MINUTES, HOUR },
	{ false, TIER_HOUR, 6 * HOUR },
	{ false, TIER_DAY, DAY },
};
static const struct detail_rule imported_savings[] = {
	{ true, TIER_HOUR, DAY },
	{ true, TIER_DAY, DAY },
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
	int64_t id = expire_detail(store, rules, count);

	if (id)
		note_eviction(store, rules->imported ? EVICTED_IMPORT_DETAIL : EVICTED_DETAIL, 1,
			      db_number(store->writer, "SELECT until FROM records WHERE id = ?",
					DB_INT(id)));
	return id;
}

static bool evict_root(struct store *store, const struct record *root)
{
	if (root->imported && !root->divisible)
		note_eviction(store, EVICTED_IMPORTS, root->exact_count, root->times.until);
	else if (!root->divisible)
		note_eviction(store, EVICTED_HISTORY, MAX(root->covered / SECOND, 1),
			      root->times.until);
	expire_root(store, root->id);
	return true;
}

static bool evict_imported(struct store *store)
{
	struct db *db = store->writer;
	AUTO(record) struct record root = {};

	if (evict_imported_capture(store) ||
	    evict_detail(store, imported_savings, ARRAY_SIZE(imported_savings)))
		return true;
	return record_find(db,
			   db_number(db, "SELECT id FROM records WHERE parent = 0 AND imported"
					 " ORDER BY start"),
			   &root) &&
	       evict_root(store, &root);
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
					 " OR start <= (SELECT old_imports_until FROM state))"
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

int store_evict(struct store *store, void *context)
{
	const uint64_t *incoming = context;

	if (store_sweep(store, NULL) || store_expire(store, NULL) ||
	    store_trim_captures(store, NULL))
		return 1;
	if (imports_exceed_their_share(store, incoming ? *incoming : 0) && evict_imported(store))
		return 1;
	return evict_collected(store) || evict_imported(store) ||
	       evict_capture_before(store, INT64_MAX) || expire_releases(store->writer, INT64_MAX);
}
