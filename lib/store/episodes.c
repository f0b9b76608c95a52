#include "store/episodes.h"

#include "store/schema.h"
#include "store/snapshot.h"

#define LEFT_OUT UINT64_MAX

#define COLUMNS(occurrences) "id, start, length, sort, tid, " occurrences ", detail"

/* The longest of each sort in the hour from ?1 to ?2, where `total` counts for all of its sort.
 * If there are over 100 sorts, events come first, and each service's longest come before any
 * service's next. */
#define WORST_OF_HOUR                                                                              \
	"(SELECT *, row_number() OVER (PARTITION BY service ORDER BY length > 1, length DESC) AS " \
	"place"                                                                                    \
	" FROM (SELECT *, sum(occurrences) OVER (PARTITION BY sort) AS total,"                     \
	" row_number() OVER (PARTITION BY sort ORDER BY length DESC, id) AS rank FROM"             \
	" episodes WHERE start >= ?1 AND start < ?2) WHERE rank = 1 ORDER BY length > 1,"          \
	" place, length DESC LIMIT 100)"

static void write_detail(struct db *db, const struct episode_detail *detail)
{
	AUTO(buf) struct buf labels = {};

	stored_labels_encode(&detail->labels, &labels);
	db_run(db, "INSERT OR IGNORE INTO episode_details VALUES (?,?,?,?)", DB_INT(detail->hash),
	       DB_TEXT(detail->type), DB_BLOB(&labels), DB_BLOB(&detail->story));
}

void episodes_write(struct db *db, const struct record *bucket, const struct episodes *episodes)
{
	vec_for_each(episode, &episodes->list) {
		const struct episode_detail *detail = &episodes->details.items[episode->detail];

		/* A REPLACE would not fire the trigger that deletes an unused detail. */
		db_run(db, "DELETE FROM episodes WHERE id = ?", DB_INT(episode->id));
		write_detail(db, detail);
		db_run(db, "INSERT INTO episodes VALUES (?,?,?,?,?,?,?,?,?)", DB_INT(episode->id),
		       DB_INT(episode->start), DB_INT(episode->length), DB_INT(episode->sort),
		       DB_INT(episode->tid), DB_INT(episode->occurrences), DB_INT(detail->hash),
		       DB_INT(hash_string(labels_get(&detail->labels, "service"), 0)),
		       DB_INT(bucket->id));
	}
}

/* Set the first three members. */
struct episode_reader {
	struct db *db;
	const struct episode_request *request; /* NULL takes all */
	struct episodes *into;
	struct map details; /* by hash: an index in `into`, or LEFT_OUT */
};

static bool is_chosen(struct episode_reader *reader, const char *type, const struct labels *labels)
{
	const struct episode_request *request = reader->request;

	if (!request)
		return true;
	return !strcmp(type, request->type) &&
	       request->choose(request->context, labels, &reader->db->error) > 0;
}

/* One that is damaged is left out. */
static uint64_t read_detail(struct episode_reader *reader, int64_t hash)
{
	struct db *db = reader->db;
	sqlite3_stmt *row = db_query(
		db, "SELECT type, labels, story FROM episode_details WHERE hash = ?", DB_INT(hash));
	AUTO(labels) struct labels labels = {};
	uint64_t index = LEFT_OUT;

	if (!db_next(db, row))
		return LEFT_OUT;
	stored_labels_read(db, row, 1, &labels);
	if (!db_forgive(db) && db_ok(db) && is_chosen(reader, db_text(row, 0), &labels)) {
		const void *story = sqlite3_column_blob(row, 2);

		index = episodes_detail(reader->into, db_text(row, 0), &labels, story ?: "",
					sqlite3_column_bytes(row, 2));
	}
	sqlite3_reset(row);
	return index;
}

static void take_row(struct episode_reader *reader, sqlite3_stmt *row)
{
	int64_t hash = sqlite3_column_int64(row, 6);
	bool added;
	struct map_entry *detail = map_insert(&reader->details, hash, &added);

	if (added)
		detail->value = read_detail(reader, hash);
	if (detail->value != LEFT_OUT)
		vec_push(&reader->into->list,
			 { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
			   sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
			   sqlite3_column_int(row, 4), sqlite3_column_int(row, 5),
			   (uint32_t)detail->value });
}

static void take_rows(struct episode_reader *reader, sqlite3_stmt *rows)
{
	while (db_next(reader->db, rows))
		take_row(reader, rows);
}

void episodes_of_record(struct db *db, const struct record *record, struct episodes *episodes)
{
	struct episode_reader reader = { db, .into = episodes };

	if (record->tier == TIER_BUCKET)
		take_rows(
			&reader,
			db_query(db,
				 "SELECT " COLUMNS("occurrences") " FROM episodes WHERE record = ?",
				 DB_INT(record->id)));
	for (int64_t hour = record->start; !record->imported && record->tier >= TIER_HOUR &&
					   hour < record->start + tier_step(record->tier);
	     hour += HOUR)
		take_rows(&reader, db_query(db, "SELECT " COLUMNS("total") " FROM " WORST_OF_HOUR,
					    DB_INT(hour), DB_INT(hour + HOUR)));
	map_free(&reader.details);
}

/* The worst get a `record` of 0, which shows that their hour has been dealt with. */
static bool keep_only_the_worst(struct db *db)
{
	int64_t start =
		db_number(db, "SELECT start FROM episodes WHERE record > 0 AND record NOT IN"
			      " (SELECT id FROM records) AND record = (SELECT min(record)"
			      " FROM episodes WHERE record > 0)");
	int64_t hour = time_floor(start, HOUR);

	if (!start || db_number(db,
				"SELECT 1 FROM records WHERE imported = 0 AND tier = 0 AND"
				" start >= ?1 AND start < ?1 + ?2",
				DB_INT(hour), DB_INT(HOUR)))
		return false;
	db_run(db, "UPDATE episodes SET record = -1 WHERE start >= ? AND start < ?", DB_INT(hour),
	       DB_INT(hour + HOUR));
	db_run(db,
	       "UPDATE episodes SET record = 0, occurrences = worst.total FROM " WORST_OF_HOUR
	       " AS worst WHERE episodes.id = worst.id",
	       DB_INT(hour), DB_INT(hour + HOUR));
	db_run(db, "DELETE FROM episodes WHERE record = -1");
	return true;
}

bool episodes_expire(struct db *db)
{
	int64_t oldest = db_number(
		db, "SELECT first FROM records WHERE parent = 0 AND NOT imported ORDER BY start");

	return db_run(db,
		      "DELETE FROM episodes WHERE id IN (SELECT id FROM episodes WHERE start < ?1"
		      " AND start + length < ?1 LIMIT 256)",
		      DB_INT(oldest ?: INT64_MAX)) ||
	       keep_only_the_worst(db);
}

int store_read_episodes(struct source *source, const struct episode_request *request,
			struct episodes *result, struct error *err)
{
	struct store *store = (struct store *)source;
	struct episode_reader reader = { .request = request, .into = result };
	sqlite3_stmt *rows = NULL;

	if (store_begin_read(store, &reader.db, err) < 0)
		return error_code(err->code);
	if (schema_format(reader.db) >= 2)
		rows = db_query(
			reader.db,
			"SELECT " COLUMNS("occurrences") " FROM episodes INDEXED BY episodes_by_end"
							 " WHERE start + length > ? AND start < ? "
							 "AND length >= ?"
							 " ORDER BY length DESC",
			DB_INT(request->window.from), DB_INT(request->window.to),
			DB_INT(request->min_length));
	while (rows && db_next(reader.db, rows) &&
	       budget_check(request->budget, episodes_bytes(result), &reader.db->error) == 0) {
		result->truncated = result->list.count == EPISODES_MAX;
		if (result->truncated)
			break;
		take_row(&reader, rows);
	}
	map_free(&reader.details);
	return store_end_read(store, reader.db, err);
}
