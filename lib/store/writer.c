/* Turns and transactions: the one path by which anything is written, and where the cap holds. */
#include "base/units.h"
#include "store/space.h"

/* What a transaction that did not fit would have taken. */
struct need {
	uint64_t file, log;
};

#define NO_ROOM 2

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

/* The others are faults of the request. */
static bool is_store_fault(int code)
{
	return code < 0 && code != -EINVAL && code != -E2BIG && code != -ENOENT;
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
	pthread_cond_broadcast(&store->turn_ended);
	pthread_mutex_unlock(&store->mutex);
	return result;
}

int64_t store_next_version(struct store *store)
{
	store->version = MAX(store->version + 1, store->wall / MICROSECOND);
	return store->version;
}

void store_drop_live_tree(struct store *store)
{
	tree_free(&store->live.tree);
	wait_table_free(&store->live.waits);
	store->live = (struct live_tree){};
}

int store_save_state(UNUSED struct store *store, UNUSED void *context)
{
	return 1;
}

static void commit(struct store *store)
{
	db_run(store->writer,
	       "UPDATE state SET version = ?, retention = ?, max_size = ?, clock = ?, uptime = ?,"
	       " boot = ?, doubted = ?",
	       DB_INT(store->version), DB_INT(store->retention), DB_INT(store->max_size),
	       DB_INT(store->age.clock), DB_INT(store->age.uptime), DB_INT(store->age.boot),
	       DB_INT(store->age.doubted));
	db_run(store->writer, "COMMIT");
}

/* A file that is over its limit already, because the cap was lowered, may still take buckets while
 * it shrinks. A step that shrinks it must always be possible once the log is empty. */
static bool fits(struct store *store, struct space before, bool shrinking, struct need *need)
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

/* Returns the job's result, an error, or NO_ROOM with `need` filled in. */
static int attempt(struct store *store, store_job *job, void *context, bool shrinking,
		   struct need *need, struct error *err)
{
	struct db *db = store->writer;
	struct space before;
	int result;

	if (db->corrupt) {
		db_damaged(db, "the structure of its pages");
		return db_end(db, err);
	}
	db_run(db, "BEGIN IMMEDIATE");
	before = space_measure(store);
	result = db_ok(db) ? job(store, context) : 0;
	if (result && !fits(store, before, shrinking, need))
		result = NO_ROOM;
	else if (result)
		commit(store);
	result = db_end(db, err) ?: result;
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

static int empty_log(struct store *store, struct error *err)
{
	if (space_empty_log(store, true))
		return 0;
	error_fill(err, -ENOSPC, "the store %s is at its size cap, and its log cannot be emptied",
		   store->path);
	return error_hint(err, "end the program that keeps reading it, or free some disk space; "
			       "storing resumes by itself");
}

int store_transact_shrinking(struct store *store, store_job *job, struct error *err)
{
	struct need need;
	int result = attempt(store, job, NULL, true, &need, err);

	if (result != NO_ROOM)
		return result;
	return empty_log(store, err) ?: attempt(store, job, NULL, true, &need, err);
}

static int refuse_size(const struct store *store, struct need need, struct error *err)
{
	error_fill(err, -E2BIG, "this needs %s at once, too much for a store capped at %s",
		   format_size(MAX(need.file, need.log)).text, format_size(store->max_size).text);
	return error_hint(err, "raise --max-size to four times that or more");
}

static int make_room(struct store *store, struct need need, struct error *err)
{
	uint64_t reserve = space_log_reserve(store);
	uint64_t beyond_reserve = MIN(need.log - MIN(need.log, reserve), store->max_size / 4);
	uint64_t goal = space_file_limit(store) - beyond_reserve;
	int result = 1;

	/* One import must not push out all of the history. */
	if (need.file > store->max_size / 4)
		return refuse_size(store, need, err);
	if (empty_log(store, err) < 0)
		return error_code(err->code);
	while (result > 0) {
		struct space space = space_measure(store);

		if (space.used + need.file + 8 * DB_PAGE_SIZE > goal)
			result = store_transact_shrinking(store, store_evict, err);
		else if (space.file > goal)
			result = store_transact_shrinking(store, space_vacuum, err);
		else
			break;
	}
	return result < 0 ? result : empty_log(store, err);
}

int store_transact(struct store *store, store_job *job, void *context, struct error *err)
{
	struct need need;

	/* Making room can raise the need, as when it sweeps names that the job then adds again. */
	for (int tries = 0; tries < 4; tries++) {
		int result = attempt(store, job, context, false, &need, err);

		if (result != NO_ROOM)
			return result;
		if (make_room(store, need, err) < 0)
			return error_code(err->code);
	}
	return refuse_size(store, need, err);
}

int store_write(struct store *store, store_job *job, void *context, struct error *err)
{
	int result = store_take_turn(store, PRIORITY_REQUEST, err);

	if (result == 0)
		result = store_end_turn(store, store_transact(store, job, context, err), err);
	return MIN(result, 0);
}
