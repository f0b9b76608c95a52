/* Opening and closing, the pool of readers, and the status. */
#include <stdio.h>

#include "base/units.h"
#include "store/file.h"
#include "store/space.h"

#define MAX_IDLE_READERS 4

static void format_uuid(const void *data, size_t size, char text[static 37])
{
	struct cursor in = cursor_over(data, size);

	for (int i = 0; i < 16; i++) {
		uint8_t byte = cursor_u8(&in);

		/* The marks of a random UUID (RFC 9562, version 4). */
		if (i == 6)
			byte = 0x40 | (byte & 0x0f);
		if (i == 8)
			byte = 0x80 | (byte & 0x3f);
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*text++ = '-';
		text += snprintf(text, 3, "%02x", byte);
	}
}

static void read_state(struct store *store, struct db *db)
{
	sqlite3_stmt *state = db_query(db, "SELECT uuid, version, retention, max_size, clock,"
					   " uptime, boot, doubted FROM state");

	if (!db_next(db, state)) {
		db_damaged(db, "its table of state");
		return;
	}
	format_uuid(sqlite3_column_blob(state, 0), sqlite3_column_bytes(state, 0), store->uuid);
	store->version = sqlite3_column_int64(state, 1);
	if (!store->retention)
		store->retention = sqlite3_column_int64(state, 2) ?: STORE_DEFAULT_RETENTION;
	if (!store->max_size)
		store->max_size =
			(uint64_t)sqlite3_column_int64(state, 3) ?: STORE_DEFAULT_MAX_SIZE;
	store->age = (struct age){ sqlite3_column_int64(state, 4), sqlite3_column_int64(state, 5),
				   sqlite3_column_int64(state, 6), sqlite3_column_int64(state, 7) };
	age_resume(&store->age, store->clock());
	sqlite3_reset(state);
}

static int begin_writing(struct store *store, UNUSED void *context)
{
	store_abandon_captures(store->writer);
	return 1;
}

static int open_writer(struct store *store, struct error *err)
{
	int result;

	store->lock_fd = file_lock(store->path, err);
	if (store->lock_fd < 0 ||
	    file_open_writer(store->path, store->lock_fd, &store->writer, err) < 0)
		return error_code(err->code);
	read_state(store, store->writer);
	db_script(store->writer, "PRAGMA journal_size_limit = %d",
		  (int)MIN(space_log_reserve(store) / 4, MIB(8)));
	if (db_end(store->writer, err) < 0)
		return error_code(err->code);
	store->untidy = true;
	/* With a full disk there is still history to serve. */
	result = store_write(store, begin_writing, NULL, err);
	return result == -ENOSPC || result == -EIO ? 0 : result;
}

static int open_reader(struct store *store, struct error *err)
{
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	read_state(store, db);
	return store_end_read(store, db, err);
}

static int check_options(const struct store_options *options, struct error *err)
{
	if (options->max_size && options->max_size < STORE_MIN_SIZE) {
		error_fill(err, -EINVAL, "a store does not fit in %s",
			   format_size(options->max_size).text);
		return error_hint(err, "raise --max-size to 1M or more");
	}
	if (options->retention < 0)
		return error_set(err, -EINVAL, "the retention is negative");
	return 0;
}

int store_open(const struct store_options *options, struct store **ret, struct error *err)
{
	AUTO(store) struct store *store = xmalloc(sizeof(*store));

	*store = (struct store){
		.source = { .read = store_read, .releases = store_read_releases },
		.path = xstrdup(options->path),
		.retention = options->retention,
		.max_size = MIN(options->max_size, INT64_MAX),
		.clock = options->clock ?: age_system_time,
		.lock_fd = -1,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.turn_ended = PTHREAD_COND_INITIALIZER,
	};
	if (check_options(options, err) < 0 ||
	    (options->mode == STORE_WRITE ? open_writer : open_reader)(store, err) < 0) {
		db_free(MOVE(store->writer));
		return error_code(err->code);
	}
	*ret = MOVE(store);
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	while (store->idle_readers.count)
		db_free(vec_pop(&store->idle_readers));
	vec_free(&store->idle_readers);
	if (store->writer && !store->writer->corrupt)
		sqlite3_db_config(store->writer->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	db_free(store->writer);
	descriptor_auto(&store->lock_fd);
	dictionary_forget(&store->dictionary);
	store_drop_live_tree(store);
	free(store->path);
	free(store);
}

struct source *store_source(struct store *store)
{
	return &store->source;
}

int store_begin_read(struct store *store, struct db **ret, struct error *err)
{
	struct db *db;

	/* The writer needs a moment with no reader, and never takes long to give up. */
	while (store->readers_must_stop)
		usleep(1000);
	pthread_mutex_lock(&store->mutex);
	db = store->idle_readers.count ? vec_pop(&store->idle_readers) : NULL;
	pthread_mutex_unlock(&store->mutex);
	if (!db && file_open_reader(store->path, &db, err) < 0)
		return error_code(err->code);
	db_run(db, "BEGIN");
	*ret = db;
	return 0;
}

int store_end_read(struct store *store, struct db *db, struct error *err)
{
	int result = db_end(db, err);

	sqlite3_db_release_memory(db->handle);
	pthread_mutex_lock(&store->mutex);
	if (store->idle_readers.count < MAX_IDLE_READERS)
		vec_push(&store->idle_readers, MOVE(db));
	pthread_mutex_unlock(&store->mutex);
	db_free(db);
	return result;
}

static int read_status(struct store *store, struct store_status *status, struct error *err)
{
	struct window extent;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	extent = records_extent(db);
	status->oldest = extent.from;
	status->newest = extent.to;
	status->last_bucket_end = db_number(db, "SELECT bucket_end FROM state");
	status->rollups_pending = store_count_due(db, store->clock().wall);
	return store_end_read(store, db, err);
}

void store_get_status(struct store *store, struct store_status *status)
{
	struct error err;

	pthread_mutex_lock(&store->mutex);
	*status = (struct store_status){
		.path = store->path,
		.format = STORE_FORMAT,
		.retention = store->retention,
		.max_size = store->max_size,
		.clock_doubt = store->clock_doubt,
		.buckets_stored = store->buckets_stored,
		.write_errors = store->write_errors,
		.error = store->error,
	};
	pthread_mutex_unlock(&store->mutex);
	memcpy(status->uuid, store->uuid, sizeof(status->uuid));
	status->bytes = file_size(store->path, "") + file_size(store->path, "-wal") +
			file_size(store->path, "-shm");
	if (read_status(store, status, &err) < 0 && !status->error.code)
		status->error = err;
}
