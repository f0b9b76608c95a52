/* Both sides of a comparison in one tree, in which the same code has the same frames. */
#pragma once

#include <math.h>

#include "diff/side.h"

struct both {
	struct amount of[SIDES];
};

static inline void both_add(struct both *sum, const struct both *more)
{
	amount_add(&sum->of[BASE], more->of[BASE]);
	amount_add(&sum->of[TARGET], more->of[TARGET]);
}

static inline double both_samples(const struct both *both)
{
	return both->of[BASE].samples + both->of[TARGET].samples;
}

static inline double both_log_ratio(const struct both *both)
{
	return log(both->of[TARGET].weight / both->of[BASE].weight);
}

/* Whether only this side has any. */
static inline bool both_only(const struct both *both, int side)
{
	return both->of[side].weight > 0 && both->of[!side].weight <= 0;
}

struct pair {
	struct side sides[SIDES];  /* their entries' nodes are the tree's, after pair_join() */
	struct profile *tree;	   /* it holds no weights */
	struct both *self, *total; /* by node */
	struct both *function_self, *function_total; /* by frame; recursion counts once */

	id_vec absorbed; /* the functions that were counted as part of their callers */
	id_vec pooled;	 /* the frames that stand for unnamed functions that moved */
};

/* Puts the two sides' stacks in one tree, and matches frames across builds. */
MUST_CHECK int pair_join(struct pair *pair, const struct budget *budget, struct error *err);

/* Gives each node a new frame; PROFILE_NONE takes it out, and its caller gets what it had. */
void pair_rebuild(struct pair *pair, const uint32_t *frames);

/* A part of both totals, in which the two sides weigh the same. */
double pair_share(const struct pair *pair, const struct both *both);

/* Whether one side has none of this, where sampling would hardly have missed it. */
bool pair_surely_one_sided(const struct pair *pair, const struct both *both);

void pair_free(struct pair *pair);
DEFINE_AUTO_VALUE(pair, pair_free);
