/* Takes the candidate that explains most out of every other's peers, and repeats; then tests each
 * again with all the others out, and drops those that only echoed another. */
#include "diff/causes.h"

#include <math.h>

#include "base/median.h"
#include "diff/attribution.h"
#include "diff/caution.h"
#include "diff/jit_moves.h"
#include "diff/per_request.h"
#include "diff/statistics.h"
#include "diff/test.h"

/* A change smaller than either of these is not worth a finding, however certain. */
#define MIN_EFFECT     0.02
#define MIN_COST_SHARE 0.002

/* The most that the typical function is taken to differ by between runs, and how many functions
 * that is learnt from. */
#define RUN_TO_RUN_HIGH	  0.10
#define NOISE_FUNCTIONS	  100
#define NOISE_MIN_COUNT	  12
#define NOISE_MIN_SAMPLES 100
/* Twice the median of a chi-square of one degree, so that chance alone seldom passes it. */
#define MEDIAN_BOUND 0.91

/* A subtree is far outside its history past both of these. */
#define FAR_DEVIATIONS 8
#define FAR_RATIO      1.35
/* A server's mix of requests is taken to move more, until this many earlier runs show how much. */
#define FAR_IN_A_SERVER 1.6
#define ENOUGH_PAIRS	4

#define GLARING_RATIO 2
#define GLARING_SHARE 0.1

#define MAX_ONE_SIDED 200

/* A witness bears a change out if it has this part of it, and noise has this chance of giving that.
 */
#define BORNE_OUT_PART	 0.5
#define BORNE_OUT_CHANCE 0.01

#define Z_POWER 0.84 /* a change is detectable if four comparisons in five would show it */

struct cause_search {
	struct diff *diff;
	struct model model;
	struct caution caution;
	double dispersion;
	id_vec chosen;
	id_vec aside; /* out of the peers, whether or not they turn out to be findings */
};

struct trial {
	struct measurement measured;
	struct test test;
	double threshold;      /* of its chance */
	double rise_threshold; /* the same, had it grown */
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

/* What part of the difference between a candidate and its peers comes from the peers having moved,
 * as seen from the code around them, or else from the work or the time. */
static double peers_part(const struct cause_search *search, const struct measurement *measured,
			 bool by_work)
{
	double peers = both_log_ratio(&measured->expected.sum);
	double anchor = by_work || isnan(measured->outside) ? log(diff_fair_ratio(search->diff)) :
							      measured->outside;

	return (anchor - peers) / (both_log_ratio(&measured->own.sum) - peers);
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
	struct noise noise = { .dispersion = search->dispersion,
			       caution_habit(&search->caution, candidate) };

	if (!model_measure(&search->model, candidate, true, &trial->measured))
		return false;
	trial->test = test_run(&search->diff->pair, &trial->measured, &noise);
	trial->threshold = caution_threshold(&search->caution, candidate, trial->test.effect > 0);
	trial->rise_threshold = caution_threshold(&search->caution, candidate, true);
	return true;
}

static bool is_worth_telling(const struct cause_search *search, const struct measurement *measured)
{
	const struct side *sides = search->diff->pair.sides;
	double total = MIN(sides[TARGET].total.weight,
			   sides[BASE].total.weight * exp(both_log_ratio(&measured->expected.sum)));

	return fabs(measurement_cost(measured)) >= MIN_COST_SHARE * total &&
	       !is_ruled_out(search, measured);
}

static bool is_borne_out(struct cause_search *search, const struct candidate *candidate,
			 const struct measurement *measured)
{
	const struct candidate *owner = jit_find_witness(&search->model, candidate, measured);
	struct trial trial;

	return !owner ||
	       (run_trial(search, owner, &trial) && trial.test.chance < BORNE_OUT_CHANCE &&
		measurement_cost(&trial.measured) / measurement_cost(measured) >= BORNE_OUT_PART);
}

static bool is_significant(struct cause_search *search, const struct candidate *candidate,
			   struct trial *trial)
{
	return run_trial(search, candidate, trial) && trial->test.chance < trial->threshold &&
	       fabs(trial->test.effect) >= MIN_EFFECT &&
	       is_worth_telling(search, &trial->measured) &&
	       is_borne_out(search, candidate, &trial->measured);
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
	       student_tail(sqrt(test_deviance(&trial->measured)), INFINITY) <
		       caution_threshold(&search->caution, candidate,
					 measurement_cost(&trial->measured) > 0) &&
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
		    search->aside.count == MAX_ONE_SIDED ||
		    !model_measure(&search->model, candidate, false, &measured) ||
		    !is_borne_out(search, candidate, &measured))
			continue;
		model_choose(&search->model, candidate, true);
		vec_push(&search->aside, candidate - search->model.candidates.items);
	}
}

static bool choose_next(struct cause_search *search)
{
	struct model *model = &search->model;
	AUTO_FREE VEC(struct lead) leads = {};
	struct trial trial;

	for (uint32_t i = 0; i < model->candidates.count; i++) {
		const struct candidate *candidate = &model->candidates.items[i];

		if (!candidate->chosen &&
		    !frame_is_never_a_finding(
			    &search->diff->pair.tree->frames.items[candidate->frame]) &&
		    is_beyond_counting(search, candidate, &trial))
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
		search->dispersion = MAX(median(values.items, values.count), 1);
}

/* Most functions are the same in two builds. So if the typical one differs by more than its error,
 * the runs differ in a way that no window shows: caches, neighbours, the layout of the code. */
static void learn_run_to_run(struct cause_search *search)
{
	AUTO_FREE trial_vec trials = {};
	AUTO_FREE VEC(double) missing = {};

	try_heaviest(search, &trials);
	vec_for_each(trial, &trials)
		if (both_samples(&trial->measured.own.sum) >= NOISE_MIN_SAMPLES)
			vec_push(&missing,
				 pow(measurement_excess(&trial->measured), 2) / MEDIAN_BOUND -
					 trial->test.within[BASE] - trial->test.within[TARGET]);
	if (missing.count >= NOISE_MIN_COUNT)
		search->caution.typical =
			MIN(sqrt(MAX(median(missing.items, missing.count), 0)), RUN_TO_RUN_HIGH);
}

static double smallest_shown(double threshold, double error, double degrees)
{
	return expm1((student_quantile(threshold, degrees) + Z_POWER) * error);
}

/* The base stays as it is, and the target's error shrinks with its length. NAN if it never does. */
static double seconds_until_reach(const struct diff *diff, const struct trial *trial)
{
	const struct test *test = &trial->test;
	double allowed = log1p(DIFF_REACH) /
			 (student_quantile(trial->rise_threshold, test->degrees) + Z_POWER);
	double room = allowed * allowed - (test->error * test->error - test->within[TARGET]);

	if (room <= 0 || !side_accrues(&diff->pair.sides[TARGET]))
		return allowed >= test->error ? 0 : NAN;
	return MAX(test->within[TARGET] / room - 1, 0) *
	       to_seconds(diff->pair.sides[TARGET].duration);
}

static void measure_reach(struct cause_search *search)
{
	struct diff *diff = search->diff;
	AUTO_FREE trial_vec trials = {};
	double half = 0.5;

	try_heaviest(search, &trials);
	vec_for_each(trial, &trials) {
		const struct test *test = &trial->test;
		double shown = smallest_shown(trial->rise_threshold, test->error, test->degrees);

		diff->detectable_by_data = fmin(
			diff->detectable_by_data,
			smallest_shown(trial->rise_threshold,
				       sqrt(test->within[BASE] + test->within[TARGET]), INFINITY));
		diff->seconds_until_reach =
			fmin(diff->seconds_until_reach, seconds_until_reach(diff, trial));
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
	const struct frame *frame = &diff->pair.tree->frames.items[cause->frame];
	double size = fabs(trial->test.effect);
	double far =
		diff->counted && diff->variation.pairs < ENOUGH_PAIRS ? FAR_IN_A_SERVER : FAR_RATIO;

	if (frame_is_never_a_finding(frame) || trial->test.chance >= trial->threshold)
		return true;
	if (cause->status != CAUSE_CHANGED)
		return caution_comes_and_goes(&search->caution, frame, cause->subtree);
	if (!cause->subtree || diff->concurrent)
		return false;
	if (diff_knows_work(diff) && !diff->counted &&
	    (!diff->by_windows || pair_share(&diff->pair, &cause->amount) > 0.5))
		return false;
	return !(size > FAR_DEVIATIONS * trial->test.history && size > log(far) &&
		 peers_part(search, &trial->measured, false) < 0.15);
}

/* Returns whether it is a finding. */
static bool report(struct cause_search *search, struct candidate *candidate)
{
	const struct frame *frame = &search->diff->pair.tree->frames.items[candidate->frame];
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
	cause.cost = measurement_cost(&trial.measured);
	if (cause.status == CAUSE_CHANGED)
		cause_set_change(&cause, trial.test.effect,
				 student_quantile(0.05, trial.test.degrees) * trial.test.error);
	if (frame_is_profilers(frame) ||
	    (frame_is_never_a_finding(frame) && trial.test.chance >= trial.threshold))
		return false;
	if (is_shift(search, &cause, &trial)) {
		vec_push(&search->diff->shifts, cause);
		return false;
	}
	vec_push(&search->diff->findings, cause);
	return true;
}

/* A large part of the time that moved far is worth telling, even where noise could explain it. */
static bool is_glaring(struct cause_search *search, const struct candidate *candidate,
		       struct trial *trial)
{
	const struct side *sides = search->diff->pair.sides;

	return !candidate->chosen && !candidate->subtree &&
	       is_beyond_counting(search, candidate, trial) &&
	       fabs(measurement_excess(&trial->measured)) >= log(GLARING_RATIO) &&
	       fabs(measurement_cost(&trial->measured)) >=
		       GLARING_SHARE * sides[TARGET].total.weight &&
	       peers_part(search, &trial->measured, false) < 0.5 &&
	       is_borne_out(search, candidate, &trial->measured);
}

/* Leaves in the pools what no finding explains: shifts are part of the load. */
static void report_all(struct cause_search *search)
{
	struct model *model = &search->model;
	AUTO_FREE id_vec unexplained = {};
	struct trial trial;

	vec_for_each(id, &search->aside) {
		if (retry(search, &model->candidates.items[*id], &trial, is_beyond_counting))
			vec_push(&search->chosen, *id);
		else
			vec_push(&unexplained, *id);
	}
	vec_for_each(candidate, &model->candidates)
		if (is_glaring(search, candidate, &trial))
			vec_push(&search->chosen, candidate - model->candidates.items);
	vec_for_each(id, &search->chosen)
		if (!report(search, &model->candidates.items[*id]))
			vec_push(&unexplained, *id);
	vec_for_each(id, &unexplained)
		model_choose(model, &model->candidates.items[*id], false);
	model_add_pools(model);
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
	double threshold = caution_threshold_of_total(&search->caution);
	double error = hypot(diff->total.error, per_request_spread(diff).deviation);

	if (share < 0.5 || (!diff_knows_work(diff) && fabs(log1p(diff->total.change)) > 2 * error))
		return;
	diff->detectable =
		fmin(diff->detectable, smallest_shown(threshold, error, INFINITY) / share);
	diff->detectable_by_data =
		fmin(diff->detectable_by_data,
		     smallest_shown(threshold, diff->total.error, INFINITY) / share);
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
		diff->scale = exp(both_log_ratio(rest));
		if (diff_knows_work(diff))
			per_request_conclude(diff, &search->model,
					     caution_threshold_of_total(&search->caution));
	}
	vec_sort(&diff->findings, compare_costs);
	vec_sort(&diff->shifts, compare_costs);
}

int causes_find(struct diff *diff, const struct budget *budget, struct error *err)
{
	struct cause_search search = { .diff = diff, .dispersion = 1 };
	int result;

	model_build(&search.model, &diff->pair);
	search.caution = caution_make(diff, &search.model);
	vec_for_each(candidate, &search.model.candidates)
		caution_choose_yardstick(&search.caution, candidate);
	set_one_sided_aside(&search, true);
	set_one_sided_aside(&search, false);
	model_set_stand_ins_aside(&search.model, &search.aside);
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
	vec_free(&search.aside);
	return result;
}
