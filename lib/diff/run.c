/* The steps of a comparison, and its verdict. */
#include <math.h>

#include "diff/causes.h"
#include "diff/grown_line.h"
#include "diff/inlining.h"
#include "diff/words.h"

/* Silence means "unchanged" only with this many samples a side, and data enough to show this. */
#define MIN_SAMPLES    300
#define MAX_DETECTABLE 0.3
/* What `needed` aims at, so that the next try is not on the edge again. */
#define WANTED_DETECTABLE 0.22

/* A rise of all the cost that is too large to pass over, though it is no finding. */
#define NOTABLE_RISE 0.1
/* Sides are different programs if this much of each is code that the other lacks. */
#define OTHER_PROGRAM 0.8

#define CONCURRENT_OVERLAP 0.75

static bool ran_together(struct window a, struct window b)
{
	int64_t overlap = MIN(a.to, b.to) - MAX(a.from, b.from);

	return overlap > 0 &&
	       (double)overlap >= CONCURRENT_OVERLAP * (double)MAX(a.to - a.from, b.to - b.from);
}

static bool has_replicates(const struct side *side)
{
	return MAX(side->parts[CUT_TIME], side->parts[CUT_HOST]) >= MIN_PARTS;
}

static bool is_other_program(const struct diff *diff)
{
	const struct side *sides = diff->pair.sides;
	double alone[SIDES] = {};

	vec_for_each(finding, &diff->findings)
		for (int side = 0; finding->status != CAUSE_CHANGED && side < SIDES; side++)
			alone[side] += finding->amount.of[side].weight / sides[side].total.weight;
	return MIN(alone[BASE], alone[TARGET]) >= OTHER_PROGRAM;
}

/* Two windows of one release may well differ in traffic. Between two releases that is a guess. */
static bool became_dearer(const struct diff *diff)
{
	return (diff_knows_work(diff) || diff->of_releases) &&
	       log1p(diff->total.change) > MAX(log1p(NOTABLE_RISE), 2 * diff->total.error);
}

static enum doubt find_doubt(struct diff *diff)
{
	const struct side *sides = diff->pair.sides;
	double fewest = MIN(sides[BASE].total.samples, sides[TARGET].total.samples);
	double by_reach = pow(log1p(diff->detectable_by_data) / log1p(WANTED_DETECTABLE), 2);

	if (diff->overlapping)
		return DOUBT_OVERLAP;
	if (fewest >= MIN_SAMPLES && became_dearer(diff))
		return DOUBT_DEARER;
	if (fewest >= MIN_SAMPLES && diff->detectable_by_data <= MAX_DETECTABLE)
		return DOUBT_NONE;
	if (fewest >= MIN_SAMPLES && !isfinite(by_reach))
		return DOUBT_NO_PEERS;
	diff->needed = ceil(fmax(2 * MIN_SAMPLES / fewest, isfinite(by_reach) ? by_reach : 0));
	return DOUBT_LITTLE_DATA;
}

/* More calls or waiting come first: they are likely the cause of any more CPU time. */
static void add_waiting(struct diff *diff)
{
	cause_vec all = {};

	vec_for_each(cause, &diff->waiting)
		if (cause->cost > 0)
			vec_push(&all, *cause);
	vec_for_each(cause, &diff->findings)
		vec_push(&all, *cause);
	vec_for_each(cause, &diff->waiting)
		if (cause->cost <= 0)
			vec_push(&all, *cause);
	vec_free(&diff->findings);
	diff->findings = all;
}

static void decide(struct diff *diff)
{
	if (diff->unasked && is_other_program(diff)) {
		diff->findings.count = 0;
		diff->doubt = DOUBT_OTHER_PROGRAM;
		return;
	}
	findings_find_owners(diff);
	add_waiting(diff);
	diff->doubt = diff->findings.count ? DOUBT_NONE : find_doubt(diff);
	if (diff->doubt == DOUBT_NONE)
		diff->verdict = diff->findings.count ? VERDICT_CHANGED : VERDICT_UNCHANGED;
}

static int compare(struct diff *diff, const struct budget *budget, struct error *err)
{
	const struct amount *base = &diff->pair.sides[BASE].total;
	const struct amount *target = &diff->pair.sides[TARGET].total;

	diff->scale = target->weight / base->weight;
	diff->total = (struct estimate){ diff->scale / diff_fair_ratio(diff) - 1,
					 sqrt(1 / base->samples + 1 / target->samples) };
	if (causes_find(diff, budget, err) < 0)
		return error_code(err->code);
	diff->load_ratio = (diff_knows_work(diff) ? diff_fair_ratio(diff) : diff->scale) /
			   diff_duration_ratio(diff);
	decide(diff);
	return 0;
}

int diff_compare(struct diff *diff, const struct budget *budget, struct error *err)
{
	const struct side *sides = diff->pair.sides;

	diff->scale = diff->load_ratio = diff->detectable = diff->detectable_typical = NAN;
	diff->needed = diff->total.change = diff->total.error = NAN;
	diff->detectable_by_data = diff->seconds_until_reach = NAN;
	diff->doubt = DOUBT_EMPTY;
	diff->by_windows = has_replicates(&sides[BASE]) && has_replicates(&sides[TARGET]);
	diff->concurrent = !sides[BASE].vague && !sides[TARGET].vague &&
			   ran_together(sides[BASE].span, sides[TARGET].span);
	if (pair_join(&diff->pair, budget, err) < 0)
		return error_code(err->code);
	pair_absorb_inlined(&diff->pair);
	if (sides[BASE].total.weight > 0 && sides[TARGET].total.weight > 0 &&
	    compare(diff, budget, err) < 0)
		return error_code(err->code);
	return 0;
}

int diff_run(struct diff *diff, const struct budget *budget, struct error *err)
{
	if (diff_compare(diff, budget, err) < 0)
		return error_code(err->code);
	words_explain(diff);
	return 0;
}
