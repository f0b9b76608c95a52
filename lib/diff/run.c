/* The steps of a comparison, and its verdict. */
#include <math.h>

#include "diff/causes.h"
#include "diff/inlining.h"
#include "diff/words.h"

/* Silence means "unchanged" only with this many samples a side, and if a doubling would show. */
#define MIN_SAMPLES    300
#define MAX_DETECTABLE 1.0
/* What `needed` aims at, so that the next try is not on the edge again. */
#define WANTED_DETECTABLE 0.5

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

static void decide(struct diff *diff)
{
	const struct side *sides = diff->pair.sides;
	double fewest = MIN(sides[BASE].total.samples, sides[TARGET].total.samples);

	if (diff->findings.count) {
		diff->verdict = VERDICT_CHANGED;
	} else if (fewest >= MIN_SAMPLES && diff->detectable <= MAX_DETECTABLE) {
		diff->verdict = VERDICT_UNCHANGED;
	} else if (fewest < MIN_SAMPLES || isfinite(diff->detectable)) {
		double by_reach = pow(log1p(diff->detectable) / log1p(WANTED_DETECTABLE), 2);

		diff->needed =
			ceil(fmax(2 * MIN_SAMPLES / fewest, isfinite(by_reach) ? by_reach : 0));
	}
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

int diff_run(struct diff *diff, const struct budget *budget, struct error *err)
{
	const struct side *sides = diff->pair.sides;

	diff->scale = diff->load_ratio = diff->detectable = diff->detectable_typical = NAN;
	diff->needed = diff->total.change = diff->total.error = NAN;
	diff->by_windows = has_replicates(&sides[BASE]) && has_replicates(&sides[TARGET]);
	diff->concurrent = !sides[BASE].vague && !sides[TARGET].vague &&
			   ran_together(sides[BASE].span, sides[TARGET].span);
	if (pair_join(&diff->pair, budget, err) < 0)
		return error_code(err->code);
	pair_absorb_inlined(&diff->pair);
	if (sides[BASE].total.weight > 0 && sides[TARGET].total.weight > 0 &&
	    compare(diff, budget, err) < 0)
		return error_code(err->code);
	words_explain(diff);
	return 0;
}
