#include "store/snapshot.h"

#include "store/file.h"

#define MAX_IDLE_READERS 4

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
