#include "store/turn.h"

#include "store/schema.h"
#include "store/space.h"

static bool others_go_first(const struct store *store, enum priority priority)
{
	for (enum priority other = 0; other < priority; other++)
		if (store->waiting[other])
			return true;
	return store->writing;
}

int store_take_turn(struct store *store, enum priority priority, struct error *err)
{
	struct store_time time;

	if (!store->writer)
		return error_set(err, -EROFS, "the store %s is open for reading only", store->path);
	pthread_mutex_lock(&store->mutex);
	store->waiting[priority]++;
	while (others_go_first(store, priority))
		pthread_cond_wait(&store->turn_ended, &store->mutex);
	store->waiting[priority]--;
	store->writing = true;
	time = store->clock();
	store->wall = time.wall;
	store->now = age_tick(&store->age, time);
	store->clock_doubt = store->wall - store->now;
	pthread_mutex_unlock(&store->mutex);
	return 0;
}

/* A bad request, such as an import that is too large, is no fault of the store. */
static bool is_store_fault(int code)
{
	return code < 0 && code != -EINVAL && code != -E2BIG && code != -ENOENT && code != -EDOM;
}

int store_end_turn(struct store *store, int result, const struct error *err)
{
	pthread_mutex_lock(&store->mutex);
	if (is_store_fault(result)) {
		store->error = *err;
		store->write_errors++;
		store->failed_at = store->age.uptime;
	} else if (result > 0 && !store->bucket_failed) {
		store->error = (struct error){};
	}
	store->writing = false;
	store->importing = NOT_IMPORTED;
	pthread_cond_broadcast(&store->turn_ended);
	pthread_mutex_unlock(&store->mutex);
	return result;
}

int store_save_state(UNUSED struct store *store, UNUSED void *context)
{
	return 1;
}

static void commit(struct store *store)
{
	db_run(store->writer,
	       "UPDATE state SET version = ?, retention = ?, max_size = ?, clock = ?, uptime = ?,"
	       " boot = ?, doubted = ?, import_bytes = import_bytes + ?,"
	       " pushed_bytes = pushed_bytes + ?",
	       DB_INT(store->version), DB_INT(store->retention), DB_INT(store->max_size),
	       DB_INT(store->age.clock), DB_INT(store->age.uptime), DB_INT(store->age.boot),
	       DB_INT(store->age.doubted), DB_INT(store->dictionary.added_bytes[IMPORTED_FILES]),
	       DB_INT(store->dictionary.added_bytes[IMPORTED_PUSHES]));
	db_run(store->writer, "COMMIT");
}

/* Whether the open transaction may commit. There are two exceptions to the cap. A file that is over
 * it already, because the cap was lowered, may take buckets while it shrinks. And a step that
 * shrinks the file is always allowed once the log is empty. */
static bool fits(struct store *store, struct space before, bool shrinking, struct room_needed *need)
{
	struct space after = space_measure(store);
	uint64_t limit = space_log_limit(store, after.file);
	uint64_t room = limit - MIN(before.log, limit);

	need->log = space_dirty(store, room);
	need->file = after.used - MIN(before.used, after.used);
	if (shrinking)
		return need->log <= room || before.log == 0;
	return need->log <= room &&
	       (after.file <= space_file_limit(store) || before.file > space_file_limit(store));
}

static int attempt(struct store *store, store_job *job, void *context, bool shrinking,
		   struct room_needed *need, struct error *err)
{
	struct db *db = store->writer;
	struct space before;
	int result;

	if (db->corrupt) {
		db_damaged(db, "the structure of its pages");
		return db_end(db, err);
	}
	memset(store->dictionary.added_bytes, 0, sizeof(store->dictionary.added_bytes));
	db_run(db, "BEGIN IMMEDIATE");
	before = space_measure(store);
	if (!store->settled) {
		schema_upgrade(db);
		identity_save(db, &store->identity);
	}
	result = db_ok(db) ? job(store, context) : 0;
	if (result && !fits(store, before, shrinking, need))
		result = NO_ROOM;
	else if (result)
		commit(store);
	result = db_end(db, err) ?: result;
	store->settled |= result == 1;
	if (result < 0 || result == NO_ROOM) {
		dictionary_forget(&store->dictionary);
		store_drop_live_tree(store);
	}
	/* On a full disk, emptying the log may be what lets the next write through. */
	if (!db->corrupt &&
	    (result == -ENOSPC ||
	     (result == 1 && before.log + need->log > space_log_reserve(store) / 2)))
		space_empty_log(store, false);
	return result;
}

int store_attempt(struct store *store, store_job *job, void *context, struct room_needed *need,
		  struct error *err)
{
	return attempt(store, job, context, false, need, err);
}

int store_empty_log(struct store *store, struct error *err)
{
	if (space_empty_log(store, true))
		return 0;
	error_fill(err, -ENOSPC, "the store %s is at its size cap, and its log cannot be emptied",
		   store->path);
	return error_hint(err, "end the program that keeps reading it, or free some disk space; "
			       "storing resumes by itself");
}

int store_transact_shrinking(struct store *store, store_job *job, void *context, struct error *err)
{
	struct room_needed need;
	int result = attempt(store, job, context, true, &need, err);

	if (result != NO_ROOM)
		return result;
	return store_empty_log(store, err) ?: attempt(store, job, context, true, &need, err);
}
