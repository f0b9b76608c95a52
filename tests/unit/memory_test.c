/* Trends of memory, and resident memory's mean in every tier. */
#include <math.h>

#include "memory/trend.h"
#include "tests/unit/store_support.h"

#define STEPS 90
#define MEGA  (1024.0 * 1024)

#define assert_near(got, expected) assert_true(fabs((got) / (expected)-1) <= 0.02)

static struct trend trend_of(double (*mebibytes)(int step))
{
	double values[STEPS];

	for (int step = 0; step < STEPS; step++)
		values[step] = MEGA * mebibytes(step);
	return trend_find(values, STEPS, 0, SECOND, 0);
}

static double collected(int step)
{
	return 200 + 5 * (step % 7);
}

static double warming_up(int step)
{
	return 300 - 250 * exp(-step / 12.0);
}

static double one_jump(int step)
{
	return step < 80 ? 100 : 180;
}

static double leaking(int step)
{
	return collected(step) + 2 * step;
}

static double leaking_lately(int step)
{
	return 100 + 3 * MAX(step - 65, 0);
}

static double leaking_until_killed(int step)
{
	return 50 + 4 * (step % 86);
}

static void steady_memory_does_not_grow(UNUSED void **state)
{
	assert_false(trend_of(collected).is_growing);
	assert_false(trend_of(warming_up).is_growing);
	assert_false(trend_of(one_jump).is_growing);
}

static void a_leak_has_its_rate(UNUSED void **state)
{
	assert_near(trend_of(leaking).rate, 2 * MEGA);
	assert_near(trend_of(leaking_lately).rate, 3 * MEGA);
	assert_false(trend_of(leaking).has_ended);
}

static void a_leak_is_still_told_just_after_a_restart(UNUSED void **state)
{
	struct trend trend = trend_of(leaking_until_killed);

	assert_true(trend.has_ended);
	assert_near(trend.rate, 4 * MEGA);
	assert_near(trend.to, 390 * MEGA);
}

/* For two hours, a process of 100 MiB is replaced by another every three minutes. */
static void processes_that_ran_in_turn_do_not_add_up(UNUSED void **state)
{
	static const int64_t steps[] = { 0, 5 * MINUTE, HOUR };

	bench_open();
	for (int minute = 0; minute < 120; minute++) {
		struct bucket *bucket = bucket_new(TEST_EPOCH + minute * MINUTE, MINUTE);
		AUTO_FREE char *labels = xasprintf("service=api,pid=%d", minute / 3);

		bucket->collected = true;
		put_stack(bucket, KIND_RSS, labels, FRAME_ANONYMOUS, 1, MIB(100) * 60);
		bench_add(bucket);
	}
	bench_pass(3 * DAY);
	bench_maintain();
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		AUTO(source_result) struct source_result result = {};
		struct source_request request = {
			SOURCE_MERGED, KIND_RSS, { TEST_EPOCH, TEST_EPOCH + DAY }, .step = steps[i]
		};

		assert_int_equal(
			source_read(store_source(bench.store), &request, &result, &bench.err), 0);
		assert_true(result.coverage.step >= 5 * MINUTE);
		assert_near(result.total.weight, 100 * MEGA);
		assert_near(profile_total(result.stacks).weight, 100 * MEGA);
		vec_for_each(cell, &result.cells)
			assert_near(cell->total.weight, 100 * MEGA);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steady_memory_does_not_grow),
		cmocka_unit_test(a_leak_has_its_rate),
		cmocka_unit_test(a_leak_is_still_told_just_after_a_restart),
		store_test(processes_that_ran_in_turn_do_not_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
