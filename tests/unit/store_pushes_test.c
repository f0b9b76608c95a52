/* Pushed records: they age like collected ones, and never take room from anything else. */
#include "store/imports.h"
#include "tests/unit/store_support.h"

#define PUSHED_RECORDS "FROM records WHERE imported = 2"

static void push(int64_t start, unsigned int stacks, uint64_t salt)
{
	AUTO(bucket) struct bucket *bucket = wide_bucket(start, false, stacks, salt);

	assert_int_equal(store_import(bench.store, bucket, &(struct import_note){ .pushed = true },
				      &(struct import_receipt){}, &bench.err),
			 0);
}

static size_t count_listed(void)
{
	AUTO(stored_imports) struct stored_imports imports = {};
	struct import_search all = { ALL_TIME, .limit = 100 };

	assert_int_equal(store_list_imports(bench.store, &all, &imports, &bench.err), 0);
	return imports.list.count;
}

static void pushes_roll_up_and_expire_while_a_file_stays_exact(UNUSED void **state)
{
	int64_t id;

	bench_open();
	bench_add(wide_bucket(TEST_EPOCH, false, 7, 1));
	for (int i = 0; i < 60; i++)
		push(TEST_EPOCH + i * 10 * SECOND, 10, 2);
	assert_int_equal(count_listed(), 1);
	id = file_number(bench.path, "SELECT id " PUSHED_RECORDS);
	assert_int_equal(store_delete_import(bench.store, id, &bench.err), -ENOENT);

	/* A push of the first five minutes may still be on its way. */
	bench_pass(6 * MINUTE);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT max(tier) " PUSHED_RECORDS), 0);
	bench_pass(6 * MINUTE);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT count(*) " PUSHED_RECORDS " AND tier = 1"),
			 2);
	bench_pass(9 * DAY);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT count(*) " PUSHED_RECORDS), 1);
	assert_int_equal(bench_samples(ALL_TIME), 607);
	assert_int_equal(count_listed(), 1);

	bench_pass(30 * DAY);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT count(*) FROM frames"), 0);
	assert_int_equal(file_number(bench.path, "SELECT pushed_bytes FROM state"), 0);
}

#define LAST_VERSION(tier) \
	file_number(bench.path, "SELECT max(version) " PUSHED_RECORDS " AND tier = " #tier)

/* For three minutes, a sender whose clock is 40 hours behind pushes every 3 s. */
static void late_pushes_show_at_once_and_rewrite_their_rollups_seldom(UNUSED void **state)
{
	int64_t last = 0, rewrites = 0;

	bench_open();
	bench_pass(3 * DAY);
	for (unsigned int i = 1; i <= 60; i++) {
		push(bench.time.wall - 40 * HOUR, 10, 2);
		bench_pass(2 * SECOND);
		bench_maintain();
		assert_int_equal(bench_samples(ALL_TIME), 10 * i);
		rewrites += LAST_VERSION(3) != last;
		last = LAST_VERSION(3);
	}
	assert_in_range(rewrites, 1, 6);
	bench_pass(5 * MINUTE);
	bench_maintain();
	assert_int_equal(
		file_number(bench.path, "SELECT count(*) " PUSHED_RECORDS " AND parent = 0"), 1);
	assert_int_equal(bench_samples(ALL_TIME), 600);
}

/* Fills the store with collected data and one file, and returns the samples that it then holds. */
static uint64_t fill_to_the_cap(void)
{
	bench.options.max_size = MIB(2);
	bench_open();
	bench_add(wide_bucket(bench.time.wall, false, 100, 1));
	while (!bench_status().evictions[EVICTED_HISTORY].count) {
		bench_add(wide_bucket(bench.time.wall, true, 300, bench.time.wall));
		bench_pass(3 * HOUR);
		bench_maintain();
	}
	/* Until no more rollups are to come. */
	bench_pass(DAY);
	bench_maintain();
	return bench_samples(ALL_TIME);
}

static void a_flood_of_pushes_takes_nothing_from_a_full_store(UNUSED void **state)
{
	uint64_t before = fill_to_the_cap();
	int64_t began = bench.time.wall;

	for (unsigned int i = 0; i < 100; i++) {
		push(bench.time.wall, 100, 1000 + i);
		bench_pass(10 * SECOND);
		if (i % 5 == 4)
			bench_maintain();
	}
	assert_int_equal(bench_samples((struct window){ 0, began }), before);
	assert_int_equal(count_listed(), 1);
	assert_in_range(bench_samples((struct window){ began, INT64_MAX }), 100, 5000);
	assert_true(bench_status().evictions[EVICTED_PUSHES].count > 0);
	assert_true(bench_status().bytes <= MIB(2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(pushes_roll_up_and_expire_while_a_file_stays_exact),
		store_test(late_pushes_show_at_once_and_rewrite_their_rollups_seldom),
		store_test(a_flood_of_pushes_takes_nothing_from_a_full_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
