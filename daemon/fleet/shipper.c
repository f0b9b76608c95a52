#include "fleet/shipper.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/log.h"
#include "base/monitor.h"
#include "fleet/batch.h"
#include "fleet/expire.h"
#include "fleet/summary.h"

#define CURSOR "fleet"

#define POLL_INTERVAL (500 * MILLISECOND)
#define FIRST_RETRY   SECOND
/* With the 5 s that connecting may take, attempts start at most 15 s apart. */
#define LAST_RETRY	(10 * SECOND)
#define HEARTBEAT	MINUTE
#define SUMMARY_BUCKETS 6
#define EXPIRY_INTERVAL HOUR
#define EXPIRY_RETRY	(10 * MINUTE)

struct shipper {
	struct store *store;
	struct clickhouse *server;
	char *url;
	int64_t interval;
	pthread_t thread;
	_Atomic int64_t deadline; /* set when it is told to finish */

	/* The thread's own. Times are on the monotonic clock. */
	struct sender sender;
	struct layout_list layouts;
	struct batch batch;
	struct host_summary summary;
	bool connected, introduced, tables_missing, summary_stale;
	int64_t position;   /* the version up to which the fleet has everything */
	int64_t summarized; /* the position that the fleet was last told */
	int64_t summary_due, expiry_due, retry;

	struct monitor monitor;
	struct shipper_status status;
};

/* From half of `most` to all of it, so that a fleet does not act in step. */
static int64_t jitter(const struct shipper *shipper, int64_t most)
{
	int64_t now = clock_monotonic();

	return most - (int64_t)(hash_bytes(&now, sizeof(now), shipper->sender.store) % (most / 2));
}

static void forget_what_was_sent(struct shipper *shipper)
{
	batch_clear(&shipper->batch);
	summary_clear(&shipper->summary);
}

static void show_clock_offset(struct shipper *shipper)
{
	HOLD(&shipper->monitor);

	shipper->status.clock_offset = shipper->sender.clock_offset;
}

/* Asks the fleet for its time, and for the version up to which it has the store. */
static int check_in(struct shipper *shipper, int64_t *shipped, struct error *err)
{
	int renamed;

	if (schema_prepare(shipper->server, shipper->tables_missing, &shipper->layouts, err) < 0 ||
	    sender_measure_clock(&shipper->sender, shipper->server, err) < 0)
		return error_code(err->code);
	shipper->tables_missing = false;
	show_clock_offset(shipper);
	renamed = sender_check_in(&shipper->sender, shipper->store, shipper->server,
				  shipper->layouts, shipped, err);
	if (renamed > 0)
		forget_what_was_sent(shipper);
	return MIN(renamed, 0);
}

/* Reports, and then looks again before any record is sent. Of two clones that start together, at
 * least one thus sees the other in time. */
static int introduce(struct shipper *shipper, struct error *err)
{
	struct store_cursor cursor = { .version = shipper->position };
	int64_t shipped;

	if (store_measure_backlog(shipper->store, &cursor, err) < 0 ||
	    summary_send(&shipper->summary, shipper->store, &cursor, err) < 0)
		return error_code(err->code);
	return check_in(shipper, &shipped, err);
}

/* Starts from what the fleet has, which is less than the cursor says if it is new or lost data. */
static int connect_to_fleet(struct shipper *shipper, struct error *err)
{
	struct store_cursor cursor;

	forget_what_was_sent(shipper);
	if (store_get_cursor(shipper->store, CURSOR, &cursor, err) < 0)
		return error_code(err->code);
	if (shipper->sender.trusted < 0)
		shipper->sender.trusted = cursor.version;
	if (check_in(shipper, &shipper->summarized, err) < 0 ||
	    schema_check_replicas(shipper->server, err) < 0)
		return error_code(err->code);
	/* If only the summary's acknowledgement was lost, the cursor has not caught up yet. */
	shipper->position = MIN(MAX(cursor.version, shipper->position), shipper->summarized);
	if (shipper->position > cursor.version &&
	    store_advance_cursor(shipper->store, CURSOR, shipper->position, err) < 0)
		return error_code(err->code);
	if (shipper->position < cursor.version &&
	    store_rewind_cursor(shipper->store, CURSOR, shipper->position, err) < 0)
		return error_code(err->code);
	shipper->summarized = shipper->position;
	if (!shipper->introduced && introduce(shipper, err) < 0)
		return error_code(err->code);
	shipper->introduced = true;
	shipper->summary_due = 0;
	shipper->connected = true;
	return 0;
}

static void hasten_summary(struct shipper *shipper, const struct store_change *change)
{
	int64_t delay = change->imported != IMPORTED_FILES ? SUMMARY_BUCKETS * change->covered : 0;

	shipper->summary_stale = true;
	shipper->summary_due = MIN(shipper->summary_due, clock_monotonic() + MIN(delay, HEARTBEAT));
}

static void count_success(struct shipper *shipper, size_t records)
{
	HOLD(&shipper->monitor);

	shipper->status.records += records;
	shipper->status.bytes = clickhouse_bytes_sent(shipper->server);
	shipper->status.last_success = clock_wall();
}

static int flush_batch(struct shipper *shipper, struct error *err)
{
	size_t records = shipper->batch.records;

	if (batch_send(&shipper->batch, shipper->server, err) < 0)
		return error_code(err->code);
	count_success(shipper, records);
	if (records > 1)
		malloc_trim(0);
	return 0;
}

static int add_record(struct shipper *shipper, struct store_change *change, struct error *err)
{
	int finer = 0;

	if (sender_inherited_rollup(&shipper->sender, change))
		finer = flush_batch(shipper, err) ?:
				sender_find_finer(&shipper->sender, shipper->server,
						  shipper->layouts, change, err);
	if (finer < 0 || (finer && change->imported != IMPORTED_FILES))
		return MIN(finer, 0);
	/* An earlier version of it may hold an import that has been deleted since. */
	change->deleted |= finer;
	shipper->summary.any_deleted |= change->deleted;
	if (batch_add(&shipper->batch, change, clock_wall() - shipper->sender.clock_offset))
		hasten_summary(shipper, change);
	return 0;
}

/* Moves *version past the next record. 1 if there was one, else 0. */
static int take_record(struct shipper *shipper, int64_t *version, struct error *err)
{
	AUTO(store_change) struct store_change change = {};
	int result = store_next_change(shipper->store, *version, &change, err);

	if (result == -EBADMSG && change.version) {
		HOLD(&shipper->monitor);

		log_warning(err, "a damaged record will not be shipped");
		shipper->status.unreadable++;
	} else if (result <= 0) {
		return result;
	} else if (add_record(shipper, &change, err) < 0) {
		return error_code(err->code);
	}
	*version = change.version;
	return 1;
}

/* Returns 1 if more may be waiting. */
static int send_batch(struct shipper *shipper, struct error *err)
{
	int64_t version = shipper->position;
	int more = 1;

	while (more > 0 && !batch_is_full(&shipper->batch))
		more = take_record(shipper, &version, err);
	if (more < 0 || version == shipper->position)
		return more;
	if (flush_batch(shipper, err) < 0)
		return error_code(err->code);
	shipper->position = version;
	return more;
}

static int send_summary(struct shipper *shipper, struct error *err)
{
	struct store_cursor cursor = { .version = shipper->position };
	int64_t known;

	if (check_in(shipper, &known, err) < 0)
		return error_code(err->code);
	if (known < shipper->summarized)
		return error_set(err, -ESTALE, "the fleet no longer has all that it was sent");
	if (store_measure_backlog(shipper->store, &cursor, err) < 0 ||
	    summary_send(&shipper->summary, shipper->store, &cursor, err) < 0)
		return error_code(err->code);
	shipper->summarized = cursor.version;
	shipper->summary_stale = false;
	shipper->summary_due = clock_monotonic() + HEARTBEAT;
	count_success(shipper, 0);
	return 0;
}

/* An account may be allowed to insert but not to drop, so a failure does not stop shipping. */
static void expire(struct shipper *shipper)
{
	struct error err = {};
	bool failed = expire_partitions(shipper->server, shipper->layouts, &err) < 0;
	HOLD(&shipper->monitor);

	if (shipper->deadline)
		return;
	if (failed && strcmp(shipper->status.expiry_error.message, err.message) != 0)
		log_warning(&err, "%s", "");
	shipper->status.expiry_error = err;
	shipper->status.expiry_failures += failed;
	shipper->expiry_due =
		clock_monotonic() + jitter(shipper, failed ? EXPIRY_RETRY : EXPIRY_INTERVAL);
}

/* Returns 1 if more may be waiting. */
static int ship(struct shipper *shipper, bool last, struct error *err)
{
	int more = shipper->connected ? 0 : connect_to_fleet(shipper, err);
	int64_t before = shipper->position;
	bool due;

	more = more ?: send_batch(shipper, err);
	/* A backlog is summarized at each batch, so that an outage does not send it back to the
	 * start. */
	due = more > 0 || clock_monotonic() >= shipper->summary_due ||
	      (last && shipper->summary_stale);
	if (more < 0 || (due && send_summary(shipper, err) < 0))
		return error_code(err->code);
	/* Last, so that with nothing behind, the fleet also lists an import's release. */
	if (shipper->position != before &&
	    store_advance_cursor(shipper->store, CURSOR, shipper->position, err) < 0)
		return error_code(err->code);
	return more;
}

static void note_outcome(struct shipper *shipper, int result, const struct error *err)
{
	struct shipper_status *status = &shipper->status;
	HOLD(&shipper->monitor);

	if (result >= 0) {
		if (status->error.code)
			log_info("shipping to %s works again", shipper->url);
		status->error = (struct error){};
		shipper->retry = 0;
		return;
	}
	if (strcmp(status->error.message, err->message) != 0)
		log_warning(err, "cannot ship, and will keep trying");
	status->error = *err;
	status->failures++;
	shipper->connected = false;
	shipper->tables_missing |= result == -ENODATA;
	shipper->retry = CLAMP(2 * shipper->retry, FIRST_RETRY, LAST_RETRY);
}

static void rest(struct shipper *shipper, int64_t duration)
{
	int64_t until = clock_monotonic() + duration;
	HOLD(&shipper->monitor);

	while (!shipper->deadline && monitor_wait(&shipper->monitor, until))
		;
}

static void *run(void *context)
{
	struct shipper *shipper = context;

	for (;;) {
		struct error err = {};
		bool last = shipper->deadline;
		int result = ship(shipper, last, &err);

		note_outcome(shipper, result, &err);
		if (last && result <= 0)
			return NULL;
		if (result == 0 && !shipper->deadline && clock_monotonic() >= shipper->expiry_due)
			expire(shipper);
		if (result <= 0)
			rest(shipper, result ? jitter(shipper, shipper->retry) : shipper->interval);
	}
}

struct shipper *shipper_start(const struct fleet_account *account, struct store *store,
			      const char *host, bool collecting)
{
	const struct fleet_options *options = account->options;
	struct shipper *shipper = xmalloc(sizeof(*shipper));

	*shipper = (struct shipper){
		.store = store,
		.server = clickhouse_new(account, options->ship_to, NULL, &shipper->deadline),
		.url = clickhouse_shown_url(options->ship_to),
		.interval = MAX(options->ship_interval, POLL_INTERVAL),
		.sender = { host, collecting, options->ship_retention,
			    MAX(options->ship_interval, HEARTBEAT), .run = clock_wall(),
			    .trusted = -1 },
		.batch.sender = &shipper->sender,
		.monitor = MONITOR_INIT,
	};
	shipper->summary = (struct host_summary){ &shipper->sender, shipper->server,
						  .layouts = &shipper->layouts };
	sender_identify(&shipper->sender, store);
	shipper->thread = thread_start("ship", run, shipper);
	return shipper;
}

void shipper_finish(struct shipper *shipper, int64_t patience)
{
	struct shipper_status status;

	if (!shipper)
		return;
	monitor_enter(&shipper->monitor);
	shipper->deadline = clock_monotonic() + patience;
	monitor_wake(&shipper->monitor);
	monitor_leave(&shipper->monitor);
	pthread_join(shipper->thread, NULL);
	shipper_get_status(shipper, &status);
	if (status.behind && status.error.code)
		log_info("%" PRIu64 " records will be shipped after the next start", status.behind);
}

void shipper_free(struct shipper *shipper)
{
	if (!shipper)
		return;
	forget_what_was_sent(shipper);
	clickhouse_free(shipper->server);
	free(shipper->url);
	free(shipper);
}

void shipper_get_status(struct shipper *shipper, struct shipper_status *status)
{
	struct store_cursor cursor = {};
	struct error err = {};

	monitor_enter(&shipper->monitor);
	*status = shipper->status;
	monitor_leave(&shipper->monitor);
	if (store_get_cursor(shipper->store, CURSOR, &cursor, &err) < 0 && !status->error.code)
		status->error = err;
	status->url = shipper->url;
	status->behind = cursor.behind;
	status->lag = cursor.behind ? MAX(clock_wall() - cursor.waiting_since, 0) : 0;
}
