#include "formats/quantum.h"

#include <math.h>

#include "base/text.h"
#include "formats/reader.h"

#define MAX_FREQUENCY 999
#define MAX_WITNESSES 64
#define MIN_WEIGHT    1000 /* no period is shorter, in any unit */

/* Distinct weights. A round one is a multiple of too many periods to speak for any. */
struct witnesses {
	double weights[MAX_WITNESSES];
	size_t count;
};

static void find_witnesses(const struct profile *profile, struct witnesses *found)
{
	vec_for_each(node, &profile->nodes) {
		bool useless = fmod(node->weight, 10) == 0;

		for (size_t i = 0; i < found->count && !useless; i++)
			useless = found->weights[i] == node->weight;
		if (!useless)
			found->weights[found->count++] = node->weight;
		if (found->count == MAX_WITNESSES)
			return;
	}
}

/* A line is rounded to the unit, and each period to the nanosecond. */
static size_t count_multiples(const struct witnesses *found, double period, double nanosecond)
{
	size_t multiples = 0;

	for (size_t i = 0; i < found->count; i++) {
		double samples = rint(found->weights[i] / period);
		double slack = 1 + samples * nanosecond;

		multiples += samples >= 1 && slack < period / 200 &&
			     fabs(found->weights[i] - samples * period) <= slack;
	}
	return multiples;
}

/* A weight fits a period by chance about once in 500, and 999 periods are tried; so it takes three,
 * or two for a default rate. Waits are timed, not sampled, so in wall time only some will fit. */
static bool is_convincing(size_t multiples, size_t witnesses, int frequency)
{
	bool usual = frequency == 49 || frequency == 99 || frequency == 999;

	return multiples >= (usual ? 2 : 3) && multiples * (usual ? 8 : 4) >= witnesses;
}

static bool find_period(const struct profile *profile, struct quantum *ret)
{
	static const char *const units[] = { "ns", "us" };
	struct witnesses found = {};
	size_t most = 0;

	find_witnesses(profile, &found);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double nanosecond = 1 / (double)unit_nanoseconds(units[i]);

		/* Longest period first: what fits one also fits its fractions. */
		for (int frequency = 1; frequency <= MAX_FREQUENCY; frequency++) {
			double period = (double)SECOND * nanosecond / frequency;
			size_t multiples = count_multiples(&found, period, nanosecond);

			if (multiples > most && is_convincing(multiples, found.count, frequency)) {
				most = multiples;
				*ret = (struct quantum){ period, units[i] };
			}
		}
	}
	return most > 0;
}

/* Round counts are common in files that people write, so a round period, as at 100 Hz, must also
 * show what sampling always leaves: many stacks that were seen once. */
static bool find_round_period(const struct profile *profile, struct quantum *ret)
{
	double lightest = INFINITY;
	size_t stacks = 0;
	size_t once = 0;

	vec_for_each(node, &profile->nodes)
		if (node->weight > 0)
			lightest = MIN(lightest, node->weight);
	if (lightest < MIN_WEIGHT)
		return false;
	vec_for_each(node, &profile->nodes) {
		if (fmod(node->weight, lightest) != 0)
			return false;
		stacks += node->weight > 0;
		once += node->weight == lightest;
	}
	if (stacks < 16 || once * 4 < stacks || once * 10 > stacks * 9)
		return false;
	*ret = (struct quantum){ .weight = lightest };
	return true;
}

bool quantum_find(const struct profile *profile, struct quantum *ret)
{
	return text_equal(profile->unit, UNIT_COUNT) &&
	       (find_period(profile, ret) || find_round_period(profile, ret));
}

bool quantum_apply(struct profile *profile, const struct quantum *quantum)
{
	size_t stacks = 0;

	vec_for_each(node, &profile->nodes)
		stacks += node->weight > 0;
	if (!text_equal(profile->unit, UNIT_COUNT) ||
	    profile_total(profile).weight < (double)stacks * quantum->weight / 4)
		return false;
	vec_for_each(node, &profile->nodes)
		if (node->weight > 0)
			node->samples = samples_in_count(node->weight / quantum->weight);
	if (quantum->unit)
		profile_set_unit(profile, quantum->unit);
	return true;
}
