/* Opening and closing. */
#include "base/units.h"
#include "store/episodes.h"
#include "store/file.h"
#include "store/kinds.h"
#include "store/read.h"
#include "store/releases.h"
#include "store/snapshot.h"
#include "store/space.h"
#include "store/writer.h"

static void read_state(struct store *store, struct db *db)
{
	sqlite3_stmt *state = db_query(db, "SELECT uuid, version, retention, max_size, clock,"
					   " uptime, boot, doubted FROM state");

	if (!db_next(db, state)) {
		db_damaged(db, "its table of state");
		return;
	}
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
	identity_read(db, LATEST_ORIGIN, &store->identity);
}

static int begin_writing(struct store *store, UNUSED void *context)
{
	db_run(store->writer,
	       "UPDATE captures SET state = ?, message = ?, hint = ? WHERE state = ?",
	       DB_INT(CAPTURE_FAILED), DB_TEXT("the daemon stopped during the recording"),
	       DB_TEXT("record it again"), DB_INT(CAPTURE_RECORDING));
	return 1;
}

static int open_writer(struct store *store, const char *host, struct error *err)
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
	if (host)
		identity_claim(&store->identity, host, store->lock_fd, store->clock().wall);
	if (store_take_turn(store, PRIORITY_REQUEST, err) < 0)
		return error_code(err->code);
	/* This upgrades the file. On a full disk that must wait, but there is history to serve. */
	result = store_transact_shrinking(store, begin_writing, NULL, err);
	store_end_turn(store, result, err);
	return result == -ENOSPC || result == -EIO ? 0 : MIN(result, 0);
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

static int read_releases(struct source *source, const char *service, struct source_releases *result,
			 struct error *err)
{
	return store_list_releases((struct store *)source, service, result, err);
}

static int read_kinds(struct source *source, kind_vec *kinds, struct error *err)
{
	struct store *store = (struct store *)source;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	kinds_read(db, kinds);
	return store_end_read(store, db, err);
}

int store_open(const struct store_options *options, struct store **ret, struct error *err)
{
	AUTO(store) struct store *store = xmalloc(sizeof(*store));

	*store = (struct store){
		.source = { store_read, read_releases, read_kinds, store_read_episodes },
		.path = xstrdup(options->path),
		.retention = options->retention,
		.max_size = MIN(options->max_size, INT64_MAX),
		.clock = options->clock ?: age_system_time,
		.lock_fd = -1,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.turn_ended = PTHREAD_COND_INITIALIZER,
	};
	if (check_options(options, err) < 0 ||
	    (options->mode == STORE_WRITE ? open_writer(store, options->host, err) :
					    open_reader(store, err)) < 0) {
		db_free(MOVE(store->writer));
		if (err->code == -ENOSPC)
			return error_hint(err, "free a little space, and start again");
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
	identity_free(&store->identity);
	map_free(&store->damaged);
	free(store->path);
	free(store);
}

struct source *store_source(struct store *store)
{
	return &store->source;
}

static int renew_identity(struct store *store, void *context)
{
	identity_save(store->writer, context);
	return 1;
}

int store_become_new_host(struct store *store, struct error *err)
{
	struct store_identity renewed;
	int result = store_take_turn(store, PRIORITY_REQUEST, err);

	if (result < 0)
		return result;
	renewed = store->identity;
	identity_renew(&renewed, store->wall);
	result = store_transact(store, renew_identity, &renewed, err);
	pthread_mutex_lock(&store->mutex);
	if (result > 0)
		store->identity = renewed;
	pthread_mutex_unlock(&store->mutex);
	store_end_turn(store, result, err);
	return MIN(result, 0);
}
