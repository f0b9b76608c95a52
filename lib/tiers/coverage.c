#include "tiers/coverage.h"

#include "base/text.h"

/* Buckets that follow each other this closely leave no gap. */
#define SPAN_SLACK (20 * MILLISECOND)

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct window *)a)->from, ((const struct window *)b)->from);
}

void spans_normalize(span_vec *spans)
{
	spans_join(spans, SPAN_SLACK);
}

void spans_join(span_vec *spans, int64_t slack)
{
	size_t kept = 0;

	vec_sort(spans, compare_spans);
	vec_for_each(span, spans) {
		if (kept && (__int128)span->from - spans->items[kept - 1].to <= slack)
			spans->items[kept - 1].to = MAX(spans->items[kept - 1].to, span->to);
		else
			spans->items[kept++] = *span;
	}
	spans->count = kept;
}

bool kind_is_timed(const struct kind *kind)
{
	return kind_includes(KIND_WALL, kind) || kind == KIND_HOLDER;
}

void coverage_note_read(struct source_coverage *coverage, int64_t step, struct record_times times)
{
	struct window *range = &coverage->range;

	range->from = range->to ? MIN(range->from, times.first) : times.first;
	range->to = MAX(range->to, MAX(times.until, times.last + 1));
	coverage->coarse |= !times.fine;
	coverage->step = MAX(coverage->step, step ?: times.until - times.first);
}

void coverage_note_labels(struct source_coverage *coverage, const struct labels *labels)
{
	vec_for_each(pair, &labels->pairs)
		if (text_equal(pair->value, LABEL_FOLDED))
			source_note_folded(coverage, pair->name);
}

void coverage_note_dropped(const struct source_request *request, struct source_coverage *coverage,
			   int64_t step, uint64_t lost_labels)
{
	if (step < HOUR || !(lost_labels & label_bit("pid")))
		return;
	for (const char *const *name = request->label_names; name && *name; name++)
		if (text_equal(*name, "pid"))
			source_note_folded(coverage, *name);
}

void coverage_add_span(struct coverage_builder *builder, int64_t first, struct window span)
{
	struct span_in_slice item = { tier_slice(builder->request, first), span };
	bool added;

	map_insert(&builder->seen, hash_bytes(&item, sizeof(item), 0), &added);
	if (added && span.from >= 0 && span.to > span.from)
		vec_push(&builder->spans, item);
}

static int compare_sliced(const void *left, const void *right)
{
	const struct span_in_slice *a = left, *b = right;

	return COMPARE(a->slice, b->slice) ?: COMPARE(a->span.from, b->span.from);
}

static span_vec joined_spans(const struct coverage_builder *builder)
{
	span_vec spans = {};

	vec_for_each(item, &builder->spans)
		vec_push(&spans, item->span);
	spans_normalize(&spans);
	return spans;
}

void coverage_measure_spans(struct coverage_builder *builder)
{
	struct source_result *result = builder->result;
	AUTO_FREE span_vec spans = joined_spans(builder);
	int64_t until = 0;

	vec_for_each(span, &spans)
		result->coverage.covered += span->to - span->from;
	vec_sort(&builder->spans, compare_sliced);
	vec_for_each(item, &builder->spans) {
		if (item > builder->spans.items && item->slice != item[-1].slice)
			until = 0;
		result->slices.items[item->slice] +=
			MAX(item->span.to - MAX(item->span.from, until), 0);
		until = MAX(until, item->span.to);
	}
}

int64_t coverage_last_run(const struct coverage_builder *builder)
{
	int64_t end = builder->ran_until;

	vec_for_each(item, &builder->spans)
		end = MAX(end, item->span.to);
	return end;
}

void coverage_find_gaps(struct coverage_builder *builder, int64_t known)
{
	struct source_coverage *coverage = &builder->result->coverage;
	struct window window = builder->request->window;
	int64_t explained = MAX(builder->ran_until, coverage->evicted_until);
	AUTO_FREE span_vec spans = joined_spans(builder);

	if (!coverage->range.to)
		coverage->range = window;
	vec_push(&spans, { window.from, MAX(explained, window.from) });
	vec_push(&spans, { MIN(window.to, known), INT64_MAX });
	spans_normalize(&spans);
	for (size_t i = 1; i < spans.count; i++)
		if (spans.items[i - 1].to >= window.from)
			vec_push(&coverage->gaps, { spans.items[i - 1].to, spans.items[i].from });
}

void coverage_builder_free(struct coverage_builder *builder)
{
	vec_free(&builder->spans);
	map_free(&builder->seen);
}
