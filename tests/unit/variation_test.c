/* What is learnt from made-up runs, whose true habits are known. */
#include "diff/statistics.h"
#include "diff/variation.h"
#include "simulated_service.h"

#define KEY	 7
#define COUNTING 0.03
#define ASSUMED	 ((struct spread){ 0.02, 8 })

static uint64_t seed = 1;

static struct observation draw(double slope, double deviation)
{
	double drift = 0.2 * random_normal(&seed);
	double effect = slope * drift + hypot(deviation, COUNTING) * random_normal(&seed);

	return (struct observation){ effect, drift, COUNTING * COUNTING, .kinship = KIN_RESTART };
}

static struct habit learn(double slope, double deviation, int restarts)
{
	struct variation variation = {};
	struct habit habit;

	for (int i = 0; i < restarts; i++)
		variation_add(&variation, KEY, draw(slope, deviation));
	habit = variation_habit(&variation, KEY, ASSUMED);
	variation_free(&variation);
	return habit;
}

static void with_no_earlier_runs_the_assumption_stands(UNUSED void **state)
{
	struct habit habit = learn(0, 0, 0);

	assert_float_equal(habit.spread.deviation, ASSUMED.deviation, 1e-6);
	assert_float_equal(habit.spread.degrees, ASSUMED.degrees, 1e-6);
}

static void following_the_drift_is_told_apart_from_being_unsteady(UNUSED void **state)
{
	struct habit follower = learn(-0.9, 0.02, 400), unsteady = learn(0, 0.15, 400);

	assert_float_equal(follower.slope, -0.9, 0.03);
	assert_float_equal(follower.spread.deviation, 0.02, 0.008);
	assert_float_equal(unsteady.slope, 0, 0.12);
	assert_float_equal(unsteady.spread.deviation, 0.15, 0.02);
}

/* The assumption is right for the first function, and far too trusting for the last. */
static void the_next_run_falls_in_its_interval_95_times_in_100(UNUSED void **state)
{
	static const double deviations[] = { 0.02, 0.06, 0.15 };

	for (size_t i = 0; i < ARRAY_SIZE(deviations); i++) {
		int held = 0;

		for (int trial = 0; trial < 2000; trial++) {
			struct habit habit = learn(-0.6, deviations[i], 20);
			struct observation next = draw(-0.6, deviations[i]);
			double error = hypot(hypot(habit.spread.deviation, COUNTING),
					     habit.slope_error * next.drift);

			held += fabs(next.effect - habit.slope * next.drift) <
				student_quantile(0.05, habit.spread.degrees) * error;
		}
		assert_in_range(held, 1860, 1980);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_no_earlier_runs_the_assumption_stands),
		cmocka_unit_test(following_the_drift_is_told_apart_from_being_unsteady),
		cmocka_unit_test(the_next_run_falls_in_its_interval_95_times_in_100),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
