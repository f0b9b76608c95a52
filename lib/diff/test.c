#include "diff/test.h"

#include <math.h>

#include "diff/statistics.h"

/* Below this count on a side, the logarithm of a ratio is far from normal. */
#define FEW_SAMPLES	5
#define FEW_WAITS	50
#define HISTORY_WINDOWS 6
#define MAX_CORRELATION 0.7

/* A function's habit allows for scatter up to this many times its usual. */
#define USUAL_SCATTER 1.5

/* How one side's ratio of own to expected weight varies along one cut. */
struct scatter {
	double variance; /* of its logarithm over the whole side */
	double parts;	 /* their effective number; 0 if there are too few to tell */
	double memory;	 /* how many times wider the variance is for neighbours being alike */
};

/* Variance beyond counting error. */
struct excess {
	double variance, degrees;
};

static double unevenness(const struct both *both)
{
	double most = 1;

	for (int side = 0; side < SIDES; side++) {
		const struct amount *amount = &both->of[side];

		if (amount->samples >= 1 && amount->weight > 0)
			most = MAX(most, amount_grain(amount) * amount->samples / amount->weight);
	}
	return most;
}

static double sample_weight(const struct measurement *measured, int side)
{
	const struct both *own = &measured->own.sum, *peers = &measured->expected.sum;
	const struct amount *like = &(own->of[side].samples >= FEW_SAMPLES ? own : peers)->of[side];
	/* A few waits seldom include one of the long ones. */
	double uneven = MAX(unevenness(own), both_samples(own) < FEW_WAITS ? unevenness(peers) : 1);

	return like->weight / like->samples * uneven;
}

static double count_of(const struct measurement *measured, int side)
{
	return measured->own.sum.of[side].weight / sample_weight(measured, side);
}

/* The likelihood ratio of the two counts, and in *spread their variance if nothing changed. */
static double count_deviance(const struct measurement *measured, double *spread)
{
	double exposures[SIDES], exposure = 0, count = 0, deviance = 0;

	for (int side = 0; side < SIDES; side++) {
		exposures[side] =
			measured->expected.sum.of[side].weight / sample_weight(measured, side);
		exposure += exposures[side];
		count += count_of(measured, side);
	}
	for (int side = 0; side < SIDES; side++) {
		double own = count_of(measured, side);

		if (own > 0)
			deviance += 2 * own * log(own / (count * exposures[side] / exposure));
	}
	*spread = count * exposures[BASE] * exposures[TARGET] / (exposure * exposure);
	return MAX(deviance, 0);
}

/* The same with the peers' own counting error allowed for, and the candidate's scatter. */
static double scaled_deviance(const struct measurement *measured, double dispersion)
{
	double spread, deviance = count_deviance(measured, &spread);

	return deviance / (dispersion + spread * (measured->peer_variance[BASE] +
						  measured->peer_variance[TARGET]));
}

double test_deviance(const struct measurement *measured)
{
	return scaled_deviance(measured, 1);
}

/* The variance of a ratio of sums, from residuals that are corrected for each part's leverage. */
static struct scatter measure_scatter(const struct measurement *measured, int side, enum cut cut,
				      uint32_t count)
{
	const float *own = measured->own.parts[side][cut],
		    *expected = measured->expected.parts[side][cut];
	double own_sum = measured->own.sum.of[side].weight;
	double expected_sum = measured->expected.sum.of[side].weight;
	double variance = 0, concentration = 0, squares = 0, products = 0, previous = 0,
	       correlation;

	if (count < MIN_PARTS || own_sum <= 0)
		return (struct scatter){};
	for (uint32_t i = 0; i < count; i++) {
		double leverage = CLAMP(expected[i] / expected_sum, 0, 1);
		double residual = own[i] / own_sum - leverage;

		variance += residual * residual / MAX(1 - leverage, 0.1);
		concentration += leverage * leverage;
		squares += residual * residual;
		products += residual * previous;
		previous = residual;
	}
	correlation = cut == CUT_TIME && squares > 0 ? products / squares + 1.0 / count : 0;
	correlation = count >= HISTORY_WINDOWS ? CLAMP(correlation, 0, MAX_CORRELATION) : 0;
	return (struct scatter){ variance, MAX(1 / concentration, 2),
				 (1 + correlation) / (1 - correlation) };
}

static double counting_variance(const struct measurement *measured, int side)
{
	return 1 / (count_of(measured, side) + 0.5) + measured->peer_variance[side];
}

/* A side with too few replicates, such as a canary on one host, is taken to scatter as the other.
 */
static struct excess excess_along(const struct pair *pair, const struct scatter scatters[SIDES],
				  const double known[SIDES], int side, enum cut cut)
{
	int from = scatters[side].parts > 0 ? side : !side;
	const struct scatter *scatter = &scatters[from];
	double variance = MAX(scatter->variance - known[from], 0) * scatter->memory;

	if (from != side)
		variance *= scatter->parts / MAX(pair->sides[side].parts[cut], 1);
	return (struct excess){ variance, MAX(scatter->parts - 1, 1) };
}

static double log_rate(const struct measurement *measured, int side)
{
	double weight = measured->own.sum.of[side].weight ?: sample_weight(measured, side) / 2;

	return log(weight / measured->expected.sum.of[side].weight);
}

static void describe_scatter(const struct pair *pair, const struct measurement *measured,
			     const struct scatter in_time[SIDES], struct test *test)
{
	double seen = 0, counted = 0, drift = 0;

	for (int side = 0; side < SIDES; side++) {
		double counting = counting_variance(measured, side);

		if (in_time[side].parts <= 0)
			continue;
		seen += in_time[side].variance;
		counted += counting;
		/* A drift of a quarter of counting error's variance would go unseen. */
		drift = MAX(drift, MAX(in_time[side].variance - counting, counting / 4) *
					   in_time[side].parts);
	}
	test->dispersion = counted > 0 ? seen / counted : NAN;
	test->history = pair->sides[BASE].parts[CUT_TIME] >= HISTORY_WINDOWS ? sqrt(drift) : NAN;
}

/* Satterthwaite's degrees of freedom, where only the excess was estimated from the replicates. */
static double degrees_of(double variance, const struct excess *excesses, size_t count)
{
	double doubt = 0;

	for (size_t i = 0; i < count; i++)
		doubt += excesses[i].variance * excesses[i].variance / excesses[i].degrees;
	return doubt > 0 ? variance * variance / doubt : INFINITY;
}

/* For code that one side all but lacks: a burst in one window is worth about one sample. */
static double chance_of_absence(const struct measurement *measured, const struct noise *noise,
				const struct excess excesses[SIDES])
{
	int side = count_of(measured, BASE) > count_of(measured, TARGET) ? BASE : TARGET;
	double count = count_of(measured, side);
	double dispersion = noise->dispersion + excesses[side].variance * count;

	return student_tail(sqrt(scaled_deviance(measured, dispersion)),
			    degrees_of(dispersion / count, &excesses[side], 1));
}

/* From what was seen to the effect, its error and their degrees of freedom. */
static void allow_for_habit(const struct habit *habit, const struct excess excesses[SIDES],
			    struct test *test)
{
	const struct observation *seen = &test->seen;
	double unusual = MAX(seen->scatter - USUAL_SCATTER * habit->scatter, 0);
	double between = pow(habit->spread.deviation, 2);
	double variance =
		seen->counting + unusual + between + pow(habit->slope_error * seen->drift, 2);
	struct excess estimated[SIDES + 1] = { [SIDES] = { between, habit->spread.degrees } };

	for (int side = 0; side < SIDES; side++)
		estimated[side] = (struct excess){
			unusual > 0 ? excesses[side].variance * unusual / seen->scatter : 0,
			excesses[side].degrees
		};
	test->effect = seen->effect;
	test->error = sqrt(variance);
	test->degrees = degrees_of(variance, estimated, SIDES + 1);
}

struct test test_run(const struct pair *pair, const struct measurement *measured,
		     const struct noise *noise)
{
	struct test test = { .seen = { log_rate(measured, TARGET) - log_rate(measured, BASE),
				       measured->drift } };
	struct scatter scatters[CUTS][SIDES];
	struct excess excesses[SIDES] = {};
	double known[SIDES];

	for (int side = 0; side < SIDES; side++) {
		known[side] = noise->dispersion * counting_variance(measured, side);
		for (int cut = 0; cut < CUTS; cut++)
			scatters[cut][side] =
				measure_scatter(measured, side, cut, pair->sides[side].parts[cut]);
	}
	for (int side = 0; side < SIDES; side++) {
		for (int cut = 0; cut < CUTS; cut++) {
			struct excess excess = excess_along(pair, scatters[cut], known, side, cut);

			if (excess.variance >= excesses[side].variance)
				excesses[side] = excess;
		}
		test.within[side] = known[side] + excesses[side].variance;
		test.seen.counting += known[side];
		test.seen.scatter += excesses[side].variance;
	}
	allow_for_habit(&noise->habit, excesses, &test);
	if (MIN(count_of(measured, BASE), count_of(measured, TARGET)) < FEW_SAMPLES)
		test.chance = chance_of_absence(measured, noise, excesses);
	else
		test.chance = student_tail(test.effect / test.error, test.degrees);
	describe_scatter(pair, measured, scatters[CUT_TIME], &test);
	return test;
}
