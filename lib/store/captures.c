#include "store/captures.h"

#include "profile/codec.h"
#include "store/snapshot.h"
#include "store/writer.h"

#define SELECT_CAPTURES                                                                    \
	"SELECT id, state, start, length, frequency, samples, labels, message, hint FROM " \
	"captures "

struct capture_write {
	struct capture_info info;
	struct buf labels, data;
	int64_t import; /* the import that it came with, or 0 */
	int64_t new_id;
};

static void refuse_id(struct db *db, int64_t id)
{
	if (!db_ok(db))
		return;
	error_fill(&db->error, -ENOENT, "there is no capture %lld", (long long)id);
	error_advise(&db->error,
		     "it may have expired; GET /api/v1/captures lists those that are kept");
}

static int write_capture(struct store *store, void *context)
{
	struct capture_write *write = context;
	const struct capture_info *info = &write->info;

	if (info->id &&
	    !db_number(store->writer, "SELECT 1 FROM captures WHERE id = ?", DB_INT(info->id)))
		refuse_id(store->writer, info->id);
	db_run(store->writer, "REPLACE INTO captures VALUES (nullif(?, 0),?,?,?,?,?,?,?,'','',?)",
	       DB_INT(info->id), DB_INT(store->wall), DB_INT(info->state), DB_INT(info->start),
	       DB_INT(info->length), DB_INT(info->frequency), DB_INT(info->samples),
	       DB_BLOB(&write->labels), DB_BLOB(&write->data));
	write->new_id = sqlite3_last_insert_rowid(store->writer->handle);
	store->importing = write->import;
	db_run(store->writer, "UPDATE imports SET capture = ? WHERE id = ?", DB_INT(write->new_id),
	       DB_INT(write->import));
	return 1;
}

static int finish_write(struct store *store, struct capture_write *write, int64_t *id,
			struct error *err)
{
	int result = store_write(store, write_capture, write, err);

	buf_free(&write->labels);
	buf_free(&write->data);
	if (result == 0)
		*id = write->new_id;
	return result;
}

int store_reserve_capture(struct store *store, int64_t start, int64_t length, uint32_t frequency,
			  int64_t *id, struct error *err)
{
	struct capture_write write = { .info = { .state = CAPTURE_RECORDING,
						 .start = start,
						 .length = length,
						 .frequency = frequency } };

	return finish_write(store, &write, id, err);
}

static int put_capture(struct store *store, const struct capture *capture, int64_t import,
		       int64_t *id, struct error *err)
{
	struct capture_write write = { .import = import,
				       .info = { .id = *id,
						 .state = CAPTURE_DONE,
						 .start = capture->start,
						 .length = capture->length,
						 .frequency = capture->frequency } };

	vec_for_each(thread, &capture->threads)
		write.info.samples += thread->samples.count;
	stored_labels_encode(&capture->labels, &write.labels);
	capture_encode(capture, &write.data);
	db_seal(&write.data);
	return finish_write(store, &write, id, err);
}

int store_put_capture(struct store *store, const struct capture *capture, int64_t *id,
		      struct error *err)
{
	return put_capture(store, capture, 0, id, err);
}

int store_put_imported_capture(struct store *store, const struct capture *capture, int64_t import,
			       int64_t *id, struct error *err)
{
	*id = 0;
	return put_capture(store, capture, import, id, err);
}

static int write_failure(struct store *store, void *context)
{
	const struct capture_info *info = context;

	if (!db_run(store->writer,
		    "UPDATE captures SET state = ?, message = ?, hint = ? WHERE state = ? AND id = "
		    "?",
		    DB_INT(CAPTURE_FAILED), DB_TEXT(info->failure.message),
		    DB_TEXT(info->failure.hint), DB_INT(CAPTURE_RECORDING), DB_INT(info->id)))
		refuse_id(store->writer, info->id);
	return 1;
}

int store_fail_capture(struct store *store, int64_t id, const struct error *why, struct error *err)
{
	struct capture_info info = { .id = id, .failure = *why };

	return store_write(store, write_failure, &info, err);
}

static void read_info(struct db *db, sqlite3_stmt *row, struct capture_info *info)
{
	*info = (struct capture_info){ .id = sqlite3_column_int64(row, 0),
				       .state = sqlite3_column_int(row, 1),
				       .start = sqlite3_column_int64(row, 2),
				       .length = sqlite3_column_int64(row, 3),
				       .frequency = sqlite3_column_int(row, 4),
				       .samples = sqlite3_column_int64(row, 5) };
	stored_labels_read(db, row, 6, &info->labels);
	if (info->state > CAPTURE_FAILED)
		db_damaged(db, "the state of a capture");
	if (info->state == CAPTURE_FAILED) {
		error_fill(&info->failure, -EIO, "%s", db_text(row, 7));
		error_advise(&info->failure, "%s", db_text(row, 8));
	}
}

static void read_data(struct db *db, int64_t id, struct capture **capture)
{
	sqlite3_stmt *row = db_query(db, "SELECT data FROM captures WHERE id = ?", DB_INT(id));
	struct cursor data;
	struct error err;

	if (!db_next(db, row))
		return;
	data = db_unseal(db, row, 0);
	if (capture_decode(data.at, cursor_left(&data), capture, &err) < 0)
		db_damaged(db, "a capture");
	else
		capture_settle(*capture, true);
}

int store_get_capture(struct store *store, int64_t id, struct capture_info *info,
		      struct capture **capture, struct error *err)
{
	sqlite3_stmt *row;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	row = db_query(db, SELECT_CAPTURES "WHERE id = ?", DB_INT(id));
	if (db_next(db, row))
		read_info(db, row, info);
	else
		refuse_id(db, id);
	if (db_ok(db) && capture && info->state == CAPTURE_DONE)
		read_data(db, id, capture);
	return store_end_read(store, db, err);
}

int store_list_captures(struct store *store, struct capture_list *captures, struct error *err)
{
	sqlite3_stmt *row;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	row = db_query(db, SELECT_CAPTURES "ORDER BY id DESC");
	while (db_next(db, row))
		read_info(db, row, vec_push(&captures->list, {}));
	return store_end_read(store, db, err);
}

const char *capture_state_name(enum capture_state state)
{
	static const char *const names[] = { "recording", "done", "failed" };

	return names[state];
}

void capture_info_free(struct capture_info *info)
{
	labels_free(&info->labels);
}

void capture_list_free(struct capture_list *captures)
{
	vec_for_each(info, &captures->list)
		capture_info_free(info);
	vec_free(&captures->list);
}
