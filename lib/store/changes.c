#include "store/changes.h"

#include "store/episodes.h"
#include "store/schema.h"
#include "store/snapshot.h"
#include "store/writer.h"

/* Appends a blob for each of the row's entries. */
static void add_divisions(struct body_reader *reader, const struct rows *rows,
			  const struct row *row, struct buf *out)
{
	struct line_reader *lines = &reader->lines;
	AUTO(buf) struct buf bytes = {};
	struct division_writer writer = { .out = &bytes };
	AUTO_FREE entry_vec parts = {};

	body_read_variants(reader, rows, row->index);
	for (size_t i = 0; i < lines->entries.count && db_ok(reader->db); i++) {
		struct variant_run run =
			variants_find(&lines->variants, row_key(row), lines->entries.items[i].node);

		bytes.size = parts.count = 0;
		for (size_t j = 0; j < run.count; j++)
			vec_push(&parts, run.items[j].part);
		division_start(&writer, parts.items, parts.count);
		for (size_t j = 0; j < run.count; j++)
			division_add(&writer, &parts.items[j],
				     line_reader_lines(lines, &run.items[j]));
		buf_add_blob(out, bytes.data, run.count > 1 || writer.last.count ? bytes.size : 0);
	}
	vec_free(&writer.last);
}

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
	body_read_lines(&reader, record, &rows);
	node_mapper_start(&mapper, &reader.nodes);
	vec_for_each(row, &rows.list) {
		AUTO(labels) struct labels labels = {};
		size_t index;

		dictionary_read_set(db, row->set, &labels);
		index = bucket_row(bucket, row->kind, &labels, (int64_t)row->period);
		vec_resize(&change->active, bucket->rows.count);
		change->active.items[index] = MAX(change->active.items[index], row->active);
		vec_resize(&change->snapshots, bucket->rows.count);
		change->snapshots.items[index] = row->snapshots;
		vec_resize(&change->divisions, bucket->rows.count);
		add_divisions(&reader, &rows, row, &change->divisions.items[index]);
		body_read_entries(&reader, &rows, row, &entries);
		vec_for_each(entry, &entries) {
			entry->node = node_mapper_copy(&mapper, entry->node);
			bucket_add(bucket, index, *entry);
		}
	}
	frame_reader_free(&frames);
}

/* A rollup is partial if a finer record in its slot is still a root. That record is either due to
 * join it, or was given up on. */
static bool is_partial(struct db *db, const struct record *record)
{
	return record->tier != TIER_BUCKET &&
	       db_number(db,
			 "SELECT 1 FROM records INDEXED BY records_by_parent WHERE parent = 0 AND"
			 " imported = ?1 AND tier < ?2 AND start >= ?3 AND start < ?3 + ?4 AND"
			 " (due > 0 OR ?5) AND origin = ?6",
			 DB_INT(record->imported), DB_INT(record->tier), DB_INT(record->start),
			 DB_INT(tier_step(record->tier)), DB_INT(record->divisible),
			 DB_INT(record->origin));
}

/* A version is at least the time at which its record was written, and no rollup is written before
 * it is due. So a bucket with an earlier version than that came before every rollup of its slot. */
static bool is_late(const struct record *record)
{
	int64_t step = tier_step(TIER_5_MINUTES);
	int64_t grace = record->imported == IMPORTED_PUSHES ? PUSHED_ROLLUP_GRACE : ROLLUP_GRACE;

	return record->tier == TIER_BUCKET &&
	       record->version >= (time_floor(record->start, step) + step + grace) / MICROSECOND;
}

static void read_change(struct db *db, const struct record *record, struct store_change *change)
{
	AUTO(store_identity) struct store_identity identity = {};

	identity_read(db, record->origin, &identity);
	identity_format_uuid(&identity, change->uuid);
	change->host = MOVE(identity.host);
	change->id = record->id;
	change->version = record->version;
	change->step = tier_step(record->tier);
	change->covered = record->covered;
	change->first = record->times.first;
	change->last = record->times.last;
	change->until = record->times.until;
	change->thinned = record->thinned;
	change->lost_labels = record->lost_labels;
	change->partial = !change->deleted && is_partial(db, record);
	change->late = is_late(record);
	change->bucket = bucket_new(record->start, change->step ?: record->covered);
	change->bucket->collected = !record->imported;
	change->imported = record->imported;
	vec_for_each(span, &record->spans)
		vec_push(&change->spans, *span);
	vec_for_each(loss, &record->losses)
		bucket_add_loss(change->bucket, loss->cause, loss->count);
	if (change->deleted)
		return;
	read_rows(db, record, change);
	episodes_of_record(db, record, &change->bucket->episodes);
}

/* Replaces `record` with the first deletion after the version `after`, if that comes before it. */
static bool find_deletion(struct db *db, int64_t after, struct record *record)
{
	sqlite3_stmt *row = db_query(db,
				     "SELECT * FROM deletions WHERE version > ? AND version < ? AND"
				     " tier BETWEEN 0 AND 3 ORDER BY version",
				     DB_INT(after), DB_INT(record->version ?: INT64_MAX));
	int64_t start;

	if (!db_next(db, row))
		return false;
	start = sqlite3_column_int64(row, 3);
	record_free(record);
	*record = (struct record){ .version = sqlite3_column_int64(row, 0),
				   .id = sqlite3_column_int64(row, 1),
				   .imported = IMPORTED_FILES,
				   .tier = sqlite3_column_int(row, 2),
				   .start = start,
				   .times = { start, start, start },
				   .origin = sqlite3_column_int64(row, 4) };
	return true;
}

int store_next_change(struct store *store, int64_t after, struct store_change *change,
		      struct error *err)
{
	AUTO(record) struct record record = {};
	struct db *db;
	bool found;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	/* On a full disk the upgrade may have to wait, and then no cursor can move either. */
	if (schema_format(db) < STORE_FORMAT)
		return store_end_read(store, db, err);
	found = record_next(
		db,
		db_query(db, SELECT_RECORDS "WHERE version > ? ORDER BY version", DB_INT(after)),
		&record);
	change->deleted = find_deletion(db, after, &record);
	found |= change->deleted;
	if (found)
		read_change(db, &record, change);
	return store_end_read(store, db, err) ?: found;
}

void store_change_free(struct store_change *change)
{
	bucket_free(MOVE(change->bucket));
	vec_free(&change->spans);
	vec_free(&change->active);
	vec_free(&change->snapshots);
	vec_for_each(blobs, &change->divisions)
		buf_free(blobs);
	vec_free(&change->divisions);
	free(MOVE(change->host));
}

/* Adds what a query finds of a backlog: its count, its lowest version and its earliest start. */
static void add_backlog(struct db *db, const char *sql, struct store_cursor *cursor)
{
	sqlite3_stmt *row = db_query(db, sql, DB_INT(cursor->version));

	if (!db_next(db, row) || !sqlite3_column_int64(row, 0))
		return;
	cursor->behind += sqlite3_column_int64(row, 0);
	cursor->waiting_since =
		MIN(cursor->waiting_since ?: INT64_MAX, MICROSECOND * sqlite3_column_int64(row, 1));
	cursor->oldest = MIN(cursor->oldest ?: INT64_MAX, sqlite3_column_int64(row, 2));
}

#define BACKLOG(table) "SELECT count(*), min(version), min(start) FROM " table " WHERE version > ?"

static void measure_backlog(struct db *db, struct store_cursor *cursor)
{
	*cursor = (struct store_cursor){ .version = cursor->version };
	add_backlog(db, BACKLOG("records"), cursor);
	if (schema_format(db) >= 2)
		add_backlog(db, BACKLOG("deletions"), cursor);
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
