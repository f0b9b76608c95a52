/* Every build must open each store in tests/unit/stores, which never change, and find all of it.
 * SMOLDER_WRITE_STORE=FILE writes the same content in this build's format, for a new format. */
#include "store/captures.h"
#include "store/changes.h"
#include "store/releases.h"
#include "tests/unit/store_support.h"

#define NOW (TEST_EPOCH + 9 * DAY + 2 * HOUR)

static const char *const stores[] = { "tests/unit/stores/format-1.db" };

/* By NOW, the first is left only in a day, the second in an hour, the third in every tier but the
 * day's, and the last is in no rollup. */
static const int64_t starts[] = { TEST_EPOCH, NOW - 4 * DAY, NOW - 90 * MINUTE, NOW - 10 * SECOND };

static void add_bucket(int64_t start, bool collected)
{
	struct bucket *bucket = bucket_new(start, 10 * SECOND);

	bucket->collected = collected;
	profile_frame(bucket->stacks, &(struct frame){ "parse", "api", "parse.c", 12, FRAME_USER });
	put_stack(bucket, KIND_CPU, "service=api,release=v1,pid=7", "main;parse", 3,
		  3 * TEST_PERIOD);
	put_stack(bucket, KIND_CPU, "service=api,release=v1,pid=7", "main", 1, TEST_PERIOD);
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=lock", "main;lock", 2, 1234567);
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=idle", "park", 4, 40 * SECOND);
	bucket_add_loss(bucket, "map_full", 5);
	bench_add(bucket);
}

static void write_store(const char *path)
{
	AUTO(capture) struct capture *capture = capture_new();
	struct stored_verdict verdict = { "api", "v1", "v0", "unchanged", "{\"a\":1}", NOW };
	struct error *err = &bench.err;
	int64_t id = 0;

	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		bench_pass(starts[i] + 10 * SECOND - bench.time.wall);
		add_bucket(starts[i], true);
	}
	add_bucket(TEST_EPOCH - DAY, false);
	bench_maintain();
	capture_add(capture, capture_thread(capture, 7, 8, "api", "worker"),
		    (struct capture_sample){ .offset = 42, .duration = 9, .wait = WAIT_LOCK });
	assert_ok(store_put_capture(bench.store, capture, &id, err), err);
	assert_ok(store_announce(bench.store, "api", "v1", TEST_EPOCH, err), err);
	assert_ok(store_put_verdict(bench.store, &verdict, err), err);
	assert_ok(store_advance_cursor(bench.store, "fleet", 17, err), err);
	assert_ok(store_backup(bench.store, path, err), err);
}

static void assert_stack(const struct profile *profile, const char *stack, uint64_t samples,
			 int64_t nanoseconds)
{
	uint32_t node = find_stack(profile, stack);

	assert_int_not_equal(node, PROFILE_NONE);
	assert_int_equal(profile->nodes.items[node].samples, samples);
	assert_int_equal((int64_t)profile->nodes.items[node].weight, nanoseconds);
}

static void check_bucket(int64_t start)
{
	struct source_request request = { SOURCE_MERGED, KIND_WALL,
					  .window = { start, start + 1 } };
	AUTO(source_result) struct source_result result = {};
	AUTO(source_result) struct source_result labels = {};
	const struct frame *parse;
	uint64_t locked = 0;

	bench_read(&request, &result);
	assert_stack(result.stacks, "main;parse", 3, 3 * TEST_PERIOD);
	assert_stack(result.stacks, "main", 1, TEST_PERIOD);
	assert_stack(result.stacks, "main;lock", 2, 1234567);
	assert_stack(result.stacks, "park", 4, 40 * SECOND);
	parse = profile_node_frame(result.stacks, find_stack(result.stacks, "main;parse"));
	assert_string_equal(parse->file, "parse.c");
	assert_int_equal(parse->line, 12);
	assert_int_equal(result.coverage.losses.count, 1);
	assert_int_equal(result.coverage.losses.items[0].count, 5);
	request.detail = SOURCE_SETS;
	bench_read(&request, &labels);
	vec_for_each(set, &labels.sets)
		locked += strcmp(labels_get(&set->labels, "wait"), "lock") ? 0 : set->total.samples;
	assert_int_equal(locked, 2);
}

static void check_the_rest(void)
{
	AUTO(capture_info) struct capture_info info = {};
	AUTO(capture) struct capture *capture = NULL;
	AUTO(source_releases) struct source_releases seen = {};
	AUTO(announcements) struct announcements announced = {};
	AUTO(stored_verdicts) struct stored_verdicts verdicts = {};
	struct store_cursor cursor;
	struct error *err = &bench.err;

	assert_ok(store_get_capture(bench.store, 1, &info, &capture, err), err);
	assert_string_equal(capture->threads.items[0].name, "worker");
	assert_int_equal(capture->threads.items[0].samples.items[0].wait, WAIT_LOCK);
	assert_ok(source_list_releases(store_source(bench.store), "api", &seen, err), err);
	assert_int_equal(seen.list.items[0].first_seen, TEST_EPOCH - DAY);
	assert_ok(store_list_announcements(bench.store, "api", &announced, err), err);
	assert_int_equal(announced.list.items[0].since, TEST_EPOCH);
	assert_ok(store_list_verdicts(bench.store, "api", &verdicts, err), err);
	assert_string_equal(verdicts.list.items[0].report, "{\"a\":1}");
	assert_ok(store_get_cursor(bench.store, "fleet", &cursor, err), err);
	assert_int_equal(cursor.version, 17);
}

static void released_stores_open_whole_and_take_more(UNUSED void **state)
{
	if (getenv("SMOLDER_WRITE_STORE"))
		write_store(getenv("SMOLDER_WRITE_STORE"));
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		bench_close();
		copy_file(stores[i], bench.path);
		bench.time.wall = NOW;
		for (enum store_mode mode = STORE_READ; mode <= STORE_WRITE; mode++) {
			bench.options.mode = mode;
			bench_open();
			for (size_t at = 0; at < ARRAY_SIZE(starts); at++)
				check_bucket(starts[at]);
			check_bucket(TEST_EPOCH - DAY);
			check_the_rest();
		}
		add_bucket(TEST_EPOCH + HOUR, true);
		bench_pass(DAY);
		bench_maintain();
		assert_int_equal(bench_samples(ALL_TIME), 60);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(released_stores_open_whole_and_take_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
