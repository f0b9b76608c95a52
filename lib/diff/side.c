#include "diff/side.h"

#include <math.h>

#include "formats/format.h"
#include "query/reshape.h"
#include "query/scan.h"
#include "query/series.h"

#define SURVEY_SLICES 400
#define SURVEY_ROUNDS 4
#define STEADY_PART   0.75
/* A cell with fewer stacks was most likely kept whole, and its lightest may be heavy. */
#define FEWEST_THINNED 64
#define RUNQUEUE       "[runqueue]"
/* Longer waits are mostly threads that stay blocked, whose noise shows between the windows. */
#define LONGEST_SAMPLE (100 * MILLISECOND)

/* When a selection has data. */
struct survey {
	struct window span;
	int64_t step;
	id_vec slices;		 /* those with data, counted from the span's start */
	int64_t active, covered; /* for how long it had rows, and the daemon ran */
};

static int64_t survey_step(struct window window)
{
	return round_step((window.to - window.from) / SURVEY_SLICES);
}

static void note_slices(const struct scan *scan, struct survey *survey)
{
	const struct source_result *result = &scan->result;
	uint32_t first, last;

	survey->slices.count = survey->active = survey->covered = 0;
	if (!result->cells.count)
		return;
	first = result->cells.items[0].slice;
	last = vec_last(&result->cells).slice;
	vec_for_each(cell, &result->cells) {
		vec_push(&survey->slices, cell->slice - first);
		survey->active += cell->active;
	}
	for (size_t i = first; i <= last && i < result->slices.count; i++)
		survey->covered += result->slices.items[i];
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

static double longest_sample(const struct profile *profile)
{
	int64_t unit = unit_nanoseconds(profile->unit);

	return unit ? (double)LONGEST_SAMPLE / (double)unit : INFINITY;
}

/* `longest` caps the weight that one sample is taken to owe to chance. */
static void add_entry(struct side *side, struct side_entry entry, double longest)
{
	if (entry.amount.weight <= 0)
		return;
	/* A wait that goes on from an earlier bucket has time but no sample. */
	entry.amount.samples = entry.amount.samples ?: 1;
	entry.amount.squares =
		MAX(entry.amount.squares,
		    entry.amount.weight * MIN(entry.amount.weight / entry.amount.samples, longest));
	amount_add(&side->total, entry.amount);
	vec_push(&side->entries, entry);
}

/* A thread is preempted wherever it happens to be, so a busier machine would seem to change every
 * function's wall time. The delay is compared as one frame instead. */
static uint32_t runqueue_node(struct profile *stacks)
{
	uint32_t frame = profile_frame_named(stacks, RUNQUEUE, strlen(RUNQUEUE), FRAME_KERNEL);

	return profile_child(stacks, PROFILE_ROOT, frame);
}

/* Thinning leaves no entry under some weight, and those near it each stand for several by chance.
 */
static double thinning_weight(const struct scan *scan, const struct source_cell *cell)
{
	double lightest = INFINITY;

	if (!scan->result.coverage.thinned || cell->entries.count < FEWEST_THINNED)
		return 0;
	vec_for_each(entry, &cell->entries)
		lightest = entry->weight > 0 ? MIN(lightest, entry->weight) : lightest;
	return lightest;
}

static void take_cells(const struct scan *scan, struct side *side)
{
	AUTO(filter_copier) struct filter_copier copier = {};
	AUTO_FREE id_vec times = {};
	AUTO_FREE id_vec hosts = {};

	side->stacks = profile_new(scan->result.stacks->unit);
	copier = filter_copier_make(&scan->marks, scan->result.stacks, side->stacks, NULL);
	vec_resize(&hosts, MAX_PARTS);
	vec_for_each(cell, &scan->result.cells) {
		vec_resize(&times, MAX(times.count, cell->slice + 1));
		times.items[cell->slice] = hosts.items[cell->group % MAX_PARTS] = 1;
	}
	side->parts[CUT_TIME] = number_parts(&times);
	side->parts[CUT_HOST] = number_parts(&hosts);
	vec_for_each(cell, &scan->result.cells) {
		struct side_entry taken = { .part = { times.items[cell->slice],
						      hosts.items[cell->group % MAX_PARTS] } };
		double thinned = thinning_weight(scan, cell);

		vec_for_each(entry, &cell->entries) {
			if (!scan->marks.kept[entry->node])
				continue;
			taken.node = cell->group < MAX_PARTS ?
					     filter_copy_stack(&copier, PROFILE_ROOT, entry->node) :
					     runqueue_node(side->stacks);
			taken.amount = (struct amount){ entry->weight, (double)entry->samples, 0 };
			if (entry->weight < 2 * thinned)
				taken.amount.squares = entry->weight * entry->weight;
			add_entry(side, taken, longest_sample(side->stacks));
			side->extent.total.samples += entry->samples;
		}
	}
	side->extent.total.weight = side->total.weight;
}

/* A rollup is read whole, though the selection may have run only in the part that was asked for. */
static void measure_time(const struct survey *survey, struct window asked, struct side *side)
{
	const struct source_coverage *coverage = &side->extent.coverage;
	struct window read = side->span = coverage->range;
	double covered = (double)survey->covered;

	if (coverage->step >= HOUR) {
		covered *= (double)(MIN(read.to, asked.to) - MAX(read.from, asked.from)) /
			   (double)(read.to - read.from);
		side->vague = side->parts[CUT_TIME] < MIN_PARTS &&
			      (double)survey->active < STEADY_PART * (double)survey->covered;
	}
	/* A quiet service has no row in some buckets; an import has rows where no daemon ran. */
	side->active = survey->active;
	side->duration = MAX(survey->active, (int64_t)covered);
}

/* Each slice of a level holds the whole of it. They are scaled to add up to its mean instead. */
static int share_out_level(struct source *source, struct scan *scan, struct error *err)
{
	AUTO(scan) struct scan whole = { .query = scan->query,
					 .window = scan->window,
					 .detail = SOURCE_TOTALS };
	double sum = 0;

	if (scan_run(source, &whole, err) < 0)
		return error_code(err->code);
	vec_for_each(cell, &scan->result.cells)
		sum += cell->total.weight;
	vec_for_each(cell, &scan->result.cells)
		vec_for_each(entry, &cell->entries)
			entry->weight *= sum > 0 ? whole.result.total.weight / sum : 0;
	return 0;
}

int side_read(struct source *source, const struct query *query, struct side *side,
	      struct error *err)
{
	AUTO(scan) struct scan scan = {
		.query = query,
		.detail = SOURCE_ITEMIZED,
		.label = "host",
		.lots = MAX_PARTS,
		.runqueue_apart = !selector_mentions(&query->selector, "wait"),
	};
	AUTO(buf) struct buf name = {};
	struct survey survey = {};
	int result = survey_run(source, query, &survey, err);

	scan.window = survey.span;
	scan.step = window_step(&survey);
	vec_free(&survey.slices);
	if (result < 0 || scan_run(source, &scan, err) < 0 ||
	    (query->kind->level && share_out_level(source, &scan, err) < 0))
		return error_code(err->code);
	take_cells(&scan, side);
	scan_take_extent(&scan, side->extent.total, &side->extent);
	selector_format(&query->selector, &name);
	side->name = buf_take(&name);
	side->kind = query->kind;
	side->shows_interpreter = !query->filter.hide_interpreter;
	measure_time(&survey, query->window, side);
	return budget_check(query->budget, vec_bytes(&side->entries) + profile_bytes(side->stacks),
			    err);
}

void side_from_profile(struct profile *profile, const char *name, double period, struct side *side)
{
	double longest = longest_sample(profile);

	side->name = xstrdup(name);
	side->stacks = profile;
	side->parts[CUT_TIME] = side->parts[CUT_HOST] = 1;
	side->extent.total = profile_total(profile);
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		double samples = period > 0 ? node->weight / period : (double)node->samples;

		add_entry(side,
			  (struct side_entry){ .node = i, .amount = { node->weight, samples, 0 } },
			  longest);
	}
}

struct side side_copy(const struct side *side)
{
	struct side copy = { .stacks = profile_with_frames_of(side->stacks),
			     .parts = { side->parts[CUT_TIME], side->parts[CUT_HOST] },
			     .kind = side->kind,
			     .shows_interpreter = side->shows_interpreter,
			     .total = side->total,
			     .work = side->work };

	for (size_t i = 1; i < side->stacks->nodes.count; i++)
		profile_child(copy.stacks, side->stacks->nodes.items[i].parent,
			      side->stacks->nodes.items[i].frame);
	vec_for_each(entry, &side->entries)
		vec_push(&copy.entries, *entry);
	return copy;
}

void side_free(struct side *side)
{
	free(MOVE(side->name));
	profile_free(MOVE(side->stacks));
	vec_free(&side->entries);
	query_extent_free(&side->extent);
}
