#include "store/changes.h"

#include "store/internal.h"

static void read_rows(struct db *db, const struct record *record, struct store_change *change)
{
	struct bucket *bucket = change->bucket;
	AUTO(body_reader) struct body_reader reader = { .db = db };
	struct frame_reader frames = { .db = db, .into = bucket->stacks };
	AUTO(node_mapper)
	struct node_mapper mapper = { .child = frame_reader_child, .context = &frames };
	AUTO(rows) struct rows rows = {};
	AUTO_FREE entry_vec entries = {};

	body_read_totals(&reader, record, &rows);
	body_read_stacks(&reader, record, &rows);
	body_read_nodes(&reader, record);
	node_mapper_start(&mapper, &reader.nodes);
	vec_for_each(row, &rows.list) {
		AUTO(labels) struct labels labels = {};
		size_t index;

		dictionary_read_set(db, row->set, &labels);
		index = bucket_row(bucket, row->kind, &labels, (int64_t)row->period);
		vec_resize(&change->active, bucket->rows.count);
		change->active.items[index] = MAX(change->active.items[index], row->active);
		body_read_entries(&reader, &rows, row, &entries);
		vec_for_each(entry, &entries) {
			entry->node = node_mapper_copy(&mapper, entry->node);
			bucket_add(bucket, index, *entry);
		}
	}
	frame_reader_free(&frames);
}

/* A finer root in its slot is due to join it, or was given up on. */
static bool is_partial(struct db *db, const struct record *record)
{
	return record->tier != TIER_BUCKET &&
	       db_number(db,
			 "SELECT 1 FROM records INDEXED BY records_by_parent WHERE parent = 0 AND"
			 " imported = ?1 AND tier < ?2 AND start >= ?3 AND start < ?3 + ?4 AND"
			 " (due > 0 OR ?5)",
			 DB_INT(record->imported), DB_INT(record->tier), DB_INT(record->start),
			 DB_INT(tier_step(record->tier)), DB_INT(record->divisible));
}

/* A version is no less than the time of its writing, and no rollup is written before it is due. */
static bool is_late(const struct record *record)
{
	int64_t step = tier_step(TIER_5_MINUTES);

	return record->tier == TIER_BUCKET &&
	       record->version >=
		       (time_floor(record->start, step) + step + ROLLUP_GRACE) / MICROSECOND;
}

static void read_change(struct db *db, const struct record *record, struct store_change *change)
{
	change->id = record->id;
	change->version = record->version;
	change->step = tier_step(record->tier);
	change->covered = record->covered;
	change->first = record->first;
	change->last = record->last;
	change->until = record->until;
	change->thinned = record->thinned;
	change->lost_labels = record->lost_labels;
	change->partial = is_partial(db, record);
	change->late = is_late(record);
	change->bucket = bucket_new(record->start, change->step ?: record->covered);
	change->bucket->collected = !record->imported;
	vec_for_each(span, &record->spans)
		vec_push(&change->spans, *span);
	vec_for_each(loss, &record->losses)
		bucket_add_loss(change->bucket, loss->cause, loss->count);
	read_rows(db, record, change);
}

int store_next_change(struct store *store, int64_t after, struct store_change *change,
		      struct error *err)
{
	AUTO(record) struct record record = {};
	struct db *db;
	bool found;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	found = record_next(
		db,
		db_query(db, SELECT_RECORDS "WHERE version > ? ORDER BY version", DB_INT(after)),
		&record);
	if (found)
		read_change(db, &record, change);
	return store_end_read(store, db, err) ?: found;
}

void store_change_free(struct store_change *change)
{
	bucket_free(MOVE(change->bucket));
	vec_free(&change->spans);
	vec_free(&change->active);
}

static void measure_backlog(struct db *db, struct store_cursor *cursor)
{
	cursor->behind = db_number(db, "SELECT count(*) FROM records WHERE version > ?",
				   DB_INT(cursor->version));
	cursor->oldest = db_number(db, "SELECT min(start) FROM records WHERE version > ?",
				   DB_INT(cursor->version));
	cursor->waiting_since =
		MICROSECOND * db_number(db, "SELECT min(version) FROM records WHERE version > ?",
					DB_INT(cursor->version));
}

int store_measure_backlog(struct store *store, struct store_cursor *cursor, struct error *err)
{
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	measure_backlog(db, cursor);
	return store_end_read(store, db, err);
}

int store_get_cursor(struct store *store, const char *name, struct store_cursor *cursor,
		     struct error *err)
{
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	cursor->version =
		db_number(db, "SELECT version FROM cursors WHERE name = ?", DB_TEXT(name));
	measure_backlog(db, cursor);
	return store_end_read(store, db, err);
}

struct advance {
	const char *name;
	int64_t version;
};

static int write_cursor(struct store *store, void *context)
{
	const struct advance *advance = context;

	db_run(store->writer,
	       "INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT DO UPDATE SET version = "
	       "max(version, ?2)",
	       DB_TEXT(advance->name), DB_INT(advance->version));
	return 1;
}

int store_advance_cursor(struct store *store, const char *name, int64_t version, struct error *err)
{
	return store_write(store, write_cursor, &(struct advance){ name, version }, err);
}

static int rewind_cursor(struct store *store, void *context)
{
	const struct advance *advance = context;

	db_run(store->writer, "UPDATE cursors SET version = min(version, ?2) WHERE name = ?1",
	       DB_TEXT(advance->name), DB_INT(advance->version));
	return 1;
}

int store_rewind_cursor(struct store *store, const char *name, int64_t version, struct error *err)
{
	return store_write(store, rewind_cursor, &(struct advance){ name, version }, err);
}
