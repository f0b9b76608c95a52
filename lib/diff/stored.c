#include "diff/stored.h"

#include "base/text.h"
#include "diff/grown_line.h"
#include "diff/history.h"
#include "diff/narrowing.h"
#include "diff/waiting.h"
#include "diff/words.h"
#include "diff/work.h"
#include "query/scan.h"

/* A release that was stopped for a while was not quiet then. While it runs, some thread of it
 * waits. */
static int leave_out_downtime(struct source *source, const struct query *query, struct side *side,
			      struct error *err)
{
	AUTO(narrowed) struct narrowed alive =
		narrowed_from(query, KIND_OFFCPU, LABELS_WITHIN_PROCESS);
	AUTO(scan) struct scan scan = { .query = &alive.query,
					.window = side->span,
					.detail = SOURCE_TOTALS };

	if (!query_fixed_value(query, "release") || query->kind->level)
		return 0;
	alive.query.hide_idle = false;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	if (scan.result.cells.count)
		side->duration =
			MIN(side->duration, MAX(scan.result.cells.items[0].active, side->active));
	return 0;
}

static int count_requests(struct diff *diff, struct source *source,
			  const struct query queries[SIDES], struct error *err)
{
	struct side *sides = diff->pair.sides;

	for (int i = 0; i < SIDES; i++)
		if (work_count(source, &queries[i], &sides[i], &sides[i].work, err) < 0)
			return error_code(err->code);
	diff->counted = diff_knows_work(diff);
	if (!diff->counted)
		sides[BASE].work = sides[TARGET].work = 0;
	return 0;
}

static void relate_sides(struct diff *diff, const struct query queries[SIDES])
{
	const struct side *base = &diff->pair.sides[BASE], *target = &diff->pair.sides[TARGET];
	const char *before = query_fixed_value(&queries[BASE], "release");
	const char *after = query_fixed_value(&queries[TARGET], "release");

	diff->of_releases = before && after && !text_equal(before, after);
	diff->overlapping = text_equal(base->name, target->name) && !queries[BASE].except.to &&
			    MAX(queries[BASE].window.from, queries[TARGET].window.from) <
				    MIN(queries[BASE].window.to, queries[TARGET].window.to);
}

static int compare_stacks(struct diff *diff, struct source *source,
			  const struct query queries[SIDES], struct error *err)
{
	struct side *sides = diff->pair.sides;

	relate_sides(diff, queries);
	if (sides[BASE].total.weight <= 0 || sides[TARGET].total.weight <= 0)
		return diff_run(diff, queries[BASE].budget, err);
	for (int i = 0; i < SIDES; i++)
		if (leave_out_downtime(source, &queries[i], &sides[i], err) < 0)
			return error_code(err->code);
	if (!diff_knows_work(diff) && count_requests(diff, source, queries, err) < 0)
		return error_code(err->code);
	if (diff_knows_work(diff) && queries[BASE].kind == KIND_CPU &&
	    !frame_filter_is_set(&queries[BASE].filter) &&
	    waiting_compare(diff, source, queries, err) < 0)
		return error_code(err->code);
	/* Several hosts are several runs, and the comparison sees how they differ by itself. */
	if (sides[BASE].parts[CUT_HOST] < MIN_PARTS &&
	    history_learn(source, &queries[BASE], sides[TARGET].span.from, &diff->variation, err) <
		    0)
		return error_code(err->code);
	if (diff_compare(diff, queries[BASE].budget, err) < 0 ||
	    findings_find_lines(diff, source, queries, err) < 0)
		return error_code(err->code);
	words_explain(diff);
	return 0;
}

int diff_run_stored(struct diff *diff, struct source *source, const struct query queries[SIDES],
		    struct error *err)
{
	const struct side *sides = diff->pair.sides;
	const struct window spans[SIDES] = { sides[BASE].span, sides[TARGET].span };
	char *summary;

	if (compare_stacks(diff, source, queries, err) < 0 ||
	    memory_compare(source, queries, spans, &diff->memory, err) < 0)
		return error_code(err->code);
	if (!diff->memory.summary)
		return 0;
	summary = xasprintf("%s %s", diff->summary, diff->memory.summary);
	free(diff->summary);
	diff->summary = summary;
	return 0;
}
