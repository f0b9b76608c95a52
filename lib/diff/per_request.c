#include "diff/per_request.h"

#include <math.h>

#include "diff/statistics.h"

/* Whoever gives the counts says that the work is the same. Counted requests differ in kind and in
 * how they are batched, and run on a machine that others use too. */
#define GIVEN_WORK   ((struct spread){ 0.02, 1000 })
#define COUNTED_WORK ((struct spread){ 0.15, 30 })

struct spread per_request_spread(const struct diff *diff)
{
	return diff->counted ?
		       variation_habit(&diff->variation, VARIATION_OF_TOTAL, COUNTED_WORK).spread :
		       GIVEN_WORK;
}

/* The deepest place that holds nearly all that is unexplained. */
static const struct place *find_trunk(const struct model *model)
{
	const struct place *trunk = model->places.items;
	double whole = pair_share(model->pair, &trunk->pool.sum);

	vec_for_each(place, &model->places)
		if (place->parent == (size_t)(trunk - model->places.items) && !place->detached &&
		    pair_share(model->pair, &place->pool.sum) >= 0.9 * whole)
			trunk = place;
	return trunk;
}

/* A caller cannot be named for a figure that leaves some of its callees out. */
static struct cause cause_of_the_rest(const struct diff *diff, const struct model *model)
{
	const struct pair *pair = &diff->pair;
	const struct both *rest = &model->places.items[PROFILE_ROOT].pool.sum;
	uint32_t node = find_trunk(model)->node;
	struct cause cause = { .frame = pair->tree->nodes.items[node].frame,
			       .node = node,
			       .overall = true,
			       .amount = *rest };

	cause.subtree = pair_share(pair, &pair->self[node]) < 0.9 * pair_share(pair, rest);
	if (cause.subtree && (diff->findings.count || diff->counted))
		cause.frame = PROFILE_NONE;
	cause.cost = rest->of[TARGET].weight - rest->of[BASE].weight * diff_fair_ratio(diff);
	return cause;
}

/* An interval takes in the drift, which may or may not be in the function's figure. One whose cost
 * for each request held still has not changed, whatever its peers did. */
static void restate(const struct diff *diff, cause_vec *causes, double error)
{
	for (size_t i = causes->count; i-- > 0;) {
		struct cause *cause = &causes->items[i];
		const struct amount *own = cause->amount.of;
		double fair = own[BASE].weight * diff_fair_ratio(diff);
		double margin = log((1 + cause->high) / (1 + cause->change));

		cause->cost = own[TARGET].weight - fair;
		if (cause->status != CAUSE_CHANGED || fair <= 0 || own[TARGET].weight <= 0)
			continue;
		cause_set_change(cause, log(own[TARGET].weight / fair),
				 hypot(margin, student_quantile(0.05, INFINITY) * error) +
					 fabs(log1p(diff->drift)) / 2);
		if (cause->low < 0 && cause->high > 0 && fabs(log1p(cause->change)) < margin)
			vec_remove(causes, i);
	}
}

void per_request_conclude(struct diff *diff, const struct model *model, double threshold)
{
	const struct both *rest = &model->places.items[PROFILE_ROOT].pool.sum;
	struct spread spread = per_request_spread(diff);
	double effect = log(diff->scale / diff_fair_ratio(diff));
	double error = sqrt(1 / rest->of[BASE].samples + 1 / rest->of[TARGET].samples +
			    spread.deviation * spread.deviation);
	bool changed = student_tail(effect / error, spread.degrees) < threshold;
	struct cause cause = cause_of_the_rest(diff, model);

	diff->drift = changed ? 0 : expm1(effect);
	restate(diff, &diff->findings, changed ? spread.deviation : 0);
	restate(diff, &diff->shifts, changed ? spread.deviation : 0);
	cause_set_change(&cause, effect, student_quantile(0.05, spread.degrees) * error);
	if (changed)
		vec_push(&diff->findings, cause);
}
