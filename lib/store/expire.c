/* What is deleted, and in which order: by age, and when the size cap is near. */
#include "store/space.h"

#define EXACT_LIFETIME (48 * HOUR)
#define HOURS_LIFETIME (7 * DAY)

/* Deletes the children of rollups of one sort, once they are older than `age`. */
struct rule {
	bool imported;
	enum tier tier;
	int64_t age;
};

/* Imports stay exact for the whole retention. */
static const struct rule lifetimes[] = {
	{ false, TIER_5_MINUTES, EXACT_LIFETIME },
	{ false, TIER_HOUR, EXACT_LIFETIME },
	{ false, TIER_DAY, HOURS_LIFETIME },
};

/* Near the cap, detail goes before history does, down to these ages. */
static const struct rule savings[] = {
	{ false, TIER_5_MINUTES, HOUR }, { false, TIER_HOUR, 6 * HOUR }, { false, TIER_DAY, DAY },
	{ true, TIER_HOUR, DAY },	 { true, TIER_DAY, DAY },
};

static void delete_record(struct store *store, int64_t id)
{
	record_delete(store->writer, id);
	store->untidy = true;
	if (store->live.id && !db_number(store->writer, "SELECT 1 FROM records WHERE tree = ?",
					 DB_INT(store->live.id)))
		store_drop_live_tree(store);
}

/* Only of a finer tier, so that no damage can make a loop. */
#define CHILDREN_OF_1 \
	"FROM records WHERE parent = ?1 AND tier < (SELECT tier FROM records WHERE id = ?1)"

static void delete_children(struct store *store, int64_t id)
{
	int64_t child;

	while ((child = db_number(store->writer, "SELECT id " CHILDREN_OF_1, DB_INT(id))))
		store_delete_family(store, child);
}

void store_delete_family(struct store *store, int64_t id)
{
	delete_children(store, id);
	delete_record(store, id);
}

/* Deletes one set of siblings at the bottom of a rollup's family. */
static void prune(struct store *store, int64_t id)
{
	struct db *db = store->writer;
	int64_t child;

	while ((child = db_number(db, "SELECT id " CHILDREN_OF_1 " AND divisible ORDER BY start",
				  DB_INT(id))))
		id = child;
	delete_children(store, id);
	db_run(db, "UPDATE records SET divisible = 0 WHERE id = ?", DB_INT(id));
}

static bool apply_rules(struct store *store, const struct rule *rules, size_t count)
{
	for (const struct rule *rule = rules; rule < rules + count; rule++) {
		int64_t id = db_number(store->writer,
				       "SELECT id FROM records INDEXED BY records_divisible WHERE"
				       " divisible AND imported = ? AND tier = ? AND start <= ?"
				       " ORDER BY start",
				       DB_INT(rule->imported), DB_INT(rule->tier),
				       DB_INT(store->now - rule->age - tier_step(rule->tier)));

		if (id) {
			prune(store, id);
			return true;
		}
	}
	return false;
}

/* A step towards deleting only the oldest part of a root: its children take its place. */
static bool wear_down(struct store *store, int64_t id)
{
	if (!id)
		return false;
	db_run(store->writer, "UPDATE records SET parent = 0 WHERE parent = ?", DB_INT(id));
	delete_record(store, id);
	return true;
}

static bool expire_records(struct store *store, int64_t horizon)
{
	int64_t steps = 0;

	while (steps < space_step_size(store) / 4 &&
	       wear_down(store, db_number(store->writer,
					  "SELECT id FROM records WHERE parent = 0 AND start < ?1"
					  " AND (until < ?1 OR (divisible AND first < ?1))"
					  " ORDER BY start",
					  DB_INT(horizon))))
		steps++;
	return steps > 0;
}

int store_expire(struct store *store, UNUSED void *context)
{
	int64_t horizon = store->now - store->retention;

	return expire_records(store, horizon) ||
	       apply_rules(store, lifetimes, ARRAY_SIZE(lifetimes)) ||
	       store_expire_capture(store->writer, horizon) ||
	       store_trim_captures(store->writer, store->max_size / 4) ||
	       store_expire_releases(store->writer, horizon);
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

int store_sweep(struct store *store, UNUSED void *context)
{
	if (store->untidy)
		store->untidy = sweep_chunks(store) ||
				dictionary_sweep(store->writer, &store->dictionary,
						 space_step_size(store)) ||
				!db_ok(store->writer);
	return store->untidy;
}

static bool evict_oldest(struct store *store)
{
	struct db *db = store->writer;
	int64_t id = db_number(db, "SELECT id FROM records WHERE parent = 0 ORDER BY start");
	int64_t until = db_number(db, "SELECT until FROM records WHERE id = ?", DB_INT(id));

	return store_expire_capture(db, id ? until : INT64_MAX) || wear_down(store, id) ||
	       store_expire_releases(db, INT64_MAX);
}

int store_evict(struct store *store, void *context)
{
	return store_sweep(store, context) || store_expire(store, context) ||
	       apply_rules(store, savings, ARRAY_SIZE(savings)) || evict_oldest(store);
}
