#include "diff/side.h"

#include "query/scan.h"
#include "query/series.h"

#define SURVEY_SLICES 400
#define SURVEY_ROUNDS 4

/* When a selection has data. */
struct survey {
	struct window span;
	int64_t step;
	id_vec slices; /* those with data, counted from the span's start */
	int64_t duration;
};

static int64_t survey_step(struct window window)
{
	return round_step((window.to - window.from) / SURVEY_SLICES);
}

static void note_slices(const struct scan *scan, struct survey *survey)
{
	const struct source_result *result = &scan->result;
	uint32_t first, last;
	int64_t active = 0, covered = 0;

	survey->slices.count = 0;
	if (!result->cells.count)
		return;
	first = result->cells.items[0].slice;
	last = vec_last(&result->cells).slice;
	vec_for_each(cell, &result->cells) {
		vec_push(&survey->slices, cell->slice - first);
		active += cell->active;
	}
	for (size_t i = first; i <= last && i < result->slices.count; i++)
		covered += result->slices.items[i];
	/* A quiet service has no row in some buckets; an import has rows where no daemon ran. */
	survey->duration = MAX(active, covered);
	survey->span = (struct window){ scan->window.from + first * scan->step,
					MIN(scan->window.from + (last + 1) * scan->step,
					    scan->window.to) };
}

/* Closes in on the data, which may fill only minutes of a window of weeks. */
static int survey_run(struct source *source, const struct query *query, struct survey *survey,
		      struct error *err)
{
	survey->span = query->window;
	for (int round = 0; round < SURVEY_ROUNDS; round++) {
		AUTO(scan) struct scan scan = { .query = query,
						.window = survey->span,
						.detail = SOURCE_TOTALS,
						.step = survey_step(survey->span) };

		if (scan_run(source, &scan, err) < 0)
			return error_code(err->code);
		survey->step = scan.step;
		note_slices(&scan, survey);
		if (survey_step(survey->span) == scan.step)
			break;
	}
	return 0;
}

static size_t count_filled(const struct survey *survey, uint32_t factor)
{
	size_t filled = 0;

	for (size_t i = 0; i < survey->slices.count; i++)
		filled += !i ||
			  survey->slices.items[i] / factor != survey->slices.items[i - 1] / factor;
	return filled;
}

/* The longest step that still gives a full set of windows, or as many as there can be. */
static int64_t window_step(const struct survey *survey)
{
	size_t wanted = MIN(survey->slices.count, MAX_PARTS);
	uint32_t factor = survey->slices.count ? vec_last(&survey->slices) + 1 : 1;

	while (factor > 1 && count_filled(survey, factor) < wanted)
		factor--;
	return survey->step * factor;
}

/* Numbers the values that occur, in order, from 0 to at most MAX_PARTS - 1. */
static uint32_t number_parts(id_vec *occurs)
{
	uint32_t count = 0, seen = 0;

	vec_for_each(flag, occurs)
		count += *flag;
	if (!count)
		return 0;
	vec_for_each(flag, occurs)
		if (*flag)
			*flag = seen++ * MIN(count, MAX_PARTS) / count;
	return MIN(count, MAX_PARTS);
}

static void add_entry(struct side *side, struct side_entry entry)
{
	if (entry.amount.weight <= 0)
		return;
	/* A wait that goes on from an earlier bucket has time but no sample. */
	entry.amount.samples = entry.amount.samples ?: 1;
	amount_add(&side->total, entry.amount);
	vec_push(&side->entries, entry);
}

static void take_cells(const struct scan *scan, struct side *side)
{
	AUTO(stack_copier) struct stack_copier copier = { .from = scan->result.stacks,
							  .hidden = scan->marks.hidden };
	AUTO_FREE id_vec times = {};
	AUTO_FREE id_vec hosts = {};

	copier.into = side->stacks = profile_new(UNIT_NANOSECONDS);
	vec_for_each(cell, &scan->result.cells) {
		vec_resize(&times, MAX(times.count, cell->slice + 1));
		vec_resize(&hosts, MAX(hosts.count, cell->group + 1));
		times.items[cell->slice] = hosts.items[cell->group] = 1;
	}
	side->parts[CUT_TIME] = number_parts(&times);
	side->parts[CUT_HOST] = number_parts(&hosts);
	vec_for_each(cell, &scan->result.cells) {
		vec_for_each(entry, &cell->entries) {
			if (!scan->marks.kept[entry->node])
				continue;
			add_entry(side,
				  (struct side_entry){
					  stack_copier_copy(&copier, PROFILE_ROOT, entry->node),
					  { times.items[cell->slice], hosts.items[cell->group] },
					  { entry->weight, (double)entry->samples } });
			side->extent.total.samples += entry->samples;
		}
	}
	side->extent.total.weight = side->total.weight;
}

int side_read(struct source *source, const struct query *query, struct side *side,
	      struct error *err)
{
	AUTO(scan) struct scan scan = {
		.query = query, .detail = SOURCE_ITEMIZED, .label = "host", .lots = MAX_PARTS
	};
	AUTO(buf) struct buf name = {};
	struct survey survey = {};
	int result = survey_run(source, query, &survey, err);

	scan.window = survey.span;
	scan.step = window_step(&survey);
	vec_free(&survey.slices);
	if (result < 0 || scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	take_cells(&scan, side);
	scan_take_extent(&scan, side->extent.total, &side->extent);
	selector_format(&query->selector, &name);
	side->name = buf_take(&name);
	side->span = side->extent.coverage.range;
	side->duration = survey.duration;
	return budget_check(query->budget, vec_bytes(&side->entries) + profile_bytes(side->stacks),
			    err);
}

void side_from_profile(struct profile *profile, const char *name, double period, struct side *side)
{
	side->name = xstrdup(name);
	side->stacks = profile;
	side->parts[CUT_TIME] = side->parts[CUT_HOST] = 1;
	side->extent.total = profile_total(profile);
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		double samples = period > 0 ? node->weight / period : (double)node->samples;

		add_entry(side,
			  (struct side_entry){ .node = i, .amount = { node->weight, samples } });
	}
}

void side_free(struct side *side)
{
	free(MOVE(side->name));
	profile_free(MOVE(side->stacks));
	vec_free(&side->entries);
	query_extent_free(&side->extent);
}
