#include "diff/variation.h"

#include <math.h>

#include "base/text.h"

/* No function is taken to be steadier than this, however quiet its history. */
#define STEADIEST 0.007
/* Restarts speak alone once there are this many. */
#define ENOUGH_RESTARTS 4
#define REFINEMENTS	3

/* By the plain name, since the longer one of a namesake depends on what else is in view. */
uint64_t variation_key(const struct frame *function, bool subtree)
{
	return hash_string(frame_plain_name(function), hash_string(frame_path(function), subtree));
}

void variation_add(struct variation *variation, uint64_t key, struct observation observation)
{
	struct map_entry *entry = map_insert(&variation->by_key, key, NULL);

	entry->pointer = entry->pointer ?: xcalloc(1, sizeof(observation_vec));
	vec_push((observation_vec *)entry->pointer, observation);
}

static double excess_of(const struct observation *seen)
{
	return seen->effect * seen->effect - seen->error * seen->error;
}

/* The largest difference between releases is left out, as the likeliest to have been a real one. */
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
		     !seen->one_sided && seen != largest))
			vec_push(chosen, *seen);
}

/* An observation counts for less where its own error hides what is being estimated. */
static struct spread combine(const observation_vec *evidence, struct spread assumed)
{
	double prior = assumed.deviation * assumed.deviation, variance = prior;
	double weights = assumed.degrees;

	for (int round = 0; round < REFINEMENTS; round++) {
		double sum = assumed.degrees * prior;

		weights = assumed.degrees;
		vec_for_each(seen, evidence) {
			double weight = pow(variance / (variance + seen->error * seen->error), 2);

			sum += weight * excess_of(seen);
			weights += weight;
		}
		variance = MAX(sum / weights, STEADIEST * STEADIEST);
	}
	return (struct spread){ sqrt(variance), weights };
}

struct spread variation_spread(const struct variation *variation, uint64_t key,
			       struct spread assumed)
{
	const observation_vec *all = map_pointer(&variation->by_key, key);
	AUTO_FREE observation_vec evidence = {};
	struct spread spread, bound;

	if (!all)
		return assumed;
	choose_evidence(all, &evidence);
	spread = combine(&evidence, assumed);
	vec_for_each(seen, all)
		if (seen->kinship == KIN_PROCESS && !seen->one_sided)
			vec_push(&evidence, *seen);
	bound = combine(&evidence, assumed);
	return bound.deviation > spread.deviation ? bound : spread;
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
