/* The queue in front of a real store whose file cannot grow, and the totals by service. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/text.h"
#include "profile/codec.h"
#include "profile/source.h"
#include "serve/ingest.h"
#include "test.h"

static struct bucket *make_bucket(int64_t start, const char *service, uint64_t samples)
{
	struct bucket *bucket = bucket_new(start, SECOND);
	uint32_t frame = profile_frame_named(bucket->stacks, "work", 4, FRAME_USER);
	AUTO(labels) struct labels labels = {};

	labels_set(&labels, "service", service);
	bucket->collected = true;
	bucket_add(bucket, bucket_row(bucket, KIND_CPU, &labels, SECOND),
		   (struct bucket_entry){ profile_child(bucket->stacks, PROFILE_ROOT, frame),
					  samples, samples * SECOND });
	return bucket;
}

static void submit(struct ingest *ingest, int64_t start, uint64_t samples)
{
	AUTO(bucket) struct bucket *bucket = make_bucket(start, "shop", samples);
	AUTO(buf) struct buf bytes = {};

	bucket_encode(bucket, &bytes);
	ingest_submit(ingest,
		      &(struct message){ MESSAGE_BUCKET, cursor_over(bytes.data, bytes.size) });
}

static void limit_file_size(rlim_t size)
{
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, RLIM_INFINITY }), 0);
}

static void remove_store(const char *folder)
{
	static const char *const endings[] = { "db", "db-wal", "db-shm", "db-lock" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, endings[i]);

		unlink(path);
	}
	assert_int_equal(rmdir(folder), 0);
}

static void check_newest_are_kept(struct store *store, int64_t start, uint64_t dropped)
{
	AUTO(source_result) struct source_result result = {};
	struct source_request request = { .kind = KIND_CPU, .window = { start, start + MINUTE } };
	struct error err = {};

	assert_ok(source_read(store_source(store), &request, &result, &err), &err);
	assert_int_equal(result.coverage.range.to, start + 40 * SECOND);
	assert_int_equal(result.coverage.covered, (40 - dropped) * SECOND);
	assert_int_equal(result.coverage.losses.count, 1);
	assert_string_equal(result.coverage.losses.items[0].cause, LOSS_NOT_STORED);
	assert_int_equal(result.coverage.losses.items[0].count, 7 * dropped);
}

static void a_full_queue_drops_the_oldest_and_records_the_loss(UNUSED void **state)
{
	char folder[] = "/tmp/smolder-ingest-XXXXXX";
	AUTO_FREE char *path = xasprintf("%s/db", mkdtemp(folder));
	AUTO(services) struct services *services = services_new();
	int64_t start = time_floor(clock_wall(), MINUTE) - MINUTE;
	struct ingest_counts counts;
	struct ingest *ingest;
	struct error err = {};
	struct store *store;

	assert_ok(store_open(&(struct store_options){ path, STORE_WRITE }, &store, &err), &err);
	ingest = ingest_start(store, services, SECOND, 500);
	limit_file_size(KIB(4));
	for (int i = 0; i < 40; i++)
		submit(ingest, start + i * SECOND, 7);
	while (!(counts = ingest_count(ingest)).failing || counts.writing_for)
		sched_yield();
	limit_file_size(RLIM_INFINITY);
	assert_in_range(counts.queued_bytes, 1, 500);
	assert_in_range(counts.buckets_dropped, 1, 39);

	assert_ok(ingest_finish(ingest, &err), &err);
	assert_int_equal(ingest_count(ingest).buckets_stored, 40 - counts.buckets_dropped);
	check_newest_are_kept(store, start, counts.buckets_dropped);
	ingest_free(ingest);
	store_free(store);
	remove_store(folder);
}

struct tally {
	size_t services;
	double others;
};

static void add_to_tally(const struct service_total *total, void *context)
{
	struct tally *tally = context;

	tally->services++;
	if (text_equal(total->name, SERVICE_OTHERS))
		tally->others = total->seconds[WAIT_NONE];
}

static struct tally add_services(struct services *services, int first, int count, int64_t now)
{
	struct tally tally = {};

	for (int i = first; i < first + count; i++) {
		AUTO_FREE char *name = xasprintf("service-%d", i);
		AUTO(bucket) struct bucket *bucket = make_bucket(0, name, 2);

		services_add(services, bucket, now);
	}
	services_for_each(services, add_to_tally, &tally);
	return tally;
}

static void services_past_the_cap_are_summed_and_old_ones_make_room(UNUSED void **state)
{
	AUTO(services) struct services *services = services_new();
	struct tally tally = add_services(services, 0, SERVICES_MAX + 50, 0);

	assert_int_equal(tally.services, SERVICES_MAX + 1);
	assert_true(tally.others == 100);
	tally = add_services(services, 1000, 3, 2 * SERVICE_MEMORY);
	assert_int_equal(tally.services, 3);
	assert_true(tally.others == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_queue_drops_the_oldest_and_records_the_loss),
		cmocka_unit_test(services_past_the_cap_are_summed_and_old_ones_make_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
