/* Kinds other than time: levels as means in every tier, events, and units. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "store/imports.h"
#include "tests/unit/store_support.h"

#define PIDS   3
#define ROUTES 3
#define DAYS   2

#define HEAP kind_known("inuse_space")

#define assert_near(got, expected, slack) assert_true(fabs((got) - (expected)) <= (slack))

/* The model: what each process held for each route, summed over a day's snapshots of it. */
static struct {
	double bytes[ROUTES];
	unsigned int snapshots;
} days[DAYS][PIDS];

static void add_snapshot(int64_t start, bool collected, uint64_t *seed)
{
	struct bucket *bucket = bucket_new(start, SECOND);
	char labels[80];

	bucket->collected = collected;
	put_stack(bucket, KIND_CPU, "pid=0", "main", 1, TEST_PERIOD);
	for (unsigned int pid = 0; pid < PIDS; pid++) {
		bool present = false;

		for (unsigned int route = 0; route < ROUTES; route++) {
			uint64_t bytes = 1000 * random_below(seed, 4) * (pid + 1);

			if (random_below(seed, 2 + pid))
				continue;
			snprintf(labels, sizeof(labels), "pid=%u,route=%u,__own__=route", pid,
				 route);
			put_stack(bucket, HEAP, labels, "main;alloc", bytes > 0, bytes);
			days[(start - TEST_EPOCH) / DAY][pid].bytes[route] += (double)bytes;
			present = true;
		}
		days[(start - TEST_EPOCH) / DAY][pid].snapshots += present;
	}
	bench_add(bucket);
}

static double expected_mean(unsigned int first_day, unsigned int end_day, unsigned int route)
{
	double mean = 0;

	for (unsigned int pid = 0; pid < PIDS; pid++) {
		double bytes = 0, snapshots = 0;

		for (unsigned int day = first_day; day < end_day; day++) {
			bytes += days[day][pid].bytes[route];
			snapshots += days[day][pid].snapshots;
		}
		mean += bytes / snapshots;
	}
	return mean;
}

static int by_route_but_0(UNUSED void *context, const struct labels *labels,
			  UNUSED const struct kind *kind, uint32_t *group, UNUSED struct error *err)
{
	*group = (uint32_t)(*labels_get(labels, "route") - '0') ?: SOURCE_SKIP;
	return 0;
}

static void check_means(void)
{
	struct source_request request = { SOURCE_ITEMIZED,
					  HEAP,
					  { TEST_EPOCH, TEST_EPOCH + DAYS * DAY },
					  .step = DAY,
					  .choose = by_route_but_0 };
	AUTO(source_result) struct source_result result = {};
	double whole = expected_mean(0, DAYS, 1) + expected_mean(0, DAYS, 2);

	bench_read(&request, &result);
	assert_int_equal(result.cells.count, DAYS * (ROUTES - 1));
	vec_for_each(cell, &result.cells) {
		double mean = expected_mean(cell->slice, cell->slice + 1, cell->group);

		assert_near(cell->total.weight, mean, 1e-6);
		assert_near(cell->entries.items[0].weight, mean, 1e-6);
	}
	assert_near(result.total.weight, whole, 1e-6);
	assert_near(profile_total(result.stacks).weight, whole, 1e-6);
	assert_string_equal(result.stacks->unit, "bytes");
}

static void level_is_the_sum_of_each_series_mean_in_every_tier(UNUSED void **state)
{
	uint64_t seed = 3;

	bench_open();
	for (int i = 0; i < 150; i++) {
		bench_pass(DAYS * DAY / 151);
		/* Some come late, and some as imports. */
		add_snapshot(i % 5 ? bench.time.wall :
				     TEST_EPOCH + (int64_t)random_below(&seed, bench.time.wall -
										       TEST_EPOCH),
			     i % 7, &seed);
		if (i % 3 == 0)
			bench_maintain();
	}
	for (int day = 0; day < 12; day += 3) {
		check_means();
		bench_pass(3 * DAY);
		bench_maintain();
	}
	assert_int_equal(
		file_number(bench.path, "SELECT min(tier) FROM records WHERE NOT imported"), 3);
}

static double mean_of_all(const struct kind *kind, struct source_result *result)
{
	bench_read(&(struct source_request){ SOURCE_MERGED, kind, .window = ALL_TIME }, result);
	assert_near(profile_total(result->stacks).weight, result->total.weight, 1e-3);
	return result->total.weight;
}

/* No bucket is past the cap, but their rollup is. Shard i holds 7 i bytes in 1 + i % 3 snapshots.
 * They are not processes, each of which would count only for as long as it lived. */
static void level_keeps_its_total_when_a_rollup_folds_its_series(UNUSED void **state)
{
	enum { SHARDS = 1500 };
	char labels[40];

	bench_open();
	for (unsigned int part = 0; part < 6; part++) {
		struct bucket *bucket = bucket_new(TEST_EPOCH + part * SECOND, SECOND);

		bucket->collected = true;
		for (unsigned int i = 1 + part % 2; i <= SHARDS; i += 2) {
			snprintf(labels, sizeof(labels), "shard=%u", i);
			if (part / 2 <= i % 3)
				put_stack(bucket, HEAP, labels, "main", 1, 7ULL * i);
		}
		bench_add(bucket);
	}
	for (int day = 0; day < 12; day += 3) {
		AUTO(source_result) struct source_result result = {};

		/* Each folded series may be rounded by half a byte. */
		assert_near(mean_of_all(HEAP, &result), 7.0 * SHARDS * (SHARDS + 1) / 2,
			    day ? 500.0 / 2 / 3 : 1e-3);
		assert_int_equal(result.coverage.folded.count, day > 0);
		bench_pass(3 * DAY);
		bench_maintain();
	}
}

static void cap_folds_own_labels_first_so_the_series_stays_one(UNUSED void **state)
{
	AUTO(source_result) struct source_result result = {};
	struct bucket *small = bucket_new(TEST_EPOCH + MINUTE, SECOND);
	struct bucket *crowded = bucket_new(TEST_EPOCH, SECOND);
	char labels[80];

	bench_open();
	for (unsigned int i = 0; i < 6000; i++) {
		snprintf(labels, sizeof(labels), "env=prod,a=%u,b=%u", i % 100, i / 100);
		put_stack(crowded, HEAP, labels, "main", 1, 10);
		labels_set(&vec_last(&crowded->rows).labels, LABEL_OWN, "a,b");
	}
	put_stack(small, HEAP, "env=prod", "main", 1, 20000);
	bench_add(crowded);
	bench_add(small);
	assert_true(mean_of_all(HEAP, &result) == (60000 + 20000) / 2.0);
	assert_int_equal(result.coverage.folded.count, 2);
}

static void thinned_level_keeps_its_mean_and_its_events(UNUSED void **state)
{
	AUTO(source_result) struct source_result result = {};

	bench_open();
	for (uint64_t i = 1; i <= 2; i++) {
		struct bucket *bucket = square_bucket(TEST_EPOCH + (int64_t)i * HOUR, true, 170);

		bucket->rows.items[0].kind = HEAP;
		vec_for_each(entry, &bucket->rows.items[0].entries)
			*entry = (struct bucket_entry){ entry->node, 1, 100 * i, .events = 3 };
		bench_add(bucket);
	}
	bench_pass(9 * DAY);
	bench_maintain();
	assert_true(mean_of_all(HEAP, &result) == 170 * 170 * 150);
	assert_true(result.coverage.thinned);
	assert_int_equal(result.cells.items[0].events, 2 * 3 * 170 * 170);
}

static void waits_keep_their_events(UNUSED void **state)
{
	struct bucket *bucket = bucket_new(TEST_EPOCH, SECOND);
	AUTO(source_result) struct source_result result = {};

	bench_open();
	bucket->collected = true;
	put_stack(bucket, KIND_OFFCPU, "wait=lock", "whole_bucket", 1, SECOND);
	put_stack(bucket, KIND_OFFCPU, "wait=lock", "uncounted", 1, 5);
	bucket->rows.items[0].entries.items[0].events = 40;
	bench_add(bucket);
	assert_true(mean_of_all(KIND_WALL, &result) == SECOND + 5);
	assert_int_equal(result.cells.items[0].events, 40);
}

static void wall_time_of_its_own_is_neither_cpu_time_nor_waiting(UNUSED void **state)
{
	const struct kind *const kinds[] = { KIND_CPU, KIND_OFFCPU, KIND_WALL };
	static const double totals[] = { 1, 10, 111 };
	struct bucket *bucket = bucket_new(TEST_EPOCH, SECOND);

	bench_open();
	put_stack(bucket, KIND_CPU, "", "main", 1, 1);
	put_stack(bucket, KIND_OFFCPU, "", "main", 1, 10);
	put_stack(bucket, KIND_WALL, "", "main", 1, 100);
	bench_add(bucket);
	bench_pass(2 * DAY);
	bench_maintain();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		AUTO(source_result) struct source_result result = {};

		assert_true(mean_of_all(kinds[i], &result) == totals[i]);
	}
}

static int import_kind(const char *unit, struct import_receipt *receipt)
{
	AUTO(bucket) struct bucket *bucket = bucket_new(TEST_EPOCH, SECOND);
	const struct kind *kind;

	assert_ok(kind_get("misses", unit, &kind, &bench.err), &bench.err);
	put_stack(bucket, kind, "", "main", 1, 9);
	return store_import(bench.store, bucket, &(struct import_note){}, receipt, &bench.err);
}

static const char *stored_unit(void)
{
	const struct kind *kind;

	return source_find_kind(store_source(bench.store), "misses", &kind, &bench.err) ?
		       "none" :
		       kind->unit;
}

static void kind_has_one_unit_until_its_imports_are_gone(UNUSED void **state)
{
	struct import_receipt first, second;

	bench_open();
	assert_ok(import_kind("count", &first), &bench.err);
	assert_int_equal(import_kind("bytes", &second), -EBADMSG);
	assert_contains(bench.err.message, "misses in count, not in bytes");
	assert_int_equal(bench_status().error.code, 0);
	assert_string_equal(stored_unit(), "count");
	assert_ok(store_delete_import(bench.store, first.id, &bench.err), &bench.err);
	assert_ok(import_kind("bytes", &second), &bench.err);
	assert_string_equal(stored_unit(), "bytes");
	bench_pass(32 * DAY);
	bench_maintain();
	assert_string_equal(stored_unit(), "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(level_is_the_sum_of_each_series_mean_in_every_tier),
		store_test(level_keeps_its_total_when_a_rollup_folds_its_series),
		store_test(cap_folds_own_labels_first_so_the_series_stays_one),
		store_test(thinned_level_keeps_its_mean_and_its_events),
		store_test(waits_keep_their_events),
		store_test(wall_time_of_its_own_is_neither_cpu_time_nor_waiting),
		store_test(kind_has_one_unit_until_its_imports_are_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
