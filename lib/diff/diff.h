/* Whether two profiles differ by more than noise, and in which functions. docs/releases.md gives
 * the method. Fill in the two sides, call diff_run(), and read the rest. */
#pragma once

#include "diff/pair.h"

/* The chance that one comparison of equal code names any function. */
#define DIFF_FALSE_ALARMS 0.02

/* What a finding is called when all the code changed and no function stands above it all. */
#define FUNCTION_ALL "[all]"

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_UNCHANGED, VERDICT_CHANGED };
enum cause_status { CAUSE_CHANGED, CAUSE_NEW, CAUSE_VANISHED };

/* One reason that the sides differ. */
struct cause {
	uint32_t frame; /* PROFILE_NONE for FUNCTION_ALL */
	uint32_t node;	/* where it changed most */
	bool subtree;	/* all that it calls changed with it */
	bool overall;	/* it is what remains against the work done, once the others are out */
	enum cause_status status;
	/* Relative, for the same load, with a 95% interval; NAN unless CAUSE_CHANGED. */
	double change, low, high;
	struct both amount;
	double cost; /* the target's weight above what the base's code would have taken */
};

typedef VEC(struct cause) cause_vec;

/* A relative change and the standard error of its logarithm. */
struct estimate {
	double change, error;
};

struct diff {
	struct pair pair;
	double false_alarms; /* 0 for DIFF_FALSE_ALARMS */

	enum verdict verdict;
	cause_vec findings, shifts; /* costliest first */
	/* Each of these is NAN where it cannot be told. */
	double scale;	   /* the target's weight for each unit of the base's, in unchanged code */
	double load_ratio; /* the same for each second; the ratio of the work, where it is known */
	double detectable; /* the smallest change that would likely show, in any function */
	double detectable_typical; /* and in the function in the middle, by weight */
	double needed;		   /* if inconclusive: how many times more data would do */
	struct estimate total;	   /* of all cost for each unit of work, or else each second */

	bool by_windows; /* noise was measured between replicates, not only by counting */
	bool concurrent; /* the sides ran at the same time */
	char *summary;
	VEC(char *) warnings;
};

MUST_CHECK int diff_run(struct diff *diff, const struct budget *budget, struct error *err);
void diff_free(struct diff *diff);
DEFINE_AUTO_VALUE(diff, diff_free);

static inline bool diff_knows_work(const struct diff *diff)
{
	return diff->pair.sides[BASE].work > 0 && diff->pair.sides[TARGET].work > 0;
}

/* The target's duration over the base's; 1 where weights do not grow with time. */
double diff_duration_ratio(const struct diff *diff);

/* What the ratio of target to base would be if nothing had changed: that of their work, else that
 * of their durations, else 1. */
double diff_fair_ratio(const struct diff *diff);

/* The cores that a weight is on a side; NAN for a file, or for a kind that has no rate. */
double diff_cores(const struct diff *diff, int side, double weight);

const char *cause_name(const struct diff *diff, const struct cause *cause);
const char *verdict_name(enum verdict verdict);

enum gate_result { GATE_PASS, GATE_REGRESSION, GATE_UNDECIDED };

struct regression_gate {
	double limit;
	enum gate_result result;
	char reason[640];
};

/* Whether any function got slower by more than `limit`, which is relative. */
struct regression_gate diff_gate(const struct diff *diff, double limit);
const char *gate_result_name(enum gate_result result);
