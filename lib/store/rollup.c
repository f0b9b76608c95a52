#include "store/rollup.h"

#include "store/expire.h"
#include "store/merge.h"
#include "store/repair.h"
#include "store/space.h"
#include "store/thin.h"

/* About how much memory one step may take. */
#define STEP_BYTES MIB(10)

/* A late record costs a rewrite of each rollup above it, and a sender whose clock is behind sends
 * nothing else. So late pushes are gathered, and join their rollups in rounds of this length. */
#define LATE_PUSHES_ROUND (30 * SECOND)

/* Takes the time, and the two graces. */
#define DUE_RECORDS                                                                                \
	"INDEXED BY records_due WHERE due > 0 AND due <= ?1 - ?2 AND (imported != 2 OR due <= ?1 " \
	"- ?3)"
/* Takes the start of the round, and a little past the present. A version is when its record was
 * written, in microseconds, unless the clock has since stepped back. */
#define AWAITS_ROUND "(imported = 2 AND tier = 0 AND version BETWEEN ?4 AND ?5)"

/* A round starts as a slot's own pushes become due, so those never wait for one. */
static int64_t round_start(int64_t wall)
{
	return time_floor(wall - PUSHED_ROLLUP_GRACE, LATE_PUSHES_ROUND) + PUSHED_ROLLUP_GRACE;
}

uint64_t rollups_count_due(struct db *db, int64_t wall)
{
	return db_number(db,
			 "SELECT count(*) FROM (SELECT DISTINCT tier, due, imported FROM "
			 "records " DUE_RECORDS ")",
			 DB_INT(wall), DB_INT(ROLLUP_GRACE), DB_INT(PUSHED_ROLLUP_GRACE));
}

/* An estimate. A record's own tree must be decoded, indexed and ranked, which takes several times
 * its stored size. Stacks in a shared tree stay encoded. Lines are merged afterwards, in memory of
 * their own. */
static uint64_t memory_to_merge(const struct record *record)
{
	return (record->size - record->line_size) * (record->tree ? 1 : 6) +
	       record->row_count * 100;
}

/* Reads records that are due for one slot, finest tier first. Returns whether it left any out. */
static bool read_batch(struct store *store, struct records *batch)
{
	struct db *db = store->writer;
	sqlite3_stmt *due = db_query(
		db,
		SELECT_RECORDS DUE_RECORDS " AND NOT " AWAITS_ROUND " ORDER BY tier, due, imported",
		DB_INT(store->wall), DB_INT(ROLLUP_GRACE), DB_INT(PUSHED_ROLLUP_GRACE),
		DB_INT(round_start(store->wall) / MICROSECOND),
		DB_INT((store->wall + MINUTE) / MICROSECOND));
	AUTO(record) struct record record = {};
	uint64_t bytes = 0;
	bool more = false;

	while (!more && record_next(db, due, &record)) {
		const struct record *first = batch->list.count ? batch->list.items : &record;

		if (record.tier != first->tier || record.due != first->due ||
		    record.imported != first->imported || record.origin != first->origin)
			break;
		bytes += memory_to_merge(&record);
		more = batch->list.count && (bytes > STEP_BYTES || batch->list.count >= 300);
		if (!more) {
			vec_push(&batch->list, record);
			record = (struct record){};
		}
	}
	sqlite3_reset(due);
	return more;
}

static void find_rollup(struct db *db, const struct record *child, struct record *rollup)
{
	enum tier tier = record_next_tier(child);
	sqlite3_stmt *stored;

	*rollup = (struct record){ .imported = child->imported,
				   .tier = tier,
				   .start = child->due - tier_step(tier),
				   .divisible = true,
				   .origin = child->origin };
	record_schedule(rollup);
	stored = db_query(
		db, SELECT_RECORDS "WHERE imported = ? AND tier = ? AND start = ? AND origin = ?",
		DB_INT(rollup->imported), DB_INT(tier), DB_INT(rollup->start),
		DB_INT(rollup->origin));
	record_next(db, stored, rollup);
	sqlite3_reset(stored);
}

/* Late data also joins every rollup that its own has gone into. */
static void update_ancestors(struct store *store, const struct records *batch,
			     const struct record *rollup, const struct digest *digest)
{
	AUTO(record) struct record ancestor = { .parent = rollup->parent, .tier = rollup->tier };

	while (record_find_parent(store->writer, &ancestor))
		merge_records(store, batch, &ancestor, THIN_STACKS, digest);
}

/* An import that is this large is always the only record of its batch. */
static bool needs_digest(const struct record *record)
{
	return record->imported && record->tier == TIER_BUCKET &&
	       memory_to_merge(record) > STEP_BYTES;
}

/* An import that comes late for a rollup with no children left stays apart from it. Otherwise it
 * could not be listed or deleted, and a retry would not find it. */
static bool keep_late_imports_apart(struct db *db, const struct records *batch,
				    const struct record *rollup)
{
	bool any = false;

	vec_for_each(child, &batch->list)
		if (child->imported == IMPORTED_FILES && !rollup->divisible &&
		    child->id > rollup->version)
			any |= db_run(db, "UPDATE records SET due = 0 WHERE id = ?",
				      DB_INT(child->id));
	return any;
}

int store_roll_up(struct store *store, void *context)
{
	struct digest *digest = context;
	AUTO(records) struct records batch = {};
	AUTO(record) struct record rollup = {};
	bool more = read_batch(store, &batch);

	if (batch.list.count == 0 || batch.list.items[0].tier >= TIER_DAY)
		return 0;
	if (needs_digest(batch.list.items) && !digest->record) {
		digest->record = batch.list.items[0].id;
		return 0;
	}
	find_rollup(store->writer, &batch.list.items[0], &rollup);
	if (keep_late_imports_apart(store->writer, &batch, &rollup))
		return 1;
	/* Each thinning adds error, so more stacks are kept while more children are still to come.
	 */
	merge_records(store, &batch, &rollup, more ? 2 * THIN_STACKS : THIN_STACKS, digest);
	update_ancestors(store, &batch, &rollup, digest);
	vec_for_each(child, &batch.list) {
		if (rollup.divisible)
			db_run(store->writer, "UPDATE records SET parent = ?, due = 0 WHERE id = ?",
			       DB_INT(rollup.id), DB_INT(child->id));
		else
			expire_family(store, child->id);
	}
	return 1;
}

int store_repair_rollup(struct store *store, UNUSED void *context)
{
	AUTO(records) struct records batch = {};
	AUTO(record) struct record rollup = {};
	bool repaired = false;

	read_batch(store, &batch);
	vec_for_each(child, &batch.list)
		repaired |= repair_if_damaged(store, child);
	if (repaired || batch.list.count == 0)
		return repaired;
	find_rollup(store->writer, &batch.list.items[0], &rollup);
	for (bool found = rollup.id; found; found = record_find_parent(store->writer, &rollup))
		if (repair_if_damaged(store, &rollup))
			return 1;
	return 0;
}

int store_skip_rollup(struct store *store, UNUSED void *context)
{
	AUTO(records) struct records batch = {};

	read_batch(store, &batch);
	vec_for_each(child, &batch.list)
		db_run(store->writer, "UPDATE records SET due = 0 WHERE id = ?", DB_INT(child->id));
	return batch.list.count > 0;
}
