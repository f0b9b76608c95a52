/* Writes pushes to the store. While they are few, each is written at once. Past about 30 a minute
 * they are gathered for a few seconds into batches, so that the store's work follows their size and
 * not their number. Safe from any thread. */
#pragma once

#include "store/store.h"

/* The loss that counts the pushes of a batch that could not be written. */
#define LOSS_PUSHES_NOT_STORED "pushes_not_stored"

struct pool;

/* `store` must outlive it. `max_size` is the store's cap. */
struct pool *pool_start(struct store *store, uint64_t max_size);

/* -EBUSY while too much waits to be written, or the store's error while writing fails. */
MUST_CHECK int pool_check_room(struct pool *pool, struct error *err);

/* Copies the bucket, whose rows are all of one kind and series. `push` is the same for all buckets
 * of one push, and rises with each. Never waits for the store. */
void pool_add(struct pool *pool, const struct bucket *bucket, uint64_t push);

/* Writes what has been added, unless pushes come too fast for that. */
void pool_offer_write(struct pool *pool);

struct pool_counts {
	uint64_t records, dropped_pushes;
	size_t waiting_bytes;
};

struct pool_counts pool_count(struct pool *pool);

/* Writes all that waits. What is added later is written at once. */
void pool_finish(struct pool *pool);
void pool_free(struct pool *pool);
