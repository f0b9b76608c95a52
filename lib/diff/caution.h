/* How much evidence each candidate needs before it is a finding. */
#pragma once

#include "diff/diff.h"
#include "diff/model.h"

struct caution {
	const struct diff *diff;
	size_t candidates;
	double claims[2]; /* their sums, for own code and for subtrees */
	/* How much the typical function differs between these two sides, beyond its error. */
	double typical;
};

struct caution caution_make(const struct diff *diff, const struct model *model);

/* How the candidate is taken to differ between two runs of the same code. */
struct habit caution_habit(const struct caution *caution, const struct candidate *candidate);

/* Sets its `by_all` and its `slope`. */
void caution_choose_yardstick(const struct caution *caution, struct candidate *candidate);

/* The chance below which its test passes. Over all tests, these add up to the diff's chance of a
 * false alarm. */
double caution_threshold(const struct caution *caution, const struct candidate *candidate,
			 bool grew);
double caution_threshold_of_total(const struct caution *caution);

/* Whether earlier runs of one release had the function only now and then. */
bool caution_comes_and_goes(const struct caution *caution, const struct frame *function,
			    bool subtree);
