/* How much each function's cost differs between two runs of the same code.
 *
 * One process shows nothing of that: its hash seeds, its heap's layout, its compiled code and its
 * neighbours stay as they are while it lives. A service's earlier runs do show it. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "profile/frame.h"

/* What two earlier runs had in common, from the best evidence to the weakest. */
enum kinship {
	KIN_RESTART, /* the same release, started again */
	KIN_RELEASE, /* two releases, so a few functions really changed */
	KIN_PROCESS, /* other hours or other workers of one start: only a lower bound */
};

/* A function in two runs. Changes are logarithms of ratios. */
struct observation {
	double effect;	 /* its change against its peers */
	double drift;	 /* the other code's change for each request */
	double counting; /* the variance that counting gives `effect` */
	double scatter;	 /* the further variance that the runs' windows showed */
	enum kinship kinship;
	bool one_sided; /* only one of the two had the function */
};

typedef VEC(struct observation) observation_vec;

/* All zeroes knows nothing. */
struct variation {
	struct map by_key; /* to an observation_vec */
	uint32_t pairs;	   /* of runs that started apart */
};

/* The key of all the cost for each request. */
#define VARIATION_OF_TOTAL 1

/* `by_all` is as in `struct candidate`. */
uint64_t variation_key(const struct frame *function, bool subtree, bool by_all);
void variation_add(struct variation *variation, uint64_t key, struct observation observation);

/* A standard deviation of a logarithm, and the degrees of freedom that it is known with. */
struct spread {
	double deviation, degrees;
};

/* What to expect of a function that has not changed. When a neighbour makes a service dearer, some
 * of its functions follow wholly and some not at all. So its effect is `slope` times the drift,
 * give or take counting error and `spread`. */
struct habit {
	double slope, slope_error;
	struct spread spread;
	double scatter; /* how much of an observation's is usual, and so is within `spread` */
};

/* Starts from what is `assumed`, and moves away from that as far as the observations allow. */
struct habit variation_habit(const struct variation *variation, uint64_t key,
			     struct spread assumed);

/* Whether one run of a release had this function and another did not. */
bool variation_comes_and_goes(const struct variation *variation, uint64_t key);

void variation_free(struct variation *variation);
