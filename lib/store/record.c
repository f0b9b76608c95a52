#include "store/record.h"

#include <stdio.h>

#include "store/store.h"

/* The flags that may end the notes. */
enum { NOTE_FINE = 1 };

/* Files are too sparse for five-minute rollups to save anything. */
enum tier record_next_tier(const struct record *record)
{
	bool is_file = record->imported == IMPORTED_FILES && record->tier == TIER_BUCKET;

	return is_file ? TIER_HOUR : record->tier + 1;
}

void record_schedule(struct record *record)
{
	enum tier next = record_next_tier(record);

	if (next < TIER_COUNT)
		record->due = time_floor(record->start, tier_step(next)) + tier_step(next);
}

static void encode_notes(const struct record *record, struct buf *out)
{
	int64_t at = record->start;

	buf_add_varint(out, record->spans.count);
	vec_for_each(span, &record->spans) {
		buf_add_varint(out, span->from - at);
		buf_add_varint(out, span->to - span->from);
		at = span->to;
	}
	buf_add_varint(out, record->losses.count);
	vec_for_each(loss, &record->losses) {
		buf_add_string(out, loss->cause);
		buf_add_varint(out, loss->count);
	}
	if (record->times.fine)
		buf_add_varint(out, NOTE_FINE);
	db_seal(out);
}

static bool decode_notes(struct cursor in, struct record *record)
{
	uint64_t at = record->start;

	for (size_t left = cursor_count(&in); left; left--) {
		uint64_t from = at + cursor_varint(&in);

		at = from + cursor_varint(&in);
		vec_push(&record->spans, { (int64_t)from, (int64_t)at });
	}
	for (size_t left = cursor_count(&in); left; left--) {
		struct loss *loss = vec_push(&record->losses, {});

		snprintf(loss->cause, sizeof(loss->cause), "%s", cursor_string(&in));
		loss->count = cursor_varint(&in);
	}
	record->times.fine = cursor_left(&in) && cursor_varint(&in) & NOTE_FINE &&
			     (record->tier == TIER_BUCKET ?
				      (uint64_t)record->times.until - record->times.first <= HOUR :
				      record->divisible);
	return !in.failed;
}

/* The samples do not depend on the notes, so damaged notes are replaced by a likely guess. */
static void read_notes(struct db *db, sqlite3_stmt *query, int column, struct record *record)
{
	if (decode_notes(db_unseal(db, query, column), record))
		return;
	db_forgive(db);
	record_free(record);
	record->times.fine = false;
	vec_push(&record->spans, { record->times.first, record->times.until });
	vec_push(&record->losses, { LOSS_DAMAGED, 1 });
}

bool record_next(struct db *db, sqlite3_stmt *query, struct record *record)
{
	int at = 0;

	if (!db_next(db, query))
		return false;
	record_free(record);
	record->id = sqlite3_column_int64(query, at++);
	record->version = sqlite3_column_int64(query, at++);
	record->imported = MIN((unsigned int)sqlite3_column_int(query, at), IMPORTED_PUSHES);
	at++;
	record->tier = sqlite3_column_int(query, at++);
	record->start = sqlite3_column_int64(query, at++);
	record->times.first = sqlite3_column_int64(query, at++);
	record->times.last = sqlite3_column_int64(query, at++);
	record->times.until = sqlite3_column_int64(query, at++);
	record->covered = sqlite3_column_int64(query, at++);
	record->parent = sqlite3_column_int64(query, at++);
	record->due = sqlite3_column_int64(query, at++);
	record->divisible = sqlite3_column_int(query, at++);
	record->tree = sqlite3_column_int64(query, at++);
	record->thinned = sqlite3_column_int(query, at++);
	record->lost_labels = sqlite3_column_int64(query, at++);
	record->row_count = sqlite3_column_int64(query, at++);
	record->size = sqlite3_column_int64(query, at++);
	record->exact_count = sqlite3_column_int64(query, at++);
	record->exact_size = sqlite3_column_int64(query, at++);
	read_notes(db, query, at++, record);
	record->origin = db_number_or_zero(query, at++);
	record->line_size = db_number_or_zero(query, at);
	if (record->tier >= TIER_COUNT)
		db_damaged(db, "a record");
	return db_ok(db);
}

void records_read(struct db *db, sqlite3_stmt *query, struct records *records)
{
	AUTO(record) struct record record = {};

	while (record_next(db, query, &record)) {
		vec_push(&records->list, record);
		record = (struct record){};
	}
}

bool record_find(struct db *db, int64_t id, struct record *record)
{
	sqlite3_stmt *query = db_query(db, SELECT_RECORDS "WHERE id = ?", DB_INT(id));
	bool found = record_next(db, query, record);

	sqlite3_reset(query);
	return found;
}

bool record_find_parent(struct db *db, struct record *record)
{
	enum tier below = record->tier;

	if (!record->parent)
		return false;
	if (!record_find(db, record->parent, record) || record->tier <= below)
		db_damaged(db, "the parent of a record");
	return db_ok(db);
}

struct window records_extent(struct db *db)
{
	sqlite3_stmt *row =
		db_query(db, "SELECT min(first), max(until) FROM records WHERE parent = 0");

	if (!db_next(db, row))
		return (struct window){};
	return (struct window){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1) };
}

void record_write(struct db *db, const struct record *record)
{
	AUTO(buf) struct buf notes = {};

	encode_notes(record, &notes);
	db_run(db, "REPLACE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	       DB_INT(record->id), DB_INT(record->version), DB_INT(record->imported),
	       DB_INT(record->tier), DB_INT(record->start), DB_INT(record->times.first),
	       DB_INT(record->times.last), DB_INT(record->times.until), DB_INT(record->covered),
	       DB_INT(record->parent), DB_INT(record->due), DB_INT(record->divisible),
	       DB_INT(record->tree), DB_INT(record->thinned), DB_INT(record->lost_labels),
	       DB_INT(record->row_count), DB_INT(record->size), DB_INT(record->exact_count),
	       DB_INT(record->exact_size), DB_BLOB(&notes), DB_INT(record->origin),
	       DB_INT(record->line_size));
}

void record_delete(struct db *db, int64_t id)
{
	db_run(db, "DELETE FROM records WHERE id = ?", DB_INT(id));
	db_run(db, "DELETE FROM bodies WHERE id = ?", DB_INT(id));
	db_run(db, "DELETE FROM imports WHERE id = ?", DB_INT(id));
}

void record_absorb(struct record *rollup, const struct record *child)
{
	if (rollup->spans.count == 0) /* it is new, or was emptied */
		rollup->times = child->times;
	rollup->times.first = MIN(rollup->times.first, child->times.first);
	rollup->times.last = MAX(rollup->times.last, child->times.last);
	rollup->times.until = MAX(rollup->times.until, child->times.until);
	rollup->times.fine |= child->times.fine;
	if (__builtin_add_overflow(rollup->covered, child->covered, &rollup->covered))
		rollup->covered = INT64_MAX;
	rollup->lost_labels |= child->lost_labels;
	rollup->exact_count += child->exact_count;
	rollup->exact_size += child->exact_size;
	vec_for_each(span, &child->spans)
		vec_push(&rollup->spans, *span);
	spans_normalize(&rollup->spans);
	vec_for_each(loss, &child->losses)
		losses_add(&rollup->losses, loss);
}

void record_free(struct record *record)
{
	vec_free(&record->spans);
	vec_free(&record->losses);
}

void records_free(struct records *records)
{
	vec_for_each(record, &records->list)
		record_free(record);
	vec_free(&records->list);
}
