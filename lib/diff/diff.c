#include "diff/diff.h"

#include <math.h>

double diff_duration_ratio(const struct diff *diff)
{
	const struct side *sides = diff->pair.sides;

	if (!side_accrues(&sides[BASE]) || !side_accrues(&sides[TARGET]))
		return 1;
	return (double)sides[TARGET].duration / (double)sides[BASE].duration;
}

double diff_fair_ratio(const struct diff *diff)
{
	const struct side *sides = diff->pair.sides;

	return diff_knows_work(diff) ? sides[TARGET].work / sides[BASE].work :
				       diff_duration_ratio(diff);
}

void cause_set_change(struct cause *cause, double effect, double margin)
{
	cause->change = expm1(effect);
	cause->low = expm1(effect - margin);
	cause->high = expm1(effect + margin);
}

double diff_cores(const struct diff *diff, int side, double weight)
{
	const struct side *own = &diff->pair.sides[side];

	return own->duration && own->kind && own->kind->rate ? weight / (double)own->duration : NAN;
}

void diff_free(struct diff *diff)
{
	memory_comparison_free(&diff->memory);
	pair_free(&diff->pair);
	variation_free(&diff->variation);
	vec_free(&diff->waiting);
	profile_free(MOVE(diff->waiting_functions));
	vec_free(&diff->findings);
	vec_free(&diff->shifts);
	free(MOVE(diff->summary));
	vec_for_each(warning, &diff->warnings)
		free(*warning);
	vec_free(&diff->warnings);
}

const char *cause_name(const struct diff *diff, const struct cause *cause)
{
	if (cause->measure != MEASURE_WEIGHT && cause->waiter != PROFILE_NONE)
		return diff->waiting_functions->frames.items[cause->waiter].name;
	return cause->frame == PROFILE_NONE ? FUNCTION_ALL :
					      diff->pair.tree->frames.items[cause->frame].name;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "inconclusive", "unchanged", "changed" };

	return names[verdict];
}
