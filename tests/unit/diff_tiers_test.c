/* Two collected releases compare alike while they age from buckets into hours and days. */
#include "base/units.h"
#include "diff/releases.h"
#include "simulated_service.h"
#include "store_support.h"

#define APART  (20 * MINUTE)
#define LIGHT  400
#define HEAVY  12
#define DEPLOY (TEST_EPOCH + 16 * HOUR + 2 * APART)
#define END    (TEST_EPOCH + DAY)

static uint64_t seed = 1;

/* Heavy stacks, and so many light ones that the day is thinned. */
static void collect(int64_t start, const char *labels, double load, double rise)
{
	struct bucket *bucket = bucket_new(start, 10 * SECOND);
	char stack[64];

	bucket->collected = true;
	for (int i = 0; i < HEAVY; i++) {
		double mean = load * 2000 * (i ? 1 : 1 + rise);
		uint64_t samples = (uint64_t)random_poisson(&seed, mean);

		snprintf(stack, sizeof(stack), "main;handler_%d;step_%d", i % 3, i);
		put_stack(bucket, KIND_CPU, labels, stack, samples, samples * TEST_PERIOD);
	}
	for (int i = 0; i < load * LIGHT; i++) {
		int path = (int)(random_fraction(&seed) * 1e6);

		snprintf(stack, sizeof(stack), "main;a%d;b%d;c%d", path / 10000, path / 100 % 100,
			 path % 100);
		put_stack(bucket, KIND_CPU, labels, stack, 1, TEST_PERIOD);
	}
	bench_pass(start + 10 * SECOND - bench.time.wall);
	bench_add(bucket);
}

static void check_comparison(int64_t step, bool by_windows)
{
	AUTO(source_releases) struct source_releases releases = {};
	AUTO(diff) struct diff diff = {};
	struct release_history history = { store_source(bench.store), &releases, NULL };
	struct spell spells[SIDES] = {};
	struct error *err = &bench.err;

	assert_ok(source_list_releases(history.source, "api", &releases, err), err);
	spells[TARGET].release = &vec_last(&releases.list);
	assert_ok(release_find_spells(&history, spells, err), err);
	for (int side = 0; side < SIDES; side++) {
		AUTO(query) struct query query = { .kind = KIND_CPU, .window = spells[side].life };

		release_select(spells[side].release, &query.selector);
		assert_ok(side_read(history.source, &query, &diff.pair.sides[side], err), err);
	}
	assert_ok(diff_run(&diff, NULL, err), err);
	assert_int_equal(diff.pair.sides[BASE].extent.coverage.step, step);
	assert_int_equal(diff.pair.sides[BASE].extent.coverage.thinned, step == DAY);
	assert_int_equal(diff.by_windows, by_windows);
	if (diff.findings.count != 1)
		fail_msg("in steps of %s: %s", format_duration((double)step).text, diff.summary);
	assert_string_equal(cause_name(&diff, diff.findings.items), "step_0");
	assert_float_equal(diff.findings.items[0].change, 0.3, 0.03);
	assert_float_equal(diff.load_ratio, 2, 0.1);
	assert_false(diff.concurrent);
}

static void age(int64_t duration)
{
	for (; duration > 0; duration -= 12 * HOUR) {
		bench_pass(12 * HOUR);
		bench_maintain();
	}
}

static void a_slowdown_under_twice_the_traffic_is_named_in_every_tier(UNUSED void **state)
{
	bench_open();
	for (int64_t start = TEST_EPOCH; start < DEPLOY; start += APART)
		collect(start, "service=api,release=v1", 1, 0);
	for (int64_t start = DEPLOY; start < END; start += APART)
		collect(start, "service=api,release=v2", 2, 0.3);
	check_comparison(10 * SECOND, true);
	age(4 * DAY);
	check_comparison(HOUR, true);
	age(6 * DAY);
	check_comparison(DAY, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_slowdown_under_twice_the_traffic_is_named_in_every_tier),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
