/* Takes the candidate that explains most out of every other's peers, and repeats; then tests each
 * again with all the others out, and drops those that only echoed another. */
#include "diff/causes.h"

#include <math.h>

#include "diff/statistics.h"
#include "diff/test.h"

/* A change smaller than either of these is not worth a finding, however certain. */
#define MIN_EFFECT     0.02
#define MIN_COST_SHARE 0.002

/* The bounds of run-to-run noise in one function, and how many functions it is learnt from. */
#define RUN_TO_RUN_LOW	  0.015
#define RUN_TO_RUN_HIGH	  0.10
#define NOISE_FUNCTIONS	  100
#define NOISE_MIN_COUNT	  12
#define NOISE_MIN_SAMPLES 100
/* Twice the median of a chi-square of one degree, so that chance alone seldom passes it. */
#define MEDIAN_BOUND 0.91

/* A subtree is far outside its history past both of these. */
#define FAR_DEVIATIONS 8
#define FAR_RATIO      1.35

#define MAX_ONE_SIDED 200

#define Z_POWER 0.84 /* a change is detectable if four comparisons in five would show it */

struct cause_search {
	struct diff *diff;
	struct model model;
	struct noise noise;
	double threshold; /* of one test's chance */
	id_vec chosen;
	id_vec one_sided; /* out of the peers, whether or not they turn out to be findings */
};

struct trial {
	struct measurement measured;
	struct test test;
};

struct lead {
	uint32_t candidate;
	double score;
};

static enum cause_status status_of(const struct cause_search *search,
				   const struct candidate *candidate)
{
	const struct both *total = &search->diff->pair.function_total[candidate->frame];

	if (both_only(total, TARGET))
		return CAUSE_NEW;
	return both_only(total, BASE) ? CAUSE_VANISHED : CAUSE_CHANGED;
}

static double log_ratio(const struct both *both)
{
	return log(both->of[TARGET].weight / both->of[BASE].weight);
}

static double cost_of(const struct measurement *measured)
{
	const struct amount *own = measured->own.sum.of;

	return own[TARGET].weight - own[BASE].weight * exp(log_ratio(&measured->expected.sum));
}

/* What part of the difference between a candidate and its peers comes from the peers having moved,
 * as seen from the code around them, or else from the work or the time. */
static double peers_part(const struct cause_search *search, const struct measurement *measured,
			 bool by_work)
{
	double peers = log_ratio(&measured->expected.sum);
	double anchor = by_work || isnan(measured->outside) ? log(diff_fair_ratio(search->diff)) :
							      measured->outside;

	return (anchor - peers) / (log_ratio(&measured->own.sum) - peers);
}

/* With the work known, a function whose own cost held still did not change, whatever its peers did.
 */
static bool is_ruled_out(const struct cause_search *search, const struct measurement *measured)
{
	return diff_knows_work(search->diff) && isnan(measured->outside) &&
	       peers_part(search, measured, true) > 0.75;
}

/* Where two candidates explain the same, prefers own code to a subtree, the deepest subtree that
 * changed, and the one that moved to the one that stood still. */
static double score_of(const struct cause_search *search, const struct candidate *candidate,
		       const struct measurement *measured)
{
	double depth = 1e-7 * search->model.places.items[measured->place].depth;
	double score = test_deviance(measured);

	if (candidate->subtree)
		score *= 0.9 + depth;
	return peers_part(search, measured, false) > 0.5 ? 0.7 * score : score;
}

static bool run_trial(struct cause_search *search, const struct candidate *candidate,
		      struct trial *trial)
{
	if (!model_measure(&search->model, candidate, true, &trial->measured))
		return false;
	trial->test = test_run(&search->diff->pair, &trial->measured, &search->noise);
	return true;
}

static bool is_worth_telling(const struct cause_search *search, const struct measurement *measured)
{
	const struct side *sides = search->diff->pair.sides;
	double total = MIN(sides[TARGET].total.weight,
			   sides[BASE].total.weight * exp(log_ratio(&measured->expected.sum)));

	return fabs(cost_of(measured)) >= MIN_COST_SHARE * total && !is_ruled_out(search, measured);
}

static bool is_significant(struct cause_search *search, const struct candidate *candidate,
			   struct trial *trial)
{
	return run_trial(search, candidate, trial) && trial->test.chance < search->threshold &&
	       fabs(trial->test.effect) >= MIN_EFFECT && is_worth_telling(search, &trial->measured);
}

static int compare_leads(const void *left, const void *right)
{
	const struct lead *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(a->candidate, b->candidate);
}

/* Counting error is the least that noise can be, so it rules most candidates out cheaply. */
static bool is_beyond_counting(struct cause_search *search, const struct candidate *candidate,
			       struct trial *trial)
{
	return model_measure(&search->model, candidate, false, &trial->measured) &&
	       student_tail(sqrt(test_deviance(&trial->measured)), INFINITY) < search->threshold &&
	       is_worth_telling(search, &trial->measured);
}

/* Code that one side lacks says nothing of the load. Callers come before callees, so that a new
 * subtree is one cause; slivers are left, as they can mislead no test. */
static void set_one_sided_aside(struct cause_search *search, bool subtrees)
{
	const struct pair *pair = &search->diff->pair;
	struct measurement measured;

	vec_for_each(candidate, &search->model.candidates) {
		const struct both *total = &pair->function_total[candidate->frame];

		if (candidate->subtree != subtrees || !pair_surely_one_sided(pair, total) ||
		    pair_share(pair, total) < MIN_COST_SHARE / SIDES ||
		    search->one_sided.count == MAX_ONE_SIDED ||
		    !model_measure(&search->model, candidate, false, &measured))
			continue;
		model_choose(&search->model, candidate, true);
		vec_push(&search->one_sided, candidate - search->model.candidates.items);
	}
}

static bool choose_next(struct cause_search *search)
{
	struct model *model = &search->model;
	AUTO_FREE VEC(struct lead) leads = {};
	struct trial trial;

	for (uint32_t i = 0; i < model->candidates.count; i++) {
		const struct candidate *candidate = &model->candidates.items[i];

		if (!candidate->chosen && is_beyond_counting(search, candidate, &trial))
			vec_push(&leads, { i, score_of(search, candidate, &trial.measured) });
	}
	vec_sort(&leads, compare_leads);
	vec_for_each(lead, &leads) {
		if (is_significant(search, &model->candidates.items[lead->candidate], &trial)) {
			model_choose(model, &model->candidates.items[lead->candidate], true);
			vec_push(&search->chosen, lead->candidate);
			return true;
		}
	}
	return false;
}

/* Tries any candidate, chosen or not, with all the other chosen ones out of its peers. */
static bool retry(struct cause_search *search, struct candidate *candidate, struct trial *trial,
		  bool (*try)(struct cause_search *, const struct candidate *, struct trial *))
{
	bool chosen = candidate->chosen, result;

	if (chosen)
		model_choose(&search->model, candidate, false);
	result = try(search, candidate, trial);
	if (chosen)
		model_choose(&search->model, candidate, true);
	return result;
}

static void drop_echoes(struct cause_search *search)
{
	struct trial trial;

	for (bool dropped = true; dropped;) {
		dropped = false;
		for (size_t i = search->chosen.count; i-- > 0;) {
			struct candidate *candidate =
				&search->model.candidates.items[search->chosen.items[i]];

			if (retry(search, candidate, &trial, is_significant))
				continue;
			model_choose(&search->model, candidate, false);
			vec_remove(&search->chosen, i);
			dropped = true;
		}
	}
}

typedef VEC(struct trial) trial_vec;

/* The own code of the heaviest functions that both sides have. */
static void try_heaviest(struct cause_search *search, trial_vec *trials)
{
	struct trial trial;

	vec_for_each(candidate, &search->model.candidates) {
		if (candidate->subtree || trials->count == NOISE_FUNCTIONS)
			break;
		if (status_of(search, candidate) == CAUSE_CHANGED &&
		    retry(search, candidate, &trial, run_trial))
			vec_push(trials, trial);
	}
}

static void learn_dispersion(struct cause_search *search)
{
	AUTO_FREE trial_vec trials = {};
	AUTO_FREE VEC(double) values = {};

	try_heaviest(search, &trials);
	vec_for_each(trial, &trials)
		if (!isnan(trial->test.dispersion) &&
		    both_samples(&trial->measured.own.sum) >= NOISE_MIN_SAMPLES)
			vec_push(&values, trial->test.dispersion);
	if (values.count >= NOISE_MIN_COUNT)
		search->noise.dispersion = MAX(median(values.items, values.count), 1);
}

/* Most functions are the same in two builds. So if the typical one differs by more than its error,
 * the runs differ in a way that no window shows: caches, neighbours, the layout of the code. */
static void learn_run_to_run(struct cause_search *search)
{
	AUTO_FREE trial_vec trials = {};
	AUTO_FREE VEC(double) missing = {};
	double *deviation = &search->noise.run_to_run;

	try_heaviest(search, &trials);
	vec_for_each(trial, &trials)
		if (both_samples(&trial->measured.own.sum) >= NOISE_MIN_SAMPLES)
			vec_push(&missing, pow(trial->test.effect, 2) / MEDIAN_BOUND -
						   pow(trial->test.error, 2));
	if (missing.count >= NOISE_MIN_COUNT)
		*deviation = MIN(sqrt(*deviation * *deviation +
				      MAX(median(missing.items, missing.count), 0)),
				 RUN_TO_RUN_HIGH);
}

static double smallest_shown(const struct cause_search *search, double error, double degrees)
{
	return expm1((student_quantile(search->threshold, degrees) + Z_POWER) * error);
}

static void measure_reach(struct cause_search *search)
{
	struct diff *diff = search->diff;
	AUTO_FREE trial_vec trials = {};
	double half = 0.5;

	try_heaviest(search, &trials);
	vec_for_each(trial, &trials) {
		double shown = smallest_shown(search, trial->test.error, trial->test.degrees);

		diff->detectable = fmin(diff->detectable, shown);
		if (half > 0)
			diff->detectable_typical = shown;
		half -= pair_share(&diff->pair, &trial->measured.own.sum);
	}
}

/* A subtree that grew may be a new mix of requests. It is a finding only where the sides ran at
 * once or did the same work, or where it left its history far behind and not at its peers' expense.
 */
static bool is_shift(const struct cause_search *search, const struct cause *cause,
		     const struct trial *trial)
{
	const struct diff *diff = search->diff;
	double size = fabs(trial->test.effect);

	/* Code that ran in only some of one side's windows may be a job that comes and goes. */
	if (cause->status != CAUSE_CHANGED)
		return trial->test.chance >= search->threshold;
	if (!cause->subtree || diff->concurrent)
		return false;
	if (diff_knows_work(diff) &&
	    (!diff->by_windows || pair_share(&diff->pair, &cause->amount) > 0.5))
		return false;
	return !(size > FAR_DEVIATIONS * trial->test.history && size > log(FAR_RATIO) &&
		 peers_part(search, &trial->measured, false) < 0.15);
}

static void set_change(struct cause *cause, double effect, double error, double degrees)
{
	double margin = student_quantile(0.05, degrees) * error;

	cause->change = expm1(effect);
	cause->low = expm1(effect - margin);
	cause->high = expm1(effect + margin);
}

/* Returns whether it is a finding. */
static bool report(struct cause_search *search, struct candidate *candidate)
{
	struct cause cause = { .frame = candidate->frame,
			       .subtree = candidate->subtree,
			       .status = status_of(search, candidate),
			       .change = NAN,
			       .low = NAN,
			       .high = NAN };
	struct trial trial;

	if (!retry(search, candidate, &trial, run_trial))
		return false;
	cause.node = search->model.places.items[trial.measured.place].node;
	cause.amount = trial.measured.own.sum;
	cause.cost = cost_of(&trial.measured);
	if (cause.status == CAUSE_CHANGED)
		set_change(&cause, trial.test.effect, trial.test.error, trial.test.degrees);
	if (is_shift(search, &cause, &trial)) {
		vec_push(&search->diff->shifts, cause);
		return false;
	}
	vec_push(&search->diff->findings, cause);
	return true;
}

/* Leaves in the pools what no finding explains: shifts are part of the load. */
static void report_all(struct cause_search *search)
{
	struct model *model = &search->model;
	AUTO_FREE id_vec unexplained = {};
	struct trial trial;

	vec_for_each(id, &search->one_sided) {
		if (retry(search, &model->candidates.items[*id], &trial, is_beyond_counting))
			vec_push(&search->chosen, *id);
		else
			vec_push(&unexplained, *id);
	}
	vec_for_each(id, &search->chosen)
		if (!report(search, &model->candidates.items[*id]))
			vec_push(&unexplained, *id);
	vec_for_each(id, &unexplained)
		model_choose(model, &model->candidates.items[*id], false);
	model_add_pools(model);
}

/* The deepest place that holds nearly all that is unexplained. */
static const struct place *find_trunk(const struct cause_search *search)
{
	const struct pair *pair = &search->diff->pair;
	const struct place *trunk = search->model.places.items;
	double whole = pair_share(pair, &trunk->pool.sum);

	vec_for_each(place, &search->model.places)
		if (place->parent == (size_t)(trunk - search->model.places.items) &&
		    !place->detached && pair_share(pair, &place->pool.sum) >= 0.9 * whole)
			trunk = place;
	return trunk;
}

/* With the work known, all the rest can be held against it too. */
static void test_against_work(struct cause_search *search, const struct both *rest)
{
	struct diff *diff = search->diff;
	const struct pair *pair = &diff->pair;
	uint32_t node = find_trunk(search)->node;
	double effect = log(diff->scale / diff_fair_ratio(diff));
	double error = sqrt(1 / rest->of[BASE].samples + 1 / rest->of[TARGET].samples +
			    RUN_TO_RUN_TOTAL * RUN_TO_RUN_TOTAL);
	struct cause cause = { .frame = pair->tree->nodes.items[node].frame,
			       .node = node,
			       .overall = true,
			       .amount = *rest };

	if (student_tail(effect / error, INFINITY) >= search->threshold)
		return;
	cause.subtree = pair_share(pair, &pair->self[node]) < 0.9 * pair_share(pair, rest);
	cause.cost = rest->of[TARGET].weight - rest->of[BASE].weight * diff_fair_ratio(diff);
	set_change(&cause, effect, error, INFINITY);
	vec_push(&diff->findings, cause);
}

/* A function with most of the weight has hardly any peers, but the total speaks for it wherever
 * the work is known or the total stood still. */
static void reach_by_total(struct cause_search *search)
{
	struct diff *diff = search->diff;
	const struct candidate *top = search->model.candidates.items;
	double share = top && !top->subtree ?
			       pair_share(&diff->pair, &diff->pair.function_self[top->frame]) :
			       0;
	double error = hypot(diff->total.error, RUN_TO_RUN_TOTAL);

	if (share < 0.5 || (!diff_knows_work(diff) && fabs(log1p(diff->total.change)) > 2 * error))
		return;
	diff->detectable = fmin(diff->detectable, smallest_shown(search, error, INFINITY) / share);
	diff->detectable_typical = diff->detectable;
}

static int compare_costs(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(fabs(b->cost), fabs(a->cost)) ?: COMPARE(b->cost, a->cost);
}

static void conclude(struct cause_search *search)
{
	struct diff *diff = search->diff;
	const struct both *rest = &search->model.places.items[PROFILE_ROOT].pool.sum;

	measure_reach(search);
	reach_by_total(search);
	report_all(search);
	if (rest->of[BASE].weight > 0 && rest->of[TARGET].weight > 0) {
		diff->scale = exp(log_ratio(rest));
		if (diff_knows_work(diff))
			test_against_work(search, rest);
	}
	vec_sort(&diff->findings, compare_costs);
	vec_sort(&diff->shifts, compare_costs);
}

int causes_find(struct diff *diff, const struct budget *budget, struct error *err)
{
	struct cause_search search = { .diff = diff, .noise = { 1, RUN_TO_RUN_LOW } };
	int result;

	model_build(&search.model, &diff->pair);
	search.threshold = (diff->false_alarms ?: DIFF_FALSE_ALARMS) /
			   (double)(search.model.candidates.count + 1);
	set_one_sided_aside(&search, true);
	set_one_sided_aside(&search, false);
	learn_dispersion(&search);
	do
		result = budget_check(budget, vec_bytes(&search.model.cells), err);
	while (result == 0 && search.chosen.count < MAX_CAUSES && choose_next(&search));
	if (result == 0) {
		drop_echoes(&search);
		learn_run_to_run(&search);
		drop_echoes(&search);
		conclude(&search);
	}
	model_free(&search.model);
	vec_free(&search.chosen);
	vec_free(&search.one_sided);
	return result;
}
