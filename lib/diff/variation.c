#include "diff/variation.h"

#include <math.h>

#include "base/text.h"

/* No function is taken to be steadier than this, however quiet its history. */
#define STEADIEST 0.007
/* Restarts speak alone once there are this many. */
#define ENOUGH_RESTARTS 4
#define REFINEMENTS	4

/* The slope of a function with no history. At 0 it follows its peers, and at -1 the requests. */
#define ASSUMED_SLOPE	    (-0.3)
#define ASSUMED_SLOPE_ERROR 0.35

/* Observations wear an assumption down to this many degrees of freedom. They do so much faster
 * where they speak against trusting the function, since a false alarm costs more than a miss. */
#define DEGREES_IF_STEADIER 4
#define DEGREES_IF_WILDER   2
#define WEAR_IF_WILDER	    6

/* By the plain name, since the longer one of a namesake depends on what else is in view. */
uint64_t variation_key(const struct frame *function, bool subtree, bool by_all)
{
	return hash_string(frame_plain_name(function),
			   hash_string(frame_path(function), subtree + 2 * by_all));
}

void variation_add(struct variation *variation, uint64_t key, struct observation observation)
{
	struct map_entry *entry = map_insert(&variation->by_key, key, NULL);

	entry->pointer = entry->pointer ?: xcalloc(1, sizeof(observation_vec));
	vec_push((observation_vec *)entry->pointer, observation);
}

static double excess_of(const struct observation *seen)
{
	return seen->effect * seen->effect - seen->counting - seen->scatter;
}

static bool undoes(const struct observation *seen, const struct observation *change)
{
	return change && fabs(seen->effect + change->effect) < fabs(change->effect) / 4;
}

/* The largest difference between releases is left out, as the likeliest to have been a real one.
 * So is its reverse, which a rollback or a fix gives. */
static void choose_evidence(const observation_vec *all, observation_vec *chosen)
{
	const struct observation *largest = NULL;
	size_t restarts = 0;

	vec_for_each(seen, all) {
		restarts += seen->kinship == KIN_RESTART;
		if (seen->kinship == KIN_RELEASE && !seen->one_sided &&
		    (!largest || excess_of(seen) > excess_of(largest)))
			largest = seen;
	}
	vec_for_each(seen, all)
		if (seen->kinship == KIN_RESTART ||
		    (seen->kinship == KIN_RELEASE && restarts < ENOUGH_RESTARTS &&
		     !seen->one_sided && seen != largest && !undoes(seen, largest)))
			vec_push(chosen, *seen);
}

static void fit_slope(const observation_vec *evidence, struct habit *habit)
{
	double weights = pow(ASSUMED_SLOPE_ERROR, -2), sum = ASSUMED_SLOPE * weights;

	vec_for_each(seen, evidence) {
		double variance = pow(habit->spread.deviation, 2) + seen->counting;

		sum += seen->drift * seen->effect / variance;
		weights += seen->drift * seen->drift / variance;
	}
	habit->slope = sum / weights;
	habit->slope_error = 1 / sqrt(weights);
}

/* An observation counts for less where counting error hides what is being estimated. */
static void fit_spread(const observation_vec *evidence, struct spread assumed, struct habit *habit)
{
	double prior = pow(assumed.deviation, 2) + habit->scatter / 2;
	double variance = pow(habit->spread.deviation, 2), sum = 0, weights = 0, degrees;

	vec_for_each(seen, evidence) {
		double weight = pow(variance / (variance + seen->counting), 2);

		sum += weight * (pow(seen->effect - habit->slope * seen->drift, 2) +
				 pow(habit->slope_error * seen->drift, 2) - seen->counting);
		weights += weight;
	}
	degrees = sum > prior * weights ?
			  MAX(assumed.degrees - WEAR_IF_WILDER * weights, DEGREES_IF_WILDER) :
			  MAX(assumed.degrees - weights, DEGREES_IF_STEADIER);
	variance = (degrees * prior + sum) / (degrees + weights);
	habit->spread =
		(struct spread){ sqrt(MAX(variance, STEADIEST * STEADIEST)), degrees + weights };
}

static struct habit fit(const observation_vec *evidence, struct spread assumed)
{
	struct habit habit = {};

	vec_for_each(seen, evidence)
		habit.scatter += seen->scatter / (double)evidence->count;
	habit.spread.deviation = sqrt(pow(assumed.deviation, 2) + habit.scatter);
	for (int round = 0; round < REFINEMENTS; round++) {
		fit_slope(evidence, &habit);
		fit_spread(evidence, assumed, &habit);
	}
	return habit;
}

/* The variance that no run's windows would show. */
static double hidden_variance(const struct habit *habit)
{
	return pow(habit->spread.deviation, 2) - habit->scatter;
}

struct habit variation_habit(const struct variation *variation, uint64_t key, struct spread assumed)
{
	const observation_vec *all = map_pointer(&variation->by_key, key);
	AUTO_FREE observation_vec evidence = {};
	struct habit habit, bound;

	if (!all)
		return fit(&evidence, assumed);
	choose_evidence(all, &evidence);
	habit = fit(&evidence, assumed);
	vec_for_each(seen, all)
		if (seen->kinship == KIN_PROCESS && !seen->one_sided)
			vec_push(&evidence, *seen);
	bound = fit(&evidence, assumed);
	return hidden_variance(&bound) > hidden_variance(&habit) ? bound : habit;
}

bool variation_comes_and_goes(const struct variation *variation, uint64_t key)
{
	const observation_vec *all = map_pointer(&variation->by_key, key);

	for (size_t i = 0; all && i < all->count; i++)
		if (all->items[i].one_sided && all->items[i].kinship != KIN_RELEASE)
			return true;
	return false;
}

void variation_free(struct variation *variation)
{
	map_for_each(entry, &variation->by_key) {
		vec_free((observation_vec *)entry->pointer);
		free(entry->pointer);
	}
	map_free(&variation->by_key);
}
