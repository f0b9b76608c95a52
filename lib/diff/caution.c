#include "diff/caution.h"

#include <math.h>

#include "diff/attribution.h"
#include "languages/layer.h"

/* The chance of a false alarm is shared out by weight, so that the functions which matter most need
 * the least evidence. A part is shared evenly, so that no function's is nothing. */
#define FOR_OWN_CODE 0.75
#define FOR_SUBTREES 0.1
#define FOR_TOTAL    0.1
#define FOR_EACH     0.05
/* Of each test's part, this much goes to a rise and the rest to a fall. */
#define FOR_RISES 0.9

/* What is assumed of a function before earlier runs say more: the least that it differs by, and how
 * many times the typical function's difference. The service's own code is the steadiest.
 * Allocators, copies and the kernel mostly wait for memory, whose speed is the neighbours' doing.
 */
static const struct assumption {
	enum layer from;
	double least, times_typical;
} assumptions[] = {
	{ LAYER_OWN, 0.02, 1 },
	{ LAYER_STANDARD, 0.04, 2 },
	{ LAYER_MARK, 0.06, 2 },
	{ LAYER_UNKNOWN, 0.08, 3 },
};

/* A runtime compiles and collects by the traffic that it meets, which differs with each start. */
#define LEAST_IN_A_SERVERS_RUNTIME 0.05

/* An assumption counts for as much as this many pairs of earlier runs. */
#define ASSUMED_DEGREES 8

/* A function is held against all other code, and not against the code near it, once so many pairs
 * of earlier runs show that it strays this much less from that. */
#define PAIRS_TO_CHOOSE	 3
#define CLEARLY_STEADIER 0.8
#define USUAL_DRIFT	 0.15

/* A candidate's claim on that chance. It grows quickly with its share of the time, up to a tenth.
 */
static double claim_of(const struct pair *pair, const struct candidate *candidate)
{
	const struct both *amounts =
		candidate->subtree ? pair->function_total : pair->function_self;
	double share = MIN(pair_share(pair, &amounts[candidate->frame]), 0.1);

	return frame_is_never_a_finding(&pair->tree->frames.items[candidate->frame]) ?
		       0 :
		       share * share;
}

struct caution caution_make(const struct diff *diff, const struct model *model)
{
	struct caution caution = { .diff = diff, .candidates = model->candidates.count };

	vec_for_each(candidate, &model->candidates)
		caution.claims[candidate->subtree] += claim_of(&diff->pair, candidate);
	return caution;
}

struct habit caution_habit(const struct caution *caution, const struct candidate *candidate)
{
	const struct frame *frame = &caution->diff->pair.tree->frames.items[candidate->frame];
	const struct assumption *assumed = assumptions;
	double deviation;

	while (frame_layer(frame) < assumed->from)
		assumed++;
	deviation = MAX(assumed->least, assumed->times_typical * caution->typical);
	if (frame->kind == FRAME_JIT && caution->diff->counted)
		deviation = MAX(deviation, LEAST_IN_A_SERVERS_RUNTIME);
	return variation_habit(&caution->diff->variation,
			       variation_key(frame, candidate->subtree, candidate->by_all),
			       (struct spread){ deviation, ASSUMED_DEGREES });
}

/* How far it is expected to stray in a comparison like those that it was learnt from. */
static double stray(const struct habit *habit)
{
	return hypot(habit->spread.deviation, habit->slope_error * USUAL_DRIFT);
}

void caution_choose_yardstick(const struct caution *caution, struct candidate *candidate)
{
	struct habit near = caution_habit(caution, candidate), all;

	candidate->by_all = !candidate->subtree;
	all = caution_habit(caution, candidate);
	candidate->by_all &= caution->diff->variation.pairs >= PAIRS_TO_CHOOSE &&
			     stray(&all) < CLEARLY_STEADIER * stray(&near);
	candidate->slope = (candidate->by_all ? all : near).slope;
}

static double false_alarms(const struct caution *caution)
{
	return caution->diff->false_alarms ?: DIFF_FALSE_ALARMS;
}

double caution_threshold(const struct caution *caution, const struct candidate *candidate,
			 bool grew)
{
	double claim = claim_of(&caution->diff->pair, candidate);
	double part = claim > 0 ? claim / caution->claims[candidate->subtree] : 0;

	return 2 * (grew ? FOR_RISES : 1 - FOR_RISES) * false_alarms(caution) *
	       (FOR_EACH / (double)caution->candidates +
		(candidate->subtree ? FOR_SUBTREES : FOR_OWN_CODE) * part);
}

double caution_threshold_of_total(const struct caution *caution)
{
	return FOR_TOTAL * false_alarms(caution);
}

bool caution_comes_and_goes(const struct caution *caution, const struct frame *function,
			    bool subtree)
{
	return variation_comes_and_goes(&caution->diff->variation,
					variation_key(function, subtree, false));
}
