/* Writes the collector's buckets and captures to the store, on a thread that does nothing else.
 * While the disk is full they wait in a bounded queue, from which the oldest are dropped. */
#pragma once

#include "collect/channel.h"
#include "serve/services.h"
#include "store/store.h"

/* The loss that the next stored bucket records for the samples of those that were dropped. */
#define LOSS_NOT_STORED "store_failed"

struct ingest;

/* `store` and `services` must outlive it. `bucket` is the usual length of one. */
struct ingest *ingest_start(struct store *store, struct services *services, int64_t bucket,
			    size_t max_queued);

/* Takes a bucket, a capture or a capture's failure, copying it. Never waits for the store. */
void ingest_submit(struct ingest *ingest, const struct message *message);

struct ingest_counts {
	size_t queued, queued_bytes;
	uint64_t buckets_stored, buckets_dropped;
	uint64_t paused_seconds; /* in the long buckets that were spread */
	int64_t last_delay;	 /* from the last stored bucket's end until it was on disk */
	int64_t writing_for;	 /* how long the write in progress has taken; 0 if there is none */
	bool failing;
};

struct ingest_counts ingest_count(struct ingest *ingest);

/* Tries once more to store all that is queued, and ends the thread. -EIO if any of it is lost. */
MUST_CHECK int ingest_finish(struct ingest *ingest, struct error *err);

void ingest_free(struct ingest *ingest);
DEFINE_AUTO(ingest, ingest_free);
