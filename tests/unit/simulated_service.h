/* A seeded service of 200 functions under 10 handlers, whose traffic and mix of requests drift.
 * The unit tests and the benchmark of detection share it. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "diff/diff.h"
#include "test.h"

#define SIM_HANDLERS  10
#define SIM_FUNCTIONS 20 /* under each handler */
#define SIM_PLANTED   "function_0_0"

struct simulation {
	uint64_t seed;
	int buckets;	/* of 10 s, on each side */
	double samples; /* in a bucket of the base */
	double traffic; /* the target's against the base's */
	/* The deviations of each handler's share and of the load: new in each bucket, and with a
	 * memory of five minutes. */
	double quick_drift, slow_drift;
	double share, rise; /* of SIM_PLANTED */

	double shares[SIM_HANDLERS][SIM_FUNCTIONS];
	double slow[SIM_HANDLERS + 1];
	double counts[SIDES][SIM_HANDLERS][SIM_FUNCTIONS];
};

static inline double random_normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(1 - random_fraction(seed)));

	return radius * cos(2 * M_PI * random_fraction(seed));
}

static inline double random_poisson(uint64_t *seed, double mean)
{
	double floor = exp(-mean), product = random_fraction(seed), count = 0;

	if (mean > 50)
		return fmax(round(mean + sqrt(mean) * random_normal(seed)), 0);
	for (; product > floor; count++)
		product *= random_fraction(seed);
	return count;
}

/* Functions' shares are log-normal, so a few of them have much of the weight. */
static inline void simulation_start(struct simulation *sim)
{
	double sum = 0;

	for (int h = 0; h < SIM_HANDLERS; h++)
		for (int f = !h; f < SIM_FUNCTIONS; f++)
			sum += sim->shares[h][f] = exp(random_normal(&sim->seed));
	for (int h = 0; h < SIM_HANDLERS; h++)
		for (int f = 0; f < SIM_FUNCTIONS; f++)
			sim->shares[h][f] *= (1 - sim->share) / sum;
	sim->shares[0][0] = sim->share;
	for (int h = 0; h <= SIM_HANDLERS; h++)
		sim->slow[h] = sim->slow_drift * random_normal(&sim->seed);
}

static inline double simulation_drift(struct simulation *sim, int which)
{
	double memory = exp(-10.0 / 300);

	sim->slow[which] = memory * sim->slow[which] +
			   sim->slow_drift * sqrt(1 - memory * memory) * random_normal(&sim->seed);
	return exp(sim->slow[which] + sim->quick_drift * random_normal(&sim->seed));
}

static inline uint32_t simulation_node(struct profile *stacks, int handler, int function)
{
	char names[3][32] = { "main" };
	uint32_t node = PROFILE_ROOT;

	snprintf(names[1], sizeof(names[1]), "handler_%d", handler);
	snprintf(names[2], sizeof(names[2]), "function_%d_%d", handler, function);
	for (int i = 0; i < 3; i++)
		node = profile_child(stacks, node,
				     profile_frame_named(stacks, names[i], 32, FRAME_USER));
	return node;
}

static inline void simulation_side(struct simulation *sim, int which, struct side *side)
{
	double means[MAX_PARTS][SIM_HANDLERS] = {};
	int64_t length = sim->buckets * 10 * SECOND;

	*side = (struct side){ .name = xstrdup("simulated"),
			       .stacks = profile_new(UNIT_NANOSECONDS),
			       .parts = { MIN(sim->buckets, MAX_PARTS), 1 },
			       .span = { which * length, (which + 1) * length },
			       .duration = length };
	for (int b = 0; b < sim->buckets; b++) {
		double load = sim->samples * (which == TARGET ? sim->traffic : 1) *
			      simulation_drift(sim, SIM_HANDLERS);

		for (int h = 0; h < SIM_HANDLERS; h++)
			means[b * side->parts[CUT_TIME] / sim->buckets][h] +=
				load * simulation_drift(sim, h);
	}
	for (int i = 0; i < SIM_HANDLERS * SIM_FUNCTIONS; i++) {
		int h = i / SIM_FUNCTIONS, f = i % SIM_FUNCTIONS;
		double share = sim->shares[h][f] * (which == TARGET && i == 0 ? 1 + sim->rise : 1);
		uint32_t node = simulation_node(side->stacks, h, f);

		for (uint32_t w = 0; w < side->parts[CUT_TIME]; w++) {
			double count = random_poisson(&sim->seed, means[w][h] * share);
			struct amount amount = { count * 1e7, count, count * 1e14 };

			if (count > 0)
				vec_push(&side->entries, { node, { w, 0 }, amount });
			amount_add(&side->total, amount);
			sim->counts[which][h][f] += count;
		}
	}
}

/* Leaves the samples of each function in sim->counts. */
static inline void simulation_run(struct simulation *sim, struct diff *diff)
{
	struct error err = {};

	simulation_start(sim);
	simulation_side(sim, BASE, &diff->pair.sides[BASE]);
	simulation_side(sim, TARGET, &diff->pair.sides[TARGET]);
	if (diff_run(diff, NULL, &err) < 0)
		abort();
}

static inline bool simulation_named_first(const struct diff *diff)
{
	return diff->findings.count && diff->findings.items[0].cost > 0 &&
	       strcmp(cause_name(diff, &diff->findings.items[0]), SIM_PLANTED) == 0;
}
