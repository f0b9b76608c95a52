#include "collect/schedule.h"

#include "test.h"

#define NOON   (1800000000 * SECOND)
#define UPTIME (500 * SECOND)

static struct schedule started_at_3s_past(void)
{
	return schedule_start(10 * SECOND, (struct moment){ NOON + 3 * SECOND, UPTIME });
}

static void assert_open(const struct schedule *schedule, int64_t from, int64_t to, int64_t deadline)
{
	assert_int_equal(schedule->open.from, from);
	assert_int_equal(schedule->open.to, to);
	assert_int_equal(schedule->deadline, deadline);
}

static void buckets_follow_each_other_however_late_each_is_closed(void **state UNUSED)
{
	struct schedule schedule = started_at_3s_past();
	const int64_t late = 300 * MILLISECOND;

	assert_open(&schedule, NOON + 3 * SECOND, NOON + 10 * SECOND, UPTIME + 7 * SECOND);
	schedule_end_by(&schedule, UPTIME + 7 * SECOND + late);
	schedule_advance(&schedule, (struct moment){ NOON + 10 * SECOND + late + MILLISECOND,
						     UPTIME + 7 * SECOND + late });
	assert_open(&schedule, NOON + 10 * SECOND, NOON + 20 * SECOND, UPTIME + 17 * SECOND);
}

static void shutdown_ends_a_bucket_early(void **state UNUSED)
{
	struct schedule schedule = started_at_3s_past();

	schedule_end_by(&schedule, UPTIME + 2 * SECOND);
	assert_open(&schedule, NOON + 3 * SECOND, NOON + 5 * SECOND, UPTIME + 2 * SECOND);
}

static void a_stalled_collector_makes_one_long_bucket(void **state UNUSED)
{
	struct schedule schedule = started_at_3s_past();

	schedule_end_by(&schedule, UPTIME + 32 * SECOND);
	assert_open(&schedule, NOON + 3 * SECOND, NOON + 30 * SECOND, UPTIME + 27 * SECOND);
}

static void a_clock_step_moves_the_next_bucket_and_changes_no_length(void **state UNUSED)
{
	const int64_t steps[] = { HOUR, -HOUR, 365 * DAY };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct schedule schedule = started_at_3s_past();
		int64_t noon = NOON + steps[i];

		schedule_end_by(&schedule, UPTIME + 7 * SECOND);
		assert_open(&schedule, NOON + 3 * SECOND, NOON + 10 * SECOND, UPTIME + 7 * SECOND);
		schedule_advance(&schedule,
				 (struct moment){ noon + 14 * SECOND, UPTIME + 7 * SECOND });
		assert_open(&schedule, noon + 14 * SECOND, noon + 20 * SECOND,
			    UPTIME + 13 * SECOND);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_follow_each_other_however_late_each_is_closed),
		cmocka_unit_test(shutdown_ends_a_bucket_early),
		cmocka_unit_test(a_stalled_collector_makes_one_long_bucket),
		cmocka_unit_test(a_clock_step_moves_the_next_bucket_and_changes_no_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
