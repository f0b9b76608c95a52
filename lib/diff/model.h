/* What the tests work on: the heaviest part of a pair's tree, with the weight of each replicate,
 * and the candidates that could explain a difference. A candidate is measured against its peers:
 * the rest of what runs under the nearest caller that has enough. */
#pragma once

#include "diff/pair.h"

struct part_tally {
	struct both sum;
	float parts[SIDES][CUTS][MAX_PARTS]; /* each replicate's weight */
};

/* The stacks that end in one function, at or beneath one place. */
struct cell {
	uint32_t place;
	bool explained, in_kernel;
	struct part_tally tally;
};

/* A node of the pair's tree that is heavy enough to keep. Parents come first. */
struct place {
	uint32_t node, parent, depth;
	/* Its subtree changed as a whole: it has no peers above it, and is no peer to them. */
	bool detached;
	struct part_tally
		pool; /* of the cells beneath it that are neither explained nor detached */
	struct part_tally kernel; /* the part of that pool which is the kernel's own code */
};

/* A function's own code, or all that runs beneath it. */
struct candidate {
	uint32_t frame;
	bool subtree;
	bool chosen;
	bool by_all;  /* its peers are all other code, and not just what is near it */
	double slope; /* as in `struct habit` */
	id_vec sites; /* cells; for a subtree, places */
};

struct model {
	const struct pair *pair;
	VEC(struct place) places;
	VEC(struct cell) cells;
	VEC(struct candidate) candidates; /* those of own code first, heaviest first */
	struct part_tally whole;
	/* The kernel is left out of the peers of the candidate that was measured last. */
	bool user_peers;
	bool stale; /* the pools need adding up again */

	/* Scratch space by place, for model_measure(). */
	struct visit *visits;
	id_vec visited;
};

void model_build(struct model *model, const struct pair *pair);
void model_free(struct model *model);
DEFINE_AUTO_VALUE(model, model_free);

/* Takes a candidate out of every other's peers, or puts it back. */
void model_choose(struct model *model, struct candidate *candidate, bool chosen);

/* Takes out what stands for a profiler's or a runtime's doings, which is no steady peer. Appends
 * those candidates to `aside`, unless that is NULL. */
void model_set_stand_ins_aside(struct model *model, id_vec *aside);

/* Brings the pools up to date, which model_measure() does by itself. */
void model_add_pools(struct model *model);

struct measurement {
	/* `expected` is the peers' weight, scaled so that over both sides it equals `own`. */
	struct part_tally own, expected;
	struct both others;	     /* all that could be its peers, under any caller */
	double peer_variance[SIDES]; /* of the logarithm of `expected`, from counting alone */
	uint32_t place;		     /* the site that changed most */
	/* The log ratio of target to base in what lies outside the main site's peers; NAN if little
	 * does. It tells which moved, the candidate or its peers. */
	double outside;
	/* How much dearer the other code became for each request, as a logarithm; 0 with no
	 * requests. `expected` allows for it by the candidate's slope. */
	double drift;
};

/* The logarithm of how much more it grew than its peers would have it. */
static inline double measurement_excess(const struct measurement *measured)
{
	return both_log_ratio(&measured->own.sum) - both_log_ratio(&measured->expected.sum);
}

/* The target's weight beyond what the base and the peers would give it. */
static inline double measurement_cost(const struct measurement *measured)
{
	const struct amount *own = measured->own.sum.of;

	return own[TARGET].weight - own[BASE].weight * exp(both_log_ratio(&measured->expected.sum));
}

/* False if the candidate has no weight left, or no peers on some side. The replicates' weights are
 * filled in only `with_parts`, which costs more. */
bool model_measure(struct model *model, const struct candidate *candidate, bool with_parts,
		   struct measurement *ret);
