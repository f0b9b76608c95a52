/* Makes the history of modelled hosts for fleet.py. Times are Unix seconds.
 *
 *   fleet_bench store FILE START COUNT            one host's store, of COUNT buckets
 *   fleet_bench ship URL START COUNT STEP HOSTS   COUNT records of STEP seconds from each host
 *
 * `ship` uses the daemon's own encoder and client. Buckets go in a batch for each host, and rollups
 * in full batches, as after an outage. */
#include <stdio.h>

#include "base/text.h"
#include "fleet/batch.h"
#include "tests/bench/store_driver.h"
#include "tests/bench/store_host.h"

/* Hosts take turns at this many histories, since making one costs more than shipping it. */
#define HISTORIES 20

static const struct host model = { "modelled", 0.6, 1000, 10, 40, 0, 0 };

typedef VEC(struct store_change) change_vec;

static void fill_store(const char *path, int64_t count)
{
	AUTO(store) struct store *store = NULL;
	uint64_t seed = 0;

	must(store_open(&(struct store_options){ path, STORE_WRITE, .clock = read_clock }, &store,
			&driver_error));
	for (; count > 0; count--) {
		AUTO(bucket) struct bucket *bucket =
			host_bucket(&model, driver_now, HOST_BUCKET, model.samples, &seed);

		driver_now += HOST_BUCKET;
		must(store_add(store, bucket, &driver_error));
		while (must(store_maintain(store, &driver_error)))
			;
	}
}

static struct store_change make_record(int64_t start, int64_t length, uint64_t *seed)
{
	int64_t version = (start + length) / MICROSECOND;
	struct store_change change = {
		.id = version,
		.version = version,
		.step = length > HOST_BUCKET ? length : 0,
		.covered = length,
		.first = start,
		.last = start + length - HOST_BUCKET,
		.until = start + length,
		.bucket = host_bucket(&model, start, length, length / HOST_BUCKET * model.samples,
				      seed),
	};

	vec_push(&change.spans, { start, start + length });
	vec_for_each(row, &change.bucket->rows) {
		struct buf *no_lines = vec_push(&change.divisions, {});

		vec_push(&change.active, length);
		for (size_t i = 0; i < row->entries.count; i++)
			buf_add_varint(no_lines, 0);
	}
	return change;
}

static void add_as(struct batch *batch, struct store_change *change, const char *release)
{
	vec_for_each(row, &change->bucket->rows) {
		labels_set(&row->labels, "host", batch->sender->host);
		labels_set(&row->labels, "release", release);
	}
	memcpy(change->uuid, batch->sender->uuid, sizeof(change->uuid));
	batch_add(batch, change, clock_wall());
}

/* The hosts share what they know of the fleet's stacks, so each stack is sent once. */
static void ship(const char *url, int64_t count, int64_t length, int64_t hosts)
{
	AUTO(fleet_account) struct fleet_account *account = NULL;
	AUTO(clickhouse) struct clickhouse *server = NULL;
	struct fleet_options options = { .database = (char *)"smolder" };
	struct sender sender = { .host = sender.uuid, .retention = 30 * DAY };
	AUTO(batch) struct batch batch = { .sender = &sender };
	struct layout_list formats;
	uint64_t seed = (uint64_t)length << 8;

	must(fleet_account_load(&options, &account, &driver_error));
	server = clickhouse_new(account, url, NULL, NULL);
	must(schema_prepare(server, false, &formats, &driver_error));
	for (int64_t history = 0; history < HISTORIES; history++) {
		AUTO_FREE change_vec changes = {};

		for (int64_t i = 0; i < count; i++)
			vec_push(&changes, make_record(driver_now + i * length, length, &seed));
		for (int64_t host = history; host < hosts; host += HISTORIES) {
			snprintf(sender.uuid, sizeof(sender.uuid), "host-%lld", (long long)host);
			sender.store = sender_store_key(sender.uuid);
			vec_for_each(change, &changes)
				add_as(&batch, change, host % 2 ? "new" : "old");
			if (length == HOST_BUCKET || batch_is_full(&batch))
				must(batch_send(&batch, server, &driver_error));
		}
		vec_for_each(change, &changes)
			store_change_free(change);
	}
	must(batch_send(&batch, server, &driver_error));
}

static int64_t number(const char *text)
{
	return strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
	if (argc != 5 && argc != 7)
		return 2;
	driver_now = number(argv[3]) * SECOND;
	if (text_equal(argv[1], "store"))
		fill_store(argv[2], number(argv[4]));
	else if (argc == 7)
		ship(argv[2], number(argv[4]), number(argv[5]) * SECOND, number(argv[6]));
}
