/* The CI gate. It fails on evidence, passes on evidence, and otherwise says that it cannot tell. */
#include <math.h>
#include <stdio.h>

#include "diff/per_request.h"
#include "diff/words.h"

#define Z_ONE_SIDED 1.645 /* 95% */
/* No amount of data tells less than this from how runs differ. */
#define FINEST_LIMIT 0.02

static bool find_regression(const struct diff *diff, double limit, struct buf *reason)
{
	double base = diff->pair.sides[TARGET].total.weight, added = 0;
	const struct cause *first_new = NULL;

	vec_for_each(finding, &diff->findings) {
		if (finding->status == CAUSE_CHANGED && finding->change > limit) {
			words_add_cause(diff, finding, reason);
			return true;
		}
		if (finding->measure != MEASURE_WEIGHT && finding->status == CAUSE_NEW) {
			words_add_cause(diff, finding, reason);
			return true;
		}
		if (finding->measure != MEASURE_WEIGHT)
			continue;
		base -= finding->cost;
		added += finding->status == CAUSE_CHANGED ? 0 : finding->cost;
		if (finding->status == CAUSE_NEW && !first_new)
			first_new = finding;
	}
	/* New code has no cost of its own to grow from, so it is held against the whole, less the
	 * code that it replaced. */
	if (!first_new || added <= limit * base)
		return false;
	words_add_cause(diff, first_new, reason);
	buf_printf(reason, ": new code adds %s", words_percent(added / base).text);
	return true;
}

static bool find_costlier_work(const struct diff *diff, double limit, struct buf *reason)
{
	double error = hypot(diff->total.error, per_request_spread(diff).deviation);

	if (!diff_knows_work(diff) ||
	    !(log1p(diff->total.change) - Z_ONE_SIDED * error > log1p(limit)))
		return false;
	buf_printf(reason, "The same work costs %s more", words_percent(diff->total.change).text);
	return true;
}

static bool find_growth_in_doubt(const struct diff *diff, double limit, struct buf *reason)
{
	if (diff_knows_work(diff)) {
		if (diff->total.change > limit)
			buf_printf(reason,
				   "The same work costs %s more, which this much data cannot tell "
				   "from noise.",
				   words_percent(diff->total.change).text);
		return reason->size;
	}
	if (diff->load_ratio > 1 + limit) {
		buf_printf(reason,
			   "The cost that no finding explains grew by %s. That may be traffic or a "
			   "slowdown; request counts (base_work and target_work) would tell.",
			   words_percent(diff->load_ratio - 1).text);
		return true;
	}
	vec_for_each(shift, &diff->shifts) {
		if (shift->low > limit) {
			words_add_cause(diff, shift, reason);
			buf_add_text(
				reason,
				". That may be a new mix of requests or a slowdown; equal work, or "
				"running both sides at once, would tell.");
			return true;
		}
	}
	return false;
}

static bool find_doubt(const struct diff *diff, double limit, struct buf *reason)
{
	/* Counting error may be as large as the limit, unless the total clearly fell. */
	double room = log1p(limit) - fmin(log1p(diff->total.change), 0);
	double times = pow(Z_ONE_SIDED * diff->total.error / fmax(room, FINEST_LIMIT), 2);

	if (diff->verdict == VERDICT_INCONCLUSIVE) {
		buf_add_text(reason, diff->summary);
		return true;
	}
	if (find_growth_in_doubt(diff, limit, reason))
		return true;
	if (times > 1)
		buf_printf(reason,
			   "Too little data to rule out a slowdown of %s. About %.0f times as much "
			   "is needed.",
			   words_percent(limit).text, ceil(times));
	return times > 1;
}

struct regression_gate diff_gate(const struct diff *diff, double limit)
{
	AUTO(buf) struct buf reason = {};
	struct regression_gate gate = { .limit = limit };

	if (find_regression(diff, limit, &reason) || find_costlier_work(diff, limit, &reason)) {
		gate.result = GATE_REGRESSION;
		buf_printf(&reason, ", over the limit of %s.", words_percent(limit).text);
	} else if (find_doubt(diff, limit, &reason)) {
		gate.result = GATE_UNDECIDED;
	} else {
		buf_printf(&reason, "Nothing was found to cost over %s more.",
			   words_percent(limit).text);
	}
	snprintf(gate.reason, sizeof(gate.reason), "%s", buf_text(&reason));
	return gate;
}

const char *gate_result_name(enum gate_result result)
{
	static const char *const names[] = { "pass", "regression", "undecided" };

	return names[result];
}
