#include "fleet/thin.h"

#include <math.h>

/* The i-th of `count` whole and nearly equal parts. */
static double part_of(double whole, size_t i, size_t count)
{
	double end = i + 1 == count ? whole : floor(whole * (double)(i + 1) / (double)count);

	return end - floor(whole * (double)i / (double)count);
}

struct profile_sum thin_restore_total(struct stack_sum *sums, size_t count, double tau,
				      struct profile_sum total)
{
	size_t light = 0, shared = 0;

	for (size_t i = 0; i < count; i++) {
		if (sums[i].sum.weight < tau) {
			light++;
			continue;
		}
		total.weight -= MIN(sums[i].sum.weight, total.weight);
		total.samples -= MIN(sums[i].sum.samples, total.samples);
	}
	for (size_t i = 0; i < count && shared < light; i++) {
		if (sums[i].sum.weight >= tau)
			continue;
		sums[i].sum.weight = part_of(total.weight, shared, light);
		sums[i].sum.samples = (uint64_t)part_of((double)total.samples, shared++, light);
	}
	return light ? (struct profile_sum){} : total;
}
