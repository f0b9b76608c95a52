/* Runs seeded simulations of a service, and prints as JSON how often Smolder's test, and a z-test
 * on each function's share of the totals, raised an alarm and named the planted function first. */
#include "diff/statistics.h"
#include "tests/unit/simulated_service.h"

#define FUNCTIONS (SIM_HANDLERS * SIM_FUNCTIONS)

/* The function that changed most surely, if any passes the same false-alarm rate; else -1. */
static int z_test(const struct simulation *sim, const struct diff *diff)
{
	double base = diff->pair.sides[BASE].total.samples,
	       target = diff->pair.sides[TARGET].total.samples;
	double strongest = student_quantile(DIFF_FALSE_ALARMS / FUNCTIONS, INFINITY);
	int found = -1;

	for (int i = 0; i < FUNCTIONS; i++) {
		double before = sim->counts[BASE][i / SIM_FUNCTIONS][i % SIM_FUNCTIONS];
		double after = sim->counts[TARGET][i / SIM_FUNCTIONS][i % SIM_FUNCTIONS];
		double share = (before + after) / (base + target);
		double z = fabs(after / target - before / base) /
			   sqrt(share * (1 - share) * (1 / base + 1 / target));

		if (z > strongest) {
			strongest = z;
			found = i;
		}
	}
	return found;
}

int main(int argc, char **argv)
{
	int alarms = 0, named = 0, covered = 0, z_alarms = 0, z_named = 0;
	double values[6];

	if (argc != 1 + ARRAY_SIZE(values)) {
		fprintf(stderr,
			"usage: %s RUNS SAMPLES_A_BUCKET QUICK_DRIFT SLOW_DRIFT SHARE RISE\n",
			argv[0]);
		return 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = strtod(argv[i + 1], NULL);
	for (int run = 0; run < (int)values[0]; run++) {
		struct simulation sim = { .seed = 1000 + run,
					  .buckets = 60,
					  .samples = values[1],
					  .traffic = 2,
					  .quick_drift = values[2],
					  .slow_drift = values[3],
					  .share = values[4],
					  .rise = values[5] };
		AUTO(diff) struct diff diff = {};

		simulation_run(&sim, &diff);
		alarms += diff.verdict == VERDICT_CHANGED;
		if (simulation_named_first(&diff)) {
			named++;
			covered += diff.findings.items[0].low <= sim.rise &&
				   sim.rise <= diff.findings.items[0].high;
		}
		z_alarms += z_test(&sim, &diff) >= 0;
		z_named += z_test(&sim, &diff) == 0;
	}
	printf("{\"alarms\":%d,\"named\":%d,\"covered\":%d,\"z_alarms\":%d,\"z_named\":%d}\n",
	       alarms, named, covered, z_alarms, z_named);
	return 0;
}
