#include "store/thin.h"

#include <math.h>

static double claim(const struct thin_share *share)
{
	return sqrt((double)share->weight + 1);
}

static double need(const struct thin_share *share)
{
	return (double)share->stacks / claim(share);
}

static int compare_needs(const void *a, const void *b)
{
	return COMPARE(need(*(struct thin_share *const *)a), need(*(struct thin_share *const *)b));
}

void thin_share_out(struct thin_share *shares, size_t count, uint64_t budget)
{
	AUTO_FREE VEC(struct thin_share *) order = {};
	double claims = 0;
	double left = (double)budget;
	uint64_t stacks = 0;

	for (size_t i = 0; i < count; i++) {
		vec_push(&order, &shares[i]);
		claims += claim(&shares[i]);
		shares[i].quota = MAX(shares[i].stacks, 1);
		stacks += shares[i].stacks;
	}
	if (stacks <= budget + budget / 2)
		return;
	vec_sort(&order, compare_needs);
	for (size_t i = 0; i < order.count; i++) {
		struct thin_share *share = order.items[i];
		double offer = left * claim(share) / MAX(claims, claim(share));

		share->quota = (uint64_t)MAX(MIN(round(offer), (double)share->stacks), 1);
		left -= (double)share->quota;
		claims -= claim(share);
	}
}

static int compare_ranks(const void *a, const void *b, void *context)
{
	const uint32_t *ranks = context;

	return COMPARE(ranks[((const struct bucket_entry *)a)->node],
		       ranks[((const struct bucket_entry *)b)->node]);
}

/* The light stacks' sums are divided among `all` picks. This gives the part of the first `picks`.
 * Where there are enough samples the weight follows them, since an entry whose weight is its
 * samples times the period is stored in fewer bytes. */
static struct bucket_entry carried(const struct bucket_entry *light, uint64_t picks, uint64_t all)
{
	uint64_t samples = scale_exactly(light->samples, picks, all);

	return (struct bucket_entry){
		.samples = samples,
		.weight = light->samples >= all ?
				  scale_exactly(light->weight, samples, light->samples) :
				  scale_exactly(light->weight, picks, all),
		.events = scale_exactly(light->events, picks, all),
	};
}

/* Lays the light stacks end to end by weight, and makes evenly spaced picks along them from a
 * random offset. Each stack gets what the picks that land on it carry. */
static void sample_light(entry_vec *entries, const struct bucket_entry *light, uint64_t tau,
			 uint64_t seed)
{
	uint64_t all = MAX((light->weight + (unsigned __int128)tau / 2) / tau, 1);
	uint64_t offset = seed % light->weight;
	struct bucket_entry given = {};
	uint64_t passed = 0;

	vec_for_each(entry, entries) {
		struct bucket_entry upto;
		uint64_t picks;

		if (entry->weight >= tau)
			continue;
		passed = add_capped(passed, entry->weight);
		picks = (uint64_t)(((unsigned __int128)passed * all + offset) / light->weight);
		upto = carried(light, picks, all);
		entry->samples = upto.samples - given.samples;
		entry->weight = upto.weight - given.weight;
		entry->events = upto.events - given.events;
		given = upto;
	}
}

uint64_t thin_entries(entry_vec *entries, uint64_t quota, const uint32_t *ranks, uint64_t seed)
{
	struct bucket_entry light = {};
	uint64_t total = 0;
	uint64_t tau;

	if (entries->count <= quota)
		return 0;
	vec_for_each(entry, entries)
		total = add_capped(total, entry->weight);
	tau = total / quota + 1;
	vec_for_each(entry, entries) {
		if (entry->weight < tau)
			entry_add(&light, entry);
	}
	if (light.weight == 0)
		return 0;
	if (ranks)
		qsort_r(entries->items, entries->count, vec_item_size(entries), compare_ranks,
			(void *)ranks);
	sample_light(entries, &light, tau, seed);
	entries_normalize(entries);
	return tau;
}
