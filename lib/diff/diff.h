/* Whether two profiles differ by more than noise, and in which functions. docs/releases.md gives
 * the method. Fill in the two sides, call diff_run(), and read the rest. */
#pragma once

#include "diff/memory.h"
#include "diff/pair.h"
#include "diff/variation.h"

/* The chance that one comparison of equal code names any function. */
#define DIFF_FALSE_ALARMS 0.01

/* The change that a comparison says how soon it could see. */
#define DIFF_REACH 0.10

/* What a finding is called when all the code changed and no function stands above it all. */
#define FUNCTION_ALL "[all]"

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_UNCHANGED, VERDICT_CHANGED };
/* Why a verdict is inconclusive. */
enum doubt {
	DOUBT_NONE,
	DOUBT_EMPTY,
	DOUBT_LITTLE_DATA,
	DOUBT_NO_PEERS,
	DOUBT_DEARER,
	DOUBT_OVERLAP,
	DOUBT_OTHER_PROGRAM,
};
enum cause_status { CAUSE_CHANGED, CAUSE_NEW, CAUSE_VANISHED };

/* What changed: the weight that is compared, or beside CPU time, one of the two ways to wait. */
enum cause_measure { MEASURE_WEIGHT, MEASURE_CALLS, MEASURE_LOCK_TIME };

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

	/* The service's own function that it is, or that it runs under; NULL if there is none. */
	const struct frame *owner;
	uint32_t line; /* of the owner, in the target's source, where the cost grew; or 0 */

	/* For a way to wait, `frame` and `node` say nothing, and `cost` is in calls or in time. */
	enum cause_measure measure;
	double per_request[SIDES];
	uint32_t waiter; /* among the diff's `waiting_functions`; PROFILE_NONE if none stands out */
	char peer[LABEL_VALUE_MAX + 1];
};

/* `margin` is half of the 95% interval of the logarithm `effect`. */
void cause_set_change(struct cause *cause, double effect, double margin);

typedef VEC(struct cause) cause_vec;

/* A relative change and the standard error of its logarithm. */
struct estimate {
	double change, error;
};

struct diff {
	struct pair pair;
	double false_alarms; /* 0 for DIFF_FALSE_ALARMS */
	/* What a source knows beyond the two sides. All zeroes will do. */
	bool counted;	  /* the sides' work is the requests that the daemon counted */
	bool of_releases; /* each side is one release, and they are not the same */
	bool overlapping; /* some samples are on both sides */
	bool unasked;	  /* nobody chose the sides, so they may be two programs of one name */
	struct variation variation;
	cause_vec waiting;
	struct profile *waiting_functions;
	struct memory_comparison memory;

	enum verdict verdict;
	cause_vec findings, shifts; /* costliest first */
	/* Each of these is NAN where it cannot be told. */
	double scale;	   /* the target's weight for each unit of the base's, in unchanged code */
	double load_ratio; /* the same for each second; the ratio of the work, where it is known */
	double detectable; /* the smallest change that would likely show, in any function */
	double detectable_typical;  /* and in the function in the middle, by weight */
	double detectable_by_data;  /* as `detectable`, if runs of the same code never differed */
	double needed;		    /* if inconclusive: how many times more data would do */
	double seconds_until_reach; /* how much longer the target must run to show DIFF_REACH */
	/* How much dearer all code became for each request, where that is no finding. Else 0. */
	double drift;
	enum doubt doubt;
	struct estimate total; /* of all cost for each unit of work, or else each second */

	bool by_windows; /* noise was measured between replicates, not only by counting */
	bool concurrent; /* the sides ran at the same time */
	char *summary;
	VEC(char *) warnings;
};

/* diff_run() is diff_compare(), and then words_explain(). */
MUST_CHECK int diff_compare(struct diff *diff, const struct budget *budget, struct error *err);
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
