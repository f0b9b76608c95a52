/* One side of a comparison: its stacks, cut into replicates by time and by host. */
#pragma once

#include "query/query.h"

enum { BASE, TARGET, SIDES };

/* Two ways to cut the same samples. Noise is measured along each, and the larger counts. */
enum cut { CUT_TIME, CUT_HOST, CUTS };

#define MAX_PARTS 12 /* in one cut */
#define MIN_PARTS 3  /* fewer say nothing of noise */

struct amount {
	double weight, samples;
	double squares; /* the sum of each sample's weight squared: the variance of `weight` */
};

/* Waits differ in length, so their sum is less sure than their number suggests: this is the weight
 * of each of the equal samples that would be as sure. */
static inline double amount_grain(const struct amount *amount)
{
	return MAX(amount->weight / amount->samples, amount->squares / amount->weight);
}

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->weight += more.weight;
	sum->samples += more.samples;
	sum->squares += more.squares;
}

struct side_entry {
	uint32_t node;
	uint8_t part[CUTS];
	struct amount amount;
};

struct side {
	char *name;		/* a selector, or a file's name */
	struct profile *stacks; /* only the tree is used; taken by the comparison */
	VEC(struct side_entry) entries;
	uint32_t parts[CUTS];
	const struct kind *kind; /* NULL for a file */
	struct amount total;
	struct window span;	/* of its data; zeroes for a file */
	bool shows_interpreter; /* its frames were asked for, and are compared as any others */
	bool vague;		/* it ran in only part of its span, and a rollup hides which */
	int64_t duration;	/* for how long it was observed; 0 for a file */
	int64_t active;		/* the part of that in which it has samples */
	double work;		/* requests served; 0 if unknown */
	struct query_extent extent;
};

/* Whether its weight grows with its duration, which a file's or a level's does not. */
static inline bool side_accrues(const struct side *side)
{
	return side->duration && !(side->kind && side->kind->level);
}

/* `side` starts as all zeroes but for `work`, and needs freeing even after a failure. */
MUST_CHECK int side_read(struct source *source, const struct query *query, struct side *side,
			 struct error *err);

/* Takes the profile. `period` is the weight of one sample, or 0 to trust the profile's counts. */
void side_from_profile(struct profile *profile, const char *name, double period, struct side *side);

/* Of its stacks and their weights, for a side that no comparison has taken yet. */
struct side side_copy(const struct side *side);

void side_free(struct side *side);
DEFINE_AUTO_VALUE(side, side_free);
