/* The correction for stolen time, on a simulated CPU that bills as Linux does. */
#include "bpf/steal.h"

#include <math.h>

#include "base/clock.h"
#include "test.h"

#define STEP	 (10 * MICROSECOND)
#define JIFFY	 (4 * MILLISECOND)
#define DURATION (400 * SECOND)

/* Each length is the mean of an exponential distribution. */
struct machine {
	int64_t period;
	int64_t run, idle;
	int64_t theft;
	double stolen_share;
	int64_t waking; /* stolen from the idle CPU at each wake-up, and noticed only afterwards */
};

struct outcome {
	double billed, ticked, kept;
};

static int64_t draw(uint64_t *seed, double mean)
{
	return (int64_t)(-log(1 - random_fraction(seed)) * mean) + 1;
}

static struct outcome simulate(struct machine machine)
{
	double between = machine.theft * (1 - machine.stolen_share) / machine.stolen_share;
	int64_t tick_due = machine.period, jiffy_due = JIFFY, switch_due = 0;
	int64_t theft_from = 0, theft_to = 0, began = 0, bill = 0;
	uint64_t stolen = 1, noticed = 1, seed = 1;
	struct steal_account account = {};
	struct outcome outcome = {};
	bool busy = false;

	for (int64_t now = 0; now < DURATION; now += STEP) {
		if (now >= theft_to) {
			theft_from = now + draw(&seed, between);
			theft_to = theft_from + draw(&seed, machine.theft);
		}
		/* A CPU that is halted loses nothing. One that is robbed takes no interrupt. */
		if (busy && now >= theft_from) {
			stolen += STEP;
			switch_due += STEP;
			continue;
		}
		for (; tick_due <= now; tick_due += machine.period) {
			if (!busy || tick_due + machine.period <= now)
				continue;
			outcome.ticked += machine.period;
			if (!steal_skips_tick(&account, now, noticed, machine.period))
				outcome.kept += machine.period;
		}
		for (; jiffy_due <= now; jiffy_due += JIFFY)
			noticed = stolen;
		if (now >= switch_due) {
			noticed = stolen;
			if (busy) {
				steal_end_run(&account, noticed, now - began - bill);
			} else {
				steal_leave_idle(&account, now, noticed);
				stolen += machine.waking;
			}
			busy = !busy || !machine.idle;
			if (!busy)
				steal_enter_idle(&account, now, machine.period);
			switch_due = now + draw(&seed, busy ? machine.run : machine.idle);
			began = now;
			bill = 0;
		}
		bill += busy ? STEP : 0;
		outcome.billed += busy ? STEP : 0;
	}
	return outcome;
}

static void assert_kept_is_billed(struct machine machine, double least_excess, double tolerance)
{
	struct outcome outcome = simulate(machine);

	assert_true(outcome.ticked / outcome.billed - 1 >= least_excess);
	assert_float_equal(outcome.kept / outcome.billed, 1, tolerance);
}

static void a_thread_that_never_yields_is_charged_its_bill(void **state UNUSED)
{
	assert_kept_is_billed((struct machine){ SECOND / 49, .run = 100 * DURATION,
						.theft = MILLISECOND, .stolen_share = 0.07 },
			      0.06, 0.002);
}

static void runs_shorter_than_a_period_are_charged_their_bill(void **state UNUSED)
{
	assert_kept_is_billed((struct machine){ SECOND / 199, .run = 2 * MILLISECOND,
						.theft = MILLISECOND / 2, .stolen_share = 0.07 },
			      0.06, 0.002);
}

static void thefts_that_swallow_ticks_are_not_taken_off_twice(void **state UNUSED)
{
	assert_kept_is_billed((struct machine){ SECOND / 999, .run = 50 * MILLISECOND,
						.theft = 20 * MILLISECOND, .stolen_share = 0.3 },
			      0, 0.005);
	assert_kept_is_billed((struct machine){ SECOND / 49, .run = 50 * MILLISECOND,
						.theft = 20 * MILLISECOND, .stolen_share = 0.3 },
			      0.1, 0.005);
	assert_kept_is_billed((struct machine){ SECOND / 49, .run = 50 * MILLISECOND,
						.idle = 10 * MILLISECOND, .theft = 20 * MILLISECOND,
						.stolen_share = 0.3 },
			      0.1, 0.015);
}

/* With the CPU idle half the time, chance alone moves the count by about 0.3%. */
static void time_stolen_while_waking_costs_no_ticks(void **state UNUSED)
{
	assert_kept_is_billed((struct machine){ SECOND / 499, .run = MILLISECOND,
						.idle = MILLISECOND, .theft = MILLISECOND / 10,
						.stolen_share = 0.07, .waking = MILLISECOND / 5 },
			      0.06, 0.01);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_never_yields_is_charged_its_bill),
		cmocka_unit_test(runs_shorter_than_a_period_are_charged_their_bill),
		cmocka_unit_test(thefts_that_swallow_ticks_are_not_taken_off_twice),
		cmocka_unit_test(time_stolen_while_waking_costs_no_ticks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
