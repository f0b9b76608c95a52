#include "fleet/coverage.h"

#include "store/record.h"

/* What is this recent may be on its way, and is no gap yet. */
#define IN_TRANSIT (90 * SECOND)

struct sliced_span {
	int64_t slice;
	struct window span;
};

struct tally {
	VEC(struct sliced_span) spans;
	struct map seen; /* hosts close their buckets together, so most spans repeat */
};

void coverage_note(struct source_coverage *coverage, int64_t step, struct window held)
{
	struct window *range = &coverage->range;

	range->from = range->to ? MIN(range->from, held.from) : held.from;
	range->to = MAX(range->to, MAX(held.to, held.from + 1));
	coverage->step = MAX(coverage->step, step ?: held.to - held.from);
}

static struct cursor take_numbers(struct cursor *notes)
{
	return cursor_slice(notes, cursor_count(notes) * sizeof(uint64_t));
}

static void add_spans(struct tally *tally, uint32_t slice, struct cursor *notes)
{
	struct cursor starts = take_numbers(notes);
	struct cursor ends = take_numbers(notes);

	while (cursor_left(&starts)) {
		struct sliced_span item = { .slice = slice };
		bool added;

		item.span.from = (int64_t)cursor_u64(&starts);
		item.span.to = (int64_t)cursor_u64(&ends);
		map_insert(&tally->seen, hash_bytes(&item, sizeof(item), 0), &added);
		if (added && item.span.from >= 0 && item.span.to > item.span.from)
			vec_push(&tally->spans, item);
	}
}

static void add_losses(struct source_coverage *coverage, struct cursor *notes)
{
	size_t count = cursor_count(notes);
	struct cursor causes = *notes;
	struct cursor counts;

	for (size_t i = 0; i < count; i++)
		cursor_blob(notes);
	counts = take_numbers(notes);
	for (size_t i = 0; i < count; i++) {
		struct cursor cause = cursor_blob(&causes);
		struct loss loss = { .count = cursor_u64(&counts) };

		memcpy(loss.cause, cause.at, MIN(cursor_left(&cause), sizeof(loss.cause) - 1));
		losses_add(&coverage->losses, &loss);
	}
}

static int compare_spans(const void *left, const void *right)
{
	const struct sliced_span *a = left, *b = right;

	return COMPARE(a->slice, b->slice) ?: COMPARE(a->span.from, b->span.from);
}

static void measure_slices(struct tally *tally, struct source_result *result)
{
	int64_t until = 0;

	vec_sort(&tally->spans, compare_spans);
	vec_for_each(item, &tally->spans) {
		if (item > tally->spans.items && item->slice != item[-1].slice)
			until = 0;
		result->slices.items[item->slice] +=
			MAX(item->span.to - MAX(item->span.from, until), 0);
		until = MAX(until, item->span.to);
	}
}

static void find_gaps(const struct fleet_plan *plan, const struct tally *tally, int64_t now,
		      struct source_coverage *coverage)
{
	struct window window = plan->request->window;
	AUTO_FREE span_vec spans = {};
	int64_t end = plan->ran_until;

	vec_for_each(item, &tally->spans)
		vec_push(&spans, item->span);
	spans_normalize(&spans);
	vec_for_each(span, &spans) {
		coverage->covered += span->to - span->from;
		end = MAX(end, span->to);
	}
	vec_push(&spans, { window.from, MAX(plan->ran_until, window.from) });
	vec_push(&spans,
		 { MIN(window.to, end <= now && end > now - IN_TRANSIT ? end : now), INT64_MAX });
	spans_normalize(&spans);
	for (size_t i = 1; i < spans.count; i++)
		if (spans.items[i - 1].to >= window.from)
			vec_push(&coverage->gaps, { spans.items[i - 1].to, spans.items[i].from });
}

void coverage_finish(const struct fleet_plan *plan, int64_t now, struct source_result *result)
{
	struct source_coverage *coverage = &result->coverage;
	bool alone = plan->request->detail == SOURCE_COVERAGE;
	struct tally tally = {};

	vec_for_each(record, &plan->records) {
		struct cursor notes = record->notes;

		coverage->oldest = MIN(coverage->oldest ?: record->first, record->first);
		coverage->newest = MAX(coverage->newest, record->until);
		coverage->thinned |= alone && record->thinned;
		if (alone || !record->imported)
			coverage_note(coverage, record->step,
				      (struct window){ record->first, record->until });
		if (!record->imported) {
			add_spans(&tally, fleet_plan_slice(plan, record->first), &notes);
			add_losses(coverage, &notes);
		}
	}
	if (!coverage->range.to)
		coverage->range = plan->request->window;
	coverage->grain = plan->grain;
	measure_slices(&tally, result);
	find_gaps(plan, &tally, now, coverage);
	vec_free(&tally.spans);
	map_free(&tally.seen);
}
