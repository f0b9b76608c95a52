#include "push/pool.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/log.h"
#include "base/monitor.h"
#include "store/imports.h"

/* Each record costs this much of an allowance, which grows as time passes, up to the second. */
#define RECORD_COST   (2 * SECOND)
#define MAX_ALLOWANCE (60 * RECORD_COST)
#define LONGEST_WAIT  (8 * SECOND)

#define MAX_WAITING MIB(64)
/* A collected bucket waits while a batch is written, so a batch of this many nodes and entries is
 * written before it grows further. */
#define FULL_BATCH 60000
/* The most that a node or an entry may take in the store, with its names. */
#define BYTES_AN_ITEM 64

/* Pushes that have one length, and start in the same slot of that length. */
struct batch_of_pushes {
	struct bucket *bucket;
	/* A series of a level has one snapshot in a record at most, since a second would be added
	 * to the first. */
	struct map levels;
	size_t entries, bytes;
	uint64_t pushes, last_push;
};

typedef VEC(struct batch_of_pushes) batch_vec;

struct pool {
	struct store *store;
	size_t full_batch;
	pthread_t thread;
	pthread_mutex_t writing;

	struct monitor monitor;
	batch_vec batches;
	int64_t waiting_since;
	int64_t spent_until; /* the allowance is the time since then */
	bool has_full_batch, finishing;
	struct error failure; /* of the last write, if that is to be tried again */
	struct pool_counts counts;
};

/* SDKs aim at a round length and miss it a little. Charts take their steps from the length. */
static int64_t round_length(int64_t length)
{
	static const int seconds[] = { 10, 15, 30, 60 };

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		if (llabs(length - seconds[i] * SECOND) <= seconds[i] * SECOND / 10)
			return seconds[i] * SECOND;
	return CLAMP(time_floor(length + SECOND / 2, SECOND), SECOND, DAY);
}

static bool is_full(const struct pool *pool, const struct batch_of_pushes *batch)
{
	return batch->entries + batch->bucket->stacks->nodes.count >= pool->full_batch;
}

static struct batch_of_pushes *find_batch(struct pool *pool, const struct bucket *bucket)
{
	const struct bucket_row *row = bucket->rows.items;
	uint64_t series = labels_series_hash(&row->labels) + kind_hash(row->kind);
	int64_t length = round_length(bucket->length);
	struct batch_of_pushes *found = NULL;

	vec_for_each(batch, &pool->batches)
		if (!found && batch->bucket->length == length &&
		    batch->bucket->start / length == bucket->start / length &&
		    !is_full(pool, batch) && !map_find(&batch->levels, series))
			found = batch;
	found = found ?: vec_push(&pool->batches, { .bucket = bucket_new(bucket->start, length) });
	found->bucket->start = MIN(found->bucket->start, bucket->start);
	if (row->kind->level)
		map_insert(&found->levels, series, NULL);
	return found;
}

static void copy_rows(struct batch_of_pushes *batch, const struct bucket *bucket)
{
	AUTO(profile_copier)
	struct profile_copier copier = { .into = batch->bucket->stacks, .from = bucket->stacks };

	vec_for_each(row, &bucket->rows) {
		size_t index;

		if (!row->entries.count)
			continue;
		index = bucket_row(batch->bucket, row->kind, &row->labels, row->period);
		batch->entries += row->entries.count;
		vec_for_each(entry, &row->entries) {
			struct bucket_entry copy = *entry;

			copy.node = profile_copy_stack(&copier, entry->node);
			bucket_add(batch->bucket, index, copy);
		}
	}
}

void pool_add(struct pool *pool, const struct bucket *bucket, uint64_t push)
{
	struct batch_of_pushes *batch;
	HOLD(&pool->monitor);

	if (!pool->batches.count)
		pool->waiting_since = clock_monotonic();
	batch = find_batch(pool, bucket);
	copy_rows(batch, bucket);
	batch->pushes += batch->last_push != push;
	batch->last_push = push;
	pool->counts.waiting_bytes -= batch->bytes;
	batch->bytes = profile_bytes(batch->bucket->stacks) + KIB(1) * batch->bucket->rows.count +
		       2 * batch->entries * sizeof(struct bucket_entry);
	pool->counts.waiting_bytes += batch->bytes;
	pool->has_full_batch |= is_full(pool, batch);
	monitor_wake(&pool->monitor);
}

int pool_check_room(struct pool *pool, struct error *err)
{
	HOLD(&pool->monitor);

	if (pool->failure.code) {
		*err = pool->failure;
		return error_wrap(err, "cannot store pushes");
	}
	if (pool->counts.waiting_bytes <= MAX_WAITING)
		return 0;
	error_fill(err, -EBUSY, "pushes come faster than the store takes them");
	return error_hint(err, "push less often, or to more daemons");
}

/* Returns whether the batch is done with. If not, it has been put back. */
static bool note_outcome(struct pool *pool, const struct batch_of_pushes *batch, int result,
			 const struct error *err)
{
	int64_t now = clock_monotonic();
	HOLD(&pool->monitor);

	pool->spent_until = CLAMP(pool->spent_until + RECORD_COST,
				  now - MAX_ALLOWANCE + RECORD_COST, now + LONGEST_WAIT);
	pool->failure.code = 0;
	if (!pool->finishing && (result == -ENOSPC || result == -EIO || result == -EBUSY)) {
		pool->failure = *err;
		vec_push(&pool->batches, *batch);
		monitor_wake(&pool->monitor);
		return false;
	}
	pool->counts.waiting_bytes -= batch->bytes;
	pool->counts.records += result == 0;
	if (result < 0) {
		pool->counts.dropped_pushes += batch->pushes;
		log_error(err, "dropped %" PRIu64 " pushes", batch->pushes);
	}
	return true;
}

static batch_vec take_batches(struct pool *pool)
{
	HOLD(&pool->monitor);
	batch_vec batches = pool->batches;

	pool->batches = (batch_vec){};
	pool->has_full_batch = false;
	return batches;
}

static void write_batches(struct pool *pool)
{
	AUTO_FREE batch_vec batches = {};

	pthread_mutex_lock(&pool->writing);
	batches = take_batches(pool);
	vec_for_each(batch, &batches) {
		struct error err = {};
		int result = store_import(pool->store, batch->bucket,
					  &(struct import_note){ .pushed = true },
					  &(struct import_receipt){}, &err);

		if (note_outcome(pool, batch, result, &err)) {
			bucket_free(batch->bucket);
			map_free(&batch->levels);
		}
	}
	pthread_mutex_unlock(&pool->writing);
}

void pool_offer_write(struct pool *pool)
{
	bool allowed;

	monitor_enter(&pool->monitor);
	allowed = pool->finishing || pool->spent_until + RECORD_COST <= clock_monotonic();
	monitor_leave(&pool->monitor);
	if (allowed)
		write_batches(pool);
}

/* On the monotonic clock. */
static int64_t next_write(const struct pool *pool)
{
	if (!pool->batches.count)
		return clock_monotonic() + HOUR;
	if (pool->failure.code)
		return pool->spent_until + RECORD_COST;
	if (pool->has_full_batch)
		return 0;
	/* The second's wait leaves a push that came alone to its own request. */
	return CLAMP(pool->spent_until + RECORD_COST, pool->waiting_since + SECOND,
		     pool->waiting_since + LONGEST_WAIT);
}

static void *run(void *context)
{
	struct pool *pool = context;
	HOLD(&pool->monitor);

	while (!pool->finishing) {
		if (next_write(pool) > clock_monotonic()) {
			monitor_wait(&pool->monitor, next_write(pool));
			continue;
		}
		monitor_leave(&pool->monitor);
		write_batches(pool);
		malloc_trim(0);
		monitor_enter(&pool->monitor);
	}
	return NULL;
}

struct pool *pool_start(struct store *store, uint64_t max_size)
{
	struct pool *pool = xmalloc(sizeof(*pool));

	*pool = (struct pool){ store, MIN(FULL_BATCH, max_size / 16 / BYTES_AN_ITEM),
			       .writing = PTHREAD_MUTEX_INITIALIZER, .monitor = MONITOR_INIT,
			       .spent_until = clock_monotonic() - MAX_ALLOWANCE };
	pool->thread = thread_start("pushes", run, pool);
	return pool;
}

struct pool_counts pool_count(struct pool *pool)
{
	HOLD(&pool->monitor);

	return pool->counts;
}

void pool_finish(struct pool *pool)
{
	bool was_running;

	monitor_enter(&pool->monitor);
	was_running = !pool->finishing;
	pool->finishing = true;
	monitor_wake(&pool->monitor);
	monitor_leave(&pool->monitor);
	if (was_running)
		pthread_join(pool->thread, NULL);
	write_batches(pool);
}

void pool_free(struct pool *pool)
{
	pool_finish(pool);
	free(pool);
}
