/* web/model/hot-spot.js is the twin of this file. tests/cases/hot-spots.json holds both to the same
 * answers. */
#include "query/hot_spot.h"

#include <math.h>
#include <stdio.h>

#include "base/buf.h"
#include "languages/layer.h"
#include "query/functions.h"
#include "query/tree.h"

#define FLAT_SHARE     0.05
#define DEEP_RECURSION 4 /* calls of one function beneath its first */
#define SPREAD_CALLERS 3
#define ENOUGH_SAMPLES 30

struct charge {
	double weight, waiting, samples;
};

/* For each node, the node that its waiting is charged to: the deepest in its stack's highest layer.
 */
static uint32_t *find_waiters(const struct profile *profile)
{
	AUTO_FREE uint8_t *layers = xcalloc(profile->frames.count + 1, sizeof(*layers));
	uint32_t *waiters = xcalloc(profile->nodes.count, sizeof(*waiters));
	const struct node *nodes = profile->nodes.items;

	for (size_t i = 0; i < profile->frames.count; i++)
		layers[i] = frame_layer(&profile->frames.items[i]);
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t above = waiters[nodes[i].parent];

		waiters[i] = above == PROFILE_ROOT ||
					     layers[nodes[i].frame] >= layers[nodes[above].frame] ?
				     i :
				     above;
	}
	return waiters;
}

static struct charge *charge_nodes(const struct profile *profile, const double *waiting)
{
	struct charge *charges = xcalloc(profile->nodes.count, sizeof(*charges));
	AUTO_FREE uint32_t *waiters = waiting ? find_waiters(profile) : NULL;

	for (size_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		double waited = waiting ? waiting[i] : 0;
		double samples = waited > 0 ? (double)node->samples * waited / node->weight : 0;

		charges[i].weight += node->weight - waited;
		charges[i].samples += (double)node->samples - samples;
		if (waiters && waited > 0) {
			charges[waiters[i]].weight += waited;
			charges[waiters[i]].waiting += waited;
			charges[waiters[i]].samples += samples;
		}
	}
	return charges;
}

static uint32_t heaviest_function(const struct profile *profile, const uint32_t *functions,
				  const struct charge *charges)
{
	AUTO_FREE double *weights = xcalloc(profile->frames.count + 1, sizeof(*weights));
	uint32_t best = PROFILE_NONE;

	for (size_t i = 1; i < profile->nodes.count; i++)
		if (functions[i] != PROFILE_NONE)
			weights[functions[i]] += charges[i].weight;
	for (uint32_t i = 0; i < profile->frames.count; i++)
		if (weights[i] > (best == PROFILE_NONE ? 0 : weights[best]))
			best = i;
	return best;
}

/* For each node, the most times that any one function recurs on its stack. */
static uint32_t *recursion_depths(const struct profile *profile, const uint32_t *functions)
{
	uint32_t *depths = tree_count_repeats(profile, functions, profile->frames.count);

	for (size_t i = 1; i < profile->nodes.count; i++)
		depths[i] = MAX(depths[i], depths[profile->nodes.items[i].parent]);
	return depths;
}

struct evidence {
	double waiting, recursive, main_caller; /* shares of the hot spot's weight */
	uint32_t depth;
};

static struct evidence gather(const struct profile *profile, const uint32_t *functions,
			      const struct charge *charges, struct hot_spot *spot)
{
	AUTO_FREE uint32_t *depths = recursion_depths(profile, functions);
	AUTO_FREE double *by_caller = xcalloc(profile->frames.count + 1, sizeof(*by_caller));
	struct evidence sums = {};
	double samples = 0;

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		uint32_t caller = functions[profile->nodes.items[i].parent];
		double *from_caller = &by_caller[MIN(caller, profile->frames.count)];

		if (functions[i] != spot->frame || charges[i].weight <= 0)
			continue;
		if (charges[i].weight > charges[spot->node].weight)
			spot->node = i;
		spot->self.weight += charges[i].weight;
		spot->callers += *from_caller == 0 && caller != PROFILE_NONE;
		samples += charges[i].samples;
		*from_caller += charges[i].weight;
		sums.main_caller = MAX(sums.main_caller, *from_caller);
		sums.waiting += charges[i].waiting;
		sums.recursive += depths[i] >= DEEP_RECURSION ? charges[i].weight : 0;
		sums.depth = MAX(sums.depth, depths[i] + 1);
	}
	spot->self.samples = (uint64_t)round(samples);
	return (struct evidence){ sums.waiting / spot->self.weight,
				  sums.recursive / spot->self.weight,
				  sums.main_caller / spot->self.weight, sums.depth };
}

static enum hot_shape choose_shape(const struct hot_spot *spot, const struct evidence *evidence)
{
	if (spot->share < FLAT_SHARE)
		return SHAPE_FLAT;
	if (evidence->waiting > 0.5)
		return SHAPE_WAITING;
	if (evidence->recursive > 0.5)
		return SHAPE_RECURSION;
	if (spot->callers >= SPREAD_CALLERS && evidence->main_caller <= 0.5)
		return SHAPE_SPREAD;
	return SHAPE_PLATEAU;
}

/* The heaviest callee of a node, which for a waiter is the call that blocks; NULL if it has none.
 */
static const char *heaviest_callee(const struct profile *profile, uint32_t parent)
{
	AUTO_FREE struct profile_sum *sums = profile_subtree_sums(profile);
	uint32_t best = PROFILE_NONE;

	for (uint32_t i = parent + 1; i < profile->nodes.count; i++)
		if (profile->nodes.items[i].parent == parent &&
		    (best == PROFILE_NONE || sums[i].weight > sums[best].weight))
			best = i;
	return best == PROFILE_NONE ? NULL : profile_node_frame(profile, best)->name;
}

static void explain(const struct profile *profile, const struct hot_spot *spot,
		    const struct evidence *evidence, struct buf *out)
{
	const char *name = profile->frames.items[spot->frame].name;
	const char *callee;

	if (spot->shape == SHAPE_FLAT) {
		buf_printf(out, "No function stands out: the highest, %.200s, has %.1f%%.", name,
			   100 * spot->share);
		return;
	}
	buf_printf(out, "%.200s has %.1f%% of the total", name, 100 * spot->share);
	if (spot->shape == SHAPE_WAITING) {
		callee = heaviest_callee(profile, spot->node);
		buf_printf(out, ", mostly waiting%s%.200s.", callee ? " in " : "", callee ?: "");
	} else if (spot->shape == SHAPE_RECURSION) {
		buf_printf(out, ", mostly within recursion up to %u calls deep.", evidence->depth);
	} else if (spot->shape == SHAPE_SPREAD) {
		buf_printf(out, ", spread over %zu callers, none with more than %.0f%% of it.",
			   spot->callers, ceil(100 * evidence->main_caller));
	} else {
		buf_add_text(out, " in its own code: one wide plateau.");
	}
}

bool hot_spot_find(const struct profile *profile, const double *waiting, struct hot_spot *ret)
{
	AUTO_FREE uint32_t *functions = functions_by_node(profile);
	AUTO_FREE struct charge *charges = charge_nodes(profile, waiting);
	AUTO(buf) struct buf summary = {};
	struct hot_spot spot = { .frame = heaviest_function(profile, functions, charges) };
	struct evidence evidence;

	if (spot.frame == PROFILE_NONE)
		return false;
	evidence = gather(profile, functions, charges, &spot);
	spot.share = spot.self.weight / profile_total(profile).weight;
	spot.shape = choose_shape(&spot, &evidence);
	/* Long waits are timed, not sampled, so a few of them are evidence enough. */
	spot.too_few_samples = spot.self.samples < ENOUGH_SAMPLES && spot.shape != SHAPE_WAITING;
	explain(profile, &spot, &evidence, &summary);
	if (spot.too_few_samples)
		buf_printf(&summary, " That rests on %zu sample%s, too few to be sure.",
			   (size_t)spot.self.samples, spot.self.samples == 1 ? "" : "s");
	snprintf(spot.summary, sizeof(spot.summary), "%s", buf_text(&summary));
	*ret = spot;
	return true;
}

const char *hot_shape_name(enum hot_shape shape)
{
	static const char *const names[] = { "plateau", "spread", "recursion", "waiting", "flat" };

	return names[shape];
}
