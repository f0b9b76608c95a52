#include "store/expire.h"

#include "profile/capture.h"
#include "store/episodes.h"
#include "store/kinds.h"
#include "store/space.h"

#define EXACT_LIFETIME (48 * HOUR)
#define HOURS_LIFETIME (7 * DAY)

/* Files stay exact for the whole retention. */
static const struct detail_rule lifetimes[] = {
	{ NOT_IMPORTED, TIER_5_MINUTES, EXACT_LIFETIME },
	{ NOT_IMPORTED, TIER_HOUR, EXACT_LIFETIME },
	{ NOT_IMPORTED, TIER_DAY, HOURS_LIFETIME },
	{ IMPORTED_PUSHES, TIER_5_MINUTES, EXACT_LIFETIME },
	{ IMPORTED_PUSHES, TIER_HOUR, EXACT_LIFETIME },
	{ IMPORTED_PUSHES, TIER_DAY, HOURS_LIFETIME },
};

static void delete_record(struct store *store, int64_t id)
{
	record_delete(store->writer, id);
	store->untidy = true;
	if (store->live.id && !db_number(store->writer, "SELECT 1 FROM records WHERE tree = ?",
					 DB_INT(store->live.id)))
		store_drop_live_tree(store);
}

/* The children of record ?1. Asking for a finer tier keeps a damaged `parent` from making a loop.
 */
#define CHILDREN_OF_1 \
	"FROM records WHERE parent = ?1 AND tier < (SELECT tier FROM records WHERE id = ?1)"

static void delete_children(struct store *store, int64_t id)
{
	int64_t child;

	while ((child = db_number(store->writer, "SELECT id " CHILDREN_OF_1, DB_INT(id))))
		expire_family(store, child);
}

void expire_family(struct store *store, int64_t id)
{
	delete_children(store, id);
	delete_record(store, id);
}

/* Deletes one set of siblings at the bottom of a rollup's family, and returns their parent. */
static int64_t prune(struct store *store, int64_t id)
{
	struct db *db = store->writer;
	int64_t child;

	while ((child = db_number(db, "SELECT id " CHILDREN_OF_1 " AND divisible ORDER BY start",
				  DB_INT(id))))
		id = child;
	delete_children(store, id);
	db_run(db, "UPDATE records SET divisible = 0 WHERE id = ?", DB_INT(id));
	return id;
}

int64_t expire_detail(struct store *store, const struct detail_rule *rules, size_t count)
{
	for (const struct detail_rule *rule = rules; rule < rules + count; rule++) {
		int64_t id = db_number(store->writer,
				       "SELECT id FROM records INDEXED BY records_divisible WHERE"
				       " divisible AND imported = ? AND tier = ? AND start <= ?"
				       " ORDER BY start",
				       DB_INT(rule->imported), DB_INT(rule->tier),
				       DB_INT(store->now - rule->age - tier_step(rule->tier)));

		if (id)
			return prune(store, id);
	}
	return 0;
}

void expire_root(struct store *store, int64_t id)
{
	db_run(store->writer, "UPDATE records SET parent = 0 WHERE parent = ?", DB_INT(id));
	delete_record(store, id);
}

static bool expire_records(struct store *store, int64_t horizon)
{
	int64_t steps = 0;
	int64_t id;

	for (; steps < space_step_size(store) / 4; steps++) {
		id = db_number(store->writer,
			       "SELECT id FROM records WHERE parent = 0 AND start < ?1"
			       " AND (until < ?1 OR (divisible AND first < ?1)) ORDER BY start",
			       DB_INT(horizon));
		if (!id)
			break;
		expire_root(store, id);
	}
	return steps > 0;
}

/* One that is recording is spared until well after the longest recording could have ended. */
bool expire_capture(struct db *db, int64_t stored_before)
{
	return db_run(db,
		      "DELETE FROM captures WHERE id = (SELECT id FROM captures"
		      " WHERE stored + iif(state = ?, ?, 0) < ? ORDER BY id LIMIT 1)",
		      DB_INT(CAPTURE_RECORDING), DB_INT(2 * SECOND * CAPTURE_MAX_SECONDS),
		      DB_INT(stored_before));
}

#define UNSEEN(table)                                                    \
	" NOT EXISTS (SELECT 1 FROM releases r WHERE r.service = " table \
	".service AND r.name = " table ".name)"

bool expire_releases(struct db *db, int64_t unseen_since)
{
	return db_run(db,
		      "DELETE FROM releases WHERE (service, name) IN"
		      " (SELECT service, name FROM releases WHERE last_seen < ? LIMIT 32)",
		      DB_INT(unseen_since)) ||
	       db_run(db, "DELETE FROM verdicts WHERE compared_at < ? AND" UNSEEN("verdicts"),
		      DB_INT(unseen_since)) ||
	       db_run(db,
		      "DELETE FROM announcements WHERE since < ? AND EXISTS (SELECT 1 FROM"
		      " announcements later WHERE later.service = announcements.service AND"
		      " later.since > announcements.since) AND" UNSEEN("announcements"),
		      DB_INT(unseen_since));
}

int store_expire(struct store *store, UNUSED void *context)
{
	struct db *db = store->writer;
	int64_t horizon = store->now - store->retention;

	return expire_records(store, horizon) ||
	       expire_detail(store, lifetimes, ARRAY_SIZE(lifetimes)) || episodes_expire(db) ||
	       expire_capture(db, horizon) || expire_releases(db, horizon) ||
	       db_run(db, "DELETE FROM evictions WHERE until < ?", DB_INT(horizon)) ||
	       db_run(db, "DELETE FROM deletions WHERE version < ?", DB_INT(horizon / MICROSECOND));
}

static bool sweep_chunks(struct store *store)
{
	struct db *db = store->writer;
	int64_t tree = 0;

	while ((tree = db_number(db, "SELECT min(tree) FROM chunks WHERE tree > ?", DB_INT(tree))))
		if (!db_number(db, "SELECT 1 FROM records WHERE tree = ?", DB_INT(tree)))
			return db_run(db,
				      "DELETE FROM chunks WHERE id IN"
				      " (SELECT id FROM chunks WHERE tree = ? LIMIT ?)",
				      DB_INT(tree), DB_INT(space_step_size(store)));
	return false;
}

/* A release that only imports named goes with them, or junk could fill the store with releases. */
static bool sweep_releases(struct db *db)
{
	return db_run(db,
		      "DELETE FROM releases WHERE (service, name) IN (SELECT service, name FROM"
		      " releases WHERE NOT collected AND last_seen <= coalesce((SELECT start FROM"
		      " records WHERE parent = 0 AND imported ORDER BY start), ?) LIMIT 32)",
		      DB_INT(INT64_MAX));
}

int store_sweep(struct store *store, UNUSED void *context)
{
	if (store->untidy)
		store->untidy = sweep_chunks(store) || kinds_sweep(store->writer) ||
				sweep_releases(store->writer) ||
				dictionary_sweep(store->writer, &store->dictionary,
						 space_step_size(store)) ||
				!db_ok(store->writer);
	return store->untidy;
}
