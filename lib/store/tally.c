#include "store/tally.h"

/* The open bucket is no gap. It is taken to be as long as the last one, or this. */
#define USUAL_BUCKET (10 * SECOND)

void tally_add(struct tally *tally, const struct record *record)
{
	struct source_coverage *coverage = &tally->result->coverage;
	struct window *range = &coverage->range;
	int64_t step = record->tier == TIER_BUCKET ? record->covered : tier_step(record->tier);

	range->from = range->to ? MIN(range->from, record->first) : record->first;
	range->to = MAX(range->to, MAX(record->until, record->last + 1));
	coverage->step = MAX(coverage->step, step);
	if (tally->plan->request->detail == SOURCE_COVERAGE)
		coverage->thinned |= record->thinned;
	vec_for_each(loss, &record->losses)
		losses_add(&coverage->losses, loss);
	if (record->imported)
		return;
	coverage->covered += record->covered;
	tally->result->slices.items[plan_slice(tally->plan, record->first)] += record->covered;
	vec_for_each(span, &record->spans)
		vec_push(&tally->spans, *span);
}

/* Up to when the daemon should have stored something by now. */
static int64_t end_of_known_time(struct db *db, int64_t now)
{
	int64_t end = db_number(db, "SELECT bucket_end FROM state");
	int64_t length = end - db_number(db, "SELECT bucket_start FROM state");

	return end <= now && now - end < MAX(length, USUAL_BUCKET) + 2 * SECOND ? end : now;
}

static void find_gaps(struct tally *tally, int64_t now)
{
	struct window window = tally->plan->request->window;
	int64_t known = end_of_known_time(tally->plan->db, now);
	span_vec *spans = &tally->spans;

	vec_push(spans, { window.from, tally->plan->ran_until });
	vec_push(spans, { MIN(window.to, known), INT64_MAX });
	spans_normalize(spans);
	for (size_t i = 1; i < spans->count; i++) {
		struct window gap = { spans->items[i - 1].to, spans->items[i].from };

		if (gap.from >= window.from)
			vec_push(&tally->result->coverage.gaps, gap);
	}
}

void tally_finish(struct tally *tally, int64_t now)
{
	struct source_coverage *coverage = &tally->result->coverage;
	struct window extent = records_extent(tally->plan->db);

	if (!coverage->range.to)
		coverage->range = tally->plan->request->window;
	coverage->grain = plan_grain(tally->plan);
	coverage->oldest = extent.from;
	coverage->newest = extent.to;
	find_gaps(tally, now);
}
