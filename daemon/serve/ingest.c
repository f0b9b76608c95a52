#include "serve/ingest.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/monitor.h"
#include "base/units.h"
#include "profile/codec.h"
#include "serve/spread.h"
#include "stalls/find.h"
#include "store/captures.h"

#define RETRY_PAUSE SECOND

struct parcel {
	enum message_type type;
	struct buf payload;
	/* By `services` and the finder of stalls, which must not see it again on a retry. */
	bool tallied;
	struct episodes episodes; /* its events, and the stalls that were found in it */
	int64_t stored_until; /* of a long bucket, the end of the parts that are stored; else 0 */
};

struct ingest {
	struct store *store;
	struct services *services;
	int64_t bucket;
	size_t max_queued;
	pthread_t thread;
	struct stall_finder *finder;

	struct monitor monitor;
	VEC(struct parcel) queue;
	struct ingest_counts counts;
	int64_t write_began;
	uint64_t unreported_loss;
	bool finishing;
};

static uint64_t count_samples(const struct parcel *parcel)
{
	AUTO(bucket) struct bucket *bucket = NULL;
	AUTO(bucket) struct bucket *rest = NULL;
	struct error ignored;
	uint64_t samples = 0;

	if (bucket_decode(parcel->payload.data, parcel->payload.size, &bucket, &ignored) < 0)
		return 0;
	if (parcel->stored_until)
		rest = spread_part(bucket, (struct window){ parcel->stored_until,
							    bucket->start + bucket->length });
	vec_for_each(row, &(rest ?: bucket)->rows)
		vec_for_each(entry, &row->entries)
			samples += entry->samples;
	return samples;
}

static void parcel_free(struct parcel *parcel)
{
	buf_free(&parcel->payload);
	episodes_free(&parcel->episodes);
}

static void drop(struct ingest *ingest, struct parcel *parcel)
{
	if (parcel->type == MESSAGE_BUCKET) {
		ingest->unreported_loss += count_samples(parcel);
		ingest->counts.buckets_dropped++;
	}
	parcel_free(parcel);
}

static struct parcel take_oldest(struct ingest *ingest)
{
	struct parcel parcel = ingest->queue.items[0];

	vec_remove(&ingest->queue, 0);
	ingest->counts.queued_bytes -= parcel.payload.size;
	return parcel;
}

static void insert(struct ingest *ingest, size_t index, struct parcel parcel)
{
	struct parcel *at;

	vec_push(&ingest->queue, parcel);
	at = &ingest->queue.items[index];
	memmove(at + 1, at, (ingest->queue.count - 1 - index) * sizeof(parcel));
	*at = parcel;
	ingest->counts.queued_bytes += parcel.payload.size;
	while (ingest->counts.queued_bytes > ingest->max_queued && ingest->queue.count > 1) {
		struct parcel oldest = take_oldest(ingest);

		drop(ingest, &oldest);
		log_warning(NULL, "the queue for the store is full, so its oldest data is dropped");
	}
}

void ingest_submit(struct ingest *ingest, const struct message *message)
{
	struct parcel parcel = { .type = message->type };
	HOLD(&ingest->monitor);

	buf_add(&parcel.payload, message->payload.at, cursor_left(&message->payload));
	insert(ingest, ingest->queue.count, parcel);
	monitor_wake(&ingest->monitor);
}

static void note_stored(struct ingest *ingest, const struct bucket *bucket, uint64_t loss)
{
	int64_t delay = clock_wall() - (bucket->start + bucket->length);
	HOLD(&ingest->monitor);

	ingest->unreported_loss -= loss;
	ingest->counts.buckets_stored++;
	if (bucket->length > ingest->bucket)
		ingest->counts.paused_seconds += (bucket->length + SECOND / 2) / SECOND;
	ingest->counts.last_delay = MAX(delay, 0);
	log_debug("stored the bucket of %s, %s after its end", format_time(bucket->start).text,
		  format_duration((double)ingest->counts.last_delay).text);
}

/* The last part borrows the parcel's episodes, which stay there in case it has to be tried again.
 */
static int add_part(struct ingest *ingest, const struct parcel *parcel, struct bucket *part,
		    bool is_last, struct error *err)
{
	int result;

	if (is_last)
		part->episodes = parcel->episodes;
	result = store_add(ingest->store, part, err);
	part->episodes = (struct episodes){};
	return result;
}

static int add_in_parts(struct ingest *ingest, struct parcel *parcel, struct bucket *bucket,
			struct error *err)
{
	if (bucket->length <= ingest->bucket)
		return add_part(ingest, parcel, bucket, true, err);
	if (!parcel->stored_until)
		log_warning(NULL,
			    "the collector was held up, so its samples of %s are spread evenly",
			    format_duration((double)bucket->length).text);
	for (int64_t from = parcel->stored_until ?: bucket->start;
	     from < bucket->start + bucket->length;) {
		int64_t to = spread_part_end(bucket, from, ingest->bucket);
		AUTO(bucket) struct bucket *part = spread_part(bucket, (struct window){ from, to });

		parcel->stored_until = from;
		if (add_part(ingest, parcel, part, to == bucket->start + bucket->length, err) < 0)
			return error_code(err->code);
		from = to;
	}
	return 0;
}

static int write_bucket(struct ingest *ingest, struct parcel *parcel, uint64_t loss,
			struct error *err)
{
	AUTO(bucket) struct bucket *bucket = NULL;

	if (bucket_decode(parcel->payload.data, parcel->payload.size, &bucket, err) < 0)
		return error_wrap(err, "cannot read a bucket");
	if (!parcel->tallied) {
		services_add(ingest->services, bucket, clock_monotonic());
		parcel->episodes = bucket->episodes;
		bucket->episodes = (struct episodes){};
		stalls_find(ingest->finder, bucket, &parcel->episodes);
	}
	episodes_free(&bucket->episodes);
	parcel->tallied = true;
	if (loss)
		bucket_add_loss(bucket, LOSS_NOT_STORED, loss);
	if (add_in_parts(ingest, parcel, bucket, err) < 0)
		return error_wrap(err, "cannot store a bucket");
	note_stored(ingest, bucket, loss);
	return 0;
}

static bool may_pass(int code)
{
	return code == -ENOSPC || code == -EIO || code == -EBUSY || code == -EROFS;
}

static int write_capture(struct ingest *ingest, const struct parcel *parcel, struct error *err)
{
	struct cursor in = cursor_over(parcel->payload.data, parcel->payload.size);
	AUTO(capture) struct capture *capture = NULL;
	int64_t id = (int64_t)cursor_varint(&in);
	struct error why = {};

	if (parcel->type == MESSAGE_CAPTURE_FAILED) {
		error_fill(&why, -ECANCELED, "%s", cursor_string(&in));
		error_advise(&why, "%s", cursor_string(&in));
	} else if (capture_decode(in.at, cursor_left(&in), &capture, &why) == 0 &&
		   store_put_capture(ingest->store, capture, &id, &why) == 0) {
		return 0;
	}
	/* A capture is not retried, since buckets would wait behind it. */
	if (store_fail_capture(ingest->store, id, &why, err) < 0)
		return error_wrap(err, "cannot store capture %" PRId64, id);
	return 0;
}

static int write_unlocked(struct ingest *ingest, struct parcel *parcel, struct error *err)
{
	uint64_t loss = ingest->unreported_loss;
	int r;

	ingest->write_began = clock_monotonic();
	monitor_leave(&ingest->monitor);
	if (parcel->type == MESSAGE_BUCKET)
		r = write_bucket(ingest, parcel, loss, err);
	else
		r = write_capture(ingest, parcel, err);
	monitor_enter(&ingest->monitor);
	ingest->write_began = 0;
	return r;
}

static void retry_later(struct ingest *ingest, struct parcel parcel, const struct error *err)
{
	int64_t deadline = clock_monotonic() + RETRY_PAUSE;

	if (!ingest->counts.failing)
		log_error(err, "keeping buckets in memory for now");
	ingest->counts.failing = true;
	insert(ingest, 0, parcel);
	while (!ingest->finishing && monitor_wait(&ingest->monitor, deadline))
		;
}

static void write_oldest(struct ingest *ingest)
{
	struct parcel parcel = take_oldest(ingest);
	bool last_chance = ingest->finishing;
	struct error err = {};

	if (write_unlocked(ingest, &parcel, &err) == 0) {
		if (ingest->counts.failing)
			log_info("the store takes buckets again");
		ingest->counts.failing = false;
		parcel_free(&parcel);
	} else if (parcel.type == MESSAGE_BUCKET && may_pass(err.code) && !last_chance) {
		retry_later(ingest, parcel, &err);
	} else {
		log_error(&err, "%s", "");
		drop(ingest, &parcel);
	}
}

static void *run(void *context)
{
	struct ingest *ingest = context;
	HOLD(&ingest->monitor);

	while (ingest->queue.count || !ingest->finishing) {
		if (ingest->queue.count)
			write_oldest(ingest);
		else
			monitor_wait(&ingest->monitor, clock_monotonic() + HOUR);
	}
	return NULL;
}

struct ingest *ingest_start(struct store *store, struct services *services, int64_t bucket,
			    size_t max_queued)
{
	struct ingest *ingest = xmalloc(sizeof(*ingest));

	*ingest = (struct ingest){ store, services, bucket, max_queued, .monitor = MONITOR_INIT };
	ingest->finder = stall_finder_new();
	ingest->thread = thread_start("ingest", run, ingest);
	return ingest;
}

struct ingest_counts ingest_count(struct ingest *ingest)
{
	HOLD(&ingest->monitor);
	struct ingest_counts counts = ingest->counts;

	counts.queued = ingest->queue.count;
	counts.writing_for = ingest->write_began ? clock_monotonic() - ingest->write_began : 0;
	return counts;
}

/* Returns how many buckets were dropped on the way. */
static uint64_t end_thread(struct ingest *ingest)
{
	uint64_t dropped;

	if (ingest->finishing)
		return 0;
	monitor_enter(&ingest->monitor);
	dropped = ingest->counts.buckets_dropped;
	ingest->finishing = true;
	monitor_wake(&ingest->monitor);
	monitor_leave(&ingest->monitor);
	pthread_join(ingest->thread, NULL);
	return ingest->counts.buckets_dropped - dropped;
}

int ingest_finish(struct ingest *ingest, struct error *err)
{
	uint64_t lost = end_thread(ingest);

	if (lost)
		return error_set(err, -EIO, "%" PRIu64 " of the last buckets could not be stored",
				 lost);
	return 0;
}

void ingest_free(struct ingest *ingest)
{
	if (!ingest)
		return;
	end_thread(ingest);
	vec_free(&ingest->queue);
	stall_finder_free(ingest->finder);
	free(ingest);
}
