/* Who keeps what: imports beside collected data under the cap, and copies of a store. */
#include "store/changes.h"
#include "tests/unit/store_support.h"

#define CAP MIB(2)

static void add_junk(int64_t start, unsigned int salt)
{
	struct bucket *bucket = wide_bucket(start, false, 400, 1000000 + salt);
	AUTO_FREE char *release = xasprintf("%u", salt);

	labels_set(&bucket->rows.items[0].labels, "release", release);
	bench_add(bucket);
	bench_pass(SECOND);
	if (salt % 4 == 0)
		bench_maintain();
}

static uint64_t collect(unsigned int buckets)
{
	for (unsigned int i = 0; i < buckets; i++) {
		bench_add(wide_bucket(bench.time.wall, true, 300, bench.time.wall));
		bench_pass(3 * HOUR);
		bench_maintain();
	}
	return 300ULL * buckets;
}

static void junk_imports_evict_only_each_other(UNUSED void **state)
{
	struct store_status status;
	uint64_t collected;
	int64_t end;

	bench.options.max_size = CAP;
	bench_open();
	collected = collect(16);
	end = bench.time.wall;
	for (unsigned int i = 0; i < 60; i++)
		add_junk(bench.time.wall, i);
	status = bench_status();
	assert_int_equal(bench_samples((struct window){ 0, end }), collected);
	assert_int_equal(status.evictions[EVICTED_HISTORY].count, 0);
	assert_int_equal(status.evictions[EVICTED_DETAIL].count, 0);
	assert_in_range(status.evictions[EVICTED_IMPORTS].count, 20, 55);
	assert_int_equal(bench_samples((struct window){ end, INT64_MAX }),
			 400 * (60 - status.evictions[EVICTED_IMPORTS].count));
	assert_true(status.bytes <= CAP);
	/* Those of ten seconds more, since each import lasts that long. */
	assert_in_range(file_number(bench.path, "SELECT count(*) FROM releases") +
				status.evictions[EVICTED_IMPORTS].count,
			60, 70);
}

static void imports_give_back_what_they_borrowed_and_keep_their_share(UNUSED void **state)
{
	struct window past = { TEST_EPOCH - 60 * DAY, TEST_EPOCH };
	uint64_t alone;

	bench.options.max_size = CAP;
	bench.options.retention = 90 * DAY;
	bench_open();
	for (unsigned int i = 0; i < 40; i++)
		add_junk(past.from + i * DAY, i);
	alone = bench_samples(past);
	collect(50);
	assert_true(bench_status().evictions[EVICTED_HISTORY].count > 0);
	assert_in_range(bench_samples(past), alone / 6, alone / 2);
}

static void evicted_history_is_told_apart_from_a_gap(UNUSED void **state)
{
	struct source_request request = { SOURCE_TOTALS, KIND_CPU,
					  .window = { TEST_EPOCH, INT64_MAX } };
	AUTO(source_result) struct source_result result = {};
	struct eviction eviction;

	bench.options.max_size = MIB(1);
	bench_open();
	collect(30);
	bench_open();
	eviction = bench_status().evictions[EVICTED_HISTORY];
	bench_read(&request, &result);
	assert_int_equal(result.total.samples, 300 * (30 - eviction.count / 10));
	assert_int_equal(eviction.until, result.coverage.oldest - 3 * HOUR + 10 * SECOND - SECOND);
	assert_int_equal(result.coverage.evicted_until, eviction.until);
	assert_int_equal(result.coverage.gaps.items[0].from, eviction.until);
	bench_pass(31 * DAY);
	bench_maintain();
	assert_int_equal(bench_status().evictions[EVICTED_HISTORY].count, 0);
}

static void imports_are_charged_for_their_names_until_those_go(UNUSED void **state)
{
	static const char *const files[] = { "/é/ü.c", "/éléphant/ü.c" };

	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct bucket *bucket = wide_bucket(TEST_EPOCH, false, 1000, 0);
		struct frame frame = { "größe", "mödule", files[i],
				       .root = strlen(files[i]) - strlen("ü.c") };

		bucket_add(
			bucket, 0,
			(struct bucket_entry){ profile_child(bucket->stacks, PROFILE_ROOT,
							     profile_frame(bucket->stacks, &frame)),
					       1, .weight = 1 });
		bench_add(bucket);
	}
	assert_in_range(file_number(bench.path, "SELECT import_bytes FROM state"),
			1000 * strlen("leaf_0_0"), bench_status().bytes);
	bench_pass(32 * DAY);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT import_bytes FROM state"), 0);
}

static struct store_status open_as(const char *host)
{
	bench.options.host = host;
	bench_open();
	return bench_status();
}

static void copy_on_another_host_takes_a_new_uuid_for_new_data_only(UNUSED void **state)
{
	struct store_status image = open_as("image"), clone;
	uint64_t of_image[2] = {}, of_clone[2] = {};

	bench_add(wide_bucket(TEST_EPOCH, true, 5, 0));
	assert_string_equal(open_as("image").uuid, image.uuid);
	assert_string_equal(open_as(NULL).uuid, image.uuid);
	clone = open_as("web-1");
	assert_string_not_equal(clone.uuid, image.uuid);
	assert_string_equal(open_as("web-1").uuid, clone.uuid);
	bench_add(wide_bucket(TEST_EPOCH + MINUTE, true, 7, 0));
	bench_pass(DAY + MINUTE);
	bench_maintain();
	assert_int_equal(bench_samples(ALL_TIME), 12);
	for (int64_t version = 0;;) {
		AUTO(store_change) struct store_change change = {};
		bool inherited;

		if (store_next_change(bench.store, version, &change, &bench.err) != 1)
			break;
		inherited = strcmp(change.uuid, image.uuid) == 0;
		assert_string_equal(change.host, inherited ? "image" : "web-1");
		assert_false(change.partial);
		(inherited ? of_image : of_clone)[change.step > 0] +=
			change.bucket->rows.items[0].entries.count;
		version = change.version;
	}
	/* Once as a bucket, and once in each of the three tiers of rollups. */
	assert_true(of_image[0] == 5 && of_image[1] == 3 * 5);
	assert_true(of_clone[0] == 7 && of_clone[1] == 3 * 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(junk_imports_evict_only_each_other),
		store_test(imports_give_back_what_they_borrowed_and_keep_their_share),
		store_test(evicted_history_is_told_apart_from_a_gap),
		store_test(imports_are_charged_for_their_names_until_those_go),
		store_test(copy_on_another_host_takes_a_new_uuid_for_new_data_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
