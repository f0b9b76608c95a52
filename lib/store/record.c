#include "store/record.h"

#include <stdio.h>

/* Imports are too sparse for five-minute rollups to save anything. */
enum tier record_next_tier(const struct record *record)
{
	return record->imported && record->tier == TIER_BUCKET ? TIER_HOUR : record->tier + 1;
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
	return !in.failed;
}

bool record_next(struct db *db, sqlite3_stmt *query, struct record *record)
{
	int at = 0;

	if (!db_next(db, query))
		return false;
	record_free(record);
	record->id = sqlite3_column_int64(query, at++);
	record->version = sqlite3_column_int64(query, at++);
	record->imported = sqlite3_column_int(query, at++);
	record->tier = sqlite3_column_int(query, at++);
	record->start = sqlite3_column_int64(query, at++);
	record->first = sqlite3_column_int64(query, at++);
	record->last = sqlite3_column_int64(query, at++);
	record->until = sqlite3_column_int64(query, at++);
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
	if (!decode_notes(db_unseal(db, query, at), record) || record->tier >= TIER_COUNT)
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
	db_run(db, "REPLACE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	       DB_INT(record->id), DB_INT(record->version), DB_INT(record->imported),
	       DB_INT(record->tier), DB_INT(record->start), DB_INT(record->first),
	       DB_INT(record->last), DB_INT(record->until), DB_INT(record->covered),
	       DB_INT(record->parent), DB_INT(record->due), DB_INT(record->divisible),
	       DB_INT(record->tree), DB_INT(record->thinned), DB_INT(record->lost_labels),
	       DB_INT(record->row_count), DB_INT(record->size), DB_INT(record->exact_count),
	       DB_INT(record->exact_size), DB_BLOB(&notes));
}

void record_delete(struct db *db, int64_t id)
{
	db_run(db, "DELETE FROM records WHERE id = ?", DB_INT(id));
	db_run(db, "DELETE FROM bodies WHERE id = ?", DB_INT(id));
}

void record_absorb(struct record *rollup, const struct record *child)
{
	bool empty = rollup->spans.count == 0;

	rollup->first = empty ? child->first : MIN(rollup->first, child->first);
	rollup->last = MAX(rollup->last, child->last);
	rollup->until = MAX(rollup->until, child->until);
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
