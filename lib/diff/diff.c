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

double diff_cores(const struct diff *diff, int side, double weight)
{
	const struct side *own = &diff->pair.sides[side];

	return own->duration && own->kind && own->kind->rate ? weight / (double)own->duration : NAN;
}

void diff_free(struct diff *diff)
{
	pair_free(&diff->pair);
	vec_free(&diff->findings);
	vec_free(&diff->shifts);
	free(MOVE(diff->summary));
	vec_for_each(warning, &diff->warnings)
		free(*warning);
	vec_free(&diff->warnings);
}

const char *cause_name(const struct diff *diff, const struct cause *cause)
{
	return cause->frame == PROFILE_NONE ? FUNCTION_ALL :
					      diff->pair.tree->frames.items[cause->frame].name;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "inconclusive", "unchanged", "changed" };

	return names[verdict];
}
