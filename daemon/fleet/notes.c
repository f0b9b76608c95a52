#include "fleet/notes.h"

#include "base/text.h"
#include "fleet/wire.h"
#include "tiers/coverage.h"

/* What is this recent may be on its way, and is no gap yet. */
#define IN_TRANSIT (90 * SECOND)

static bool is_asked_for(const struct kind *wanted, const char *name)
{
	const struct kind *known = kind_known(name);

	return known ? kind_includes(wanted, known) : !wanted || text_equal(wanted->name, name);
}

static void add_folded(struct coverage_builder *builder, struct cursor *notes)
{
	struct cursor kinds = wire_read_texts(notes);
	struct cursor labels = wire_read_texts(notes);
	AUTO(arena) struct arena texts = {};

	while (cursor_left(&labels)) {
		const char *label = wire_read_text(&labels, &texts);

		if (is_asked_for(builder->request->kind, wire_read_text(&kinds, &texts)))
			source_note_folded(&builder->result->coverage, label);
	}
}

static void add_spans(struct coverage_builder *builder, const struct fleet_record *record,
		      struct cursor *notes)
{
	struct cursor starts = wire_read_numbers(notes);
	struct cursor ends = wire_read_numbers(notes);

	while (cursor_left(&starts) && !record->imported) {
		struct window span = { .from = (int64_t)cursor_u64(&starts) };

		span.to = (int64_t)cursor_u64(&ends);
		coverage_add_span(builder, record->times.first, span);
	}
}

static void add_losses(struct source_coverage *coverage, struct cursor *notes)
{
	struct cursor causes = wire_read_texts(notes);
	struct cursor counts = wire_read_numbers(notes);

	while (cursor_left(&causes)) {
		struct cursor cause = cursor_blob(&causes);
		struct loss loss = { .count = cursor_u64(&counts) };

		memcpy(loss.cause, cause.at, MIN(cursor_left(&cause), sizeof(loss.cause) - 1));
		losses_add(&coverage->losses, &loss);
	}
}

static void add_record(struct coverage_builder *builder, const struct fleet_record *record)
{
	struct source_coverage *coverage = &builder->result->coverage;
	int64_t step = tier_step(record->tier);
	struct cursor notes = record->notes;

	coverage->oldest = MIN(coverage->oldest ?: record->times.first, record->times.first);
	coverage->newest = MAX(coverage->newest, record->times.until);
	add_folded(builder, &notes);
	if (record->imported && !record->chosen)
		return;
	coverage->thinned |= builder->request->detail == SOURCE_COVERAGE && record->thinned;
	coverage->grain = MAX(coverage->grain, record->grain);
	coverage_note_read(coverage, step, record->times);
	coverage_note_dropped(builder->request, coverage, step, record->lost_labels);
	add_spans(builder, record, &notes);
	add_losses(coverage, &notes);
}

void notes_fill_coverage(const struct fleet_plan *plan, int64_t now, struct source_result *result)
{
	AUTO(coverage_builder)
	struct coverage_builder builder = { plan->request, result, .ran_until = plan->ran_until };
	int64_t end;

	vec_for_each(record, &plan->records)
		add_record(&builder, record);
	coverage_measure_spans(&builder);
	end = coverage_last_run(&builder);
	coverage_find_gaps(&builder, end <= now && end > now - IN_TRANSIT ? end : now);
}
