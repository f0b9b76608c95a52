#include "query/series.h"

#include <math.h>

#include "base/units.h"
#include "query/scan.h"

#define USUAL_STEPS 200
/* With fine times, a short window gets steps of under a bucket, so as to have this many. */
#define FEWEST_STEPS 50

struct point {
	uint32_t group, step;
	double weight;
};

struct builder {
	struct query_series *answer; /* its list holds every group until they are ranked */
	enum source_slicing slicing;
	struct map index;
	VEC(struct point) points;
};

int64_t round_step(int64_t at_least)
{
	static const int64_t steps[] = { SECOND,      2 * SECOND,  5 * SECOND,	10 * SECOND,
					 30 * SECOND, MINUTE,	   2 * MINUTE,	5 * MINUTE,
					 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,
					 2 * HOUR,    3 * HOUR,	   6 * HOUR,	12 * HOUR };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i] >= at_least)
			return steps[i];
	return howmany(at_least, DAY) * DAY;
}

static int64_t usual_step(int64_t length, const struct source_coverage *coverage)
{
	int64_t grain = coverage->grain;
	int64_t step = round_step(MAX(length / USUAL_STEPS, grain));

	if (!coverage->coarse && length / FEWEST_STEPS < grain / 2)
		return length <= FEWEST_STEPS * SECOND / 5 ? SECOND / 10 :
							     round_step(length / FEWEST_STEPS);
	/* A step that held now one bucket and now two would draw a saw. */
	return grain ? howmany(step, grain) * grain : step;
}

static int choose_steps(const struct query *query, const struct series_request *request,
			struct query_series *answer, struct error *err)
{
	int64_t length = query->window.to - query->window.from;
	int64_t grain = answer->extent.coverage.grain;
	int64_t step = request->step;
	int64_t most = request->max_steps ?: SERIES_MAX_STEPS;

	/* A step that was asked for gives way only to rollups. */
	answer->step = !step	      ? usual_step(length, &answer->extent.coverage) :
		       grain > MINUTE ? MAX(step, grain) :
					step;
	answer->start = step ? query->window.from : time_floor(query->window.from, answer->step);
	if (length / answer->step >= most) {
		error_fill(err, -EINVAL, "bad 'step': %s makes more than %d steps of this window",
			   format_duration((double)step).text, (int)most);
		return error_hint(err, "use at least %s, or leave it out",
				  format_duration((double)round_step(length / most + 1)).text);
	}
	vec_resize(&answer->covered, (query->window.to - answer->start - 1) / answer->step + 1);
	return 0;
}

static uint32_t find_series(struct builder *builder, const struct query *query,
			    const struct labels *labels)
{
	AUTO(buf) struct buf name = {};
	struct series series = {};
	bool added;
	struct map_entry *entry = map_insert(&builder->index, labels_hash(labels), &added);

	if (!added)
		return (uint32_t)entry->value;
	vec_for_each(label, &query->group_by) {
		buf_add_text(&name, name.size ? ", " : "");
		scan_add_value(labels, *label, &name);
	}
	if (!name.size)
		buf_add_text(&name, "total");
	series.name = buf_take(&name);
	labels_merge(&series.labels, labels);
	entry->value = builder->answer->list.count;
	vec_push(&builder->answer->list, series);
	return (uint32_t)entry->value;
}

/* An import or a bucket that is longer than a step, and has no fine times, is spread evenly over
 * the steps that it covers. */
static void add_points(struct builder *builder, const struct query *query, struct point point,
		       const struct source_cell *cell)
{
	const struct query_series *answer = builder->answer;
	struct window span = { MAX(cell->long_span.from, query->window.from),
			       MIN(cell->long_span.to, query->window.to) };
	double spread = cell->long_weight > 0 && span.to > span.from ?
				point.weight * MIN(cell->long_weight / cell->total.weight, 1) :
				0;
	double given = 0;

	for (int64_t from = span.from, to; spread > 0 && from < span.to; from = to) {
		uint32_t step = (uint32_t)((from - answer->start) / answer->step);
		double so_far;

		to = MIN(answer->start + (step + 1) * answer->step, span.to);
		so_far = round(spread * (double)(to - span.from) / (double)(span.to - span.from));
		vec_push(&builder->points, { point.group, step, so_far - given });
		given = so_far;
	}
	point.weight -= given;
	vec_push(&builder->points, point);
}

/* So too for the time that such a bucket covers. */
static void spread_covered(struct query_series *answer)
{
	int64_t excess = 0;

	vec_for_each(covered, &answer->covered) {
		excess += *covered;
		*covered =
			covered == &vec_last(&answer->covered) ? excess : MIN(excess, answer->step);
		excess -= *covered;
	}
}

/* Reads a part of the window that begins within the step `first`. */
static int read_part(struct source *source, const struct query *query, struct window part,
		     uint32_t first, struct builder *builder, struct error *err)
{
	struct query_series *answer = builder->answer;
	AUTO(scan) struct scan scan = {
		.query = query, .window = part, .step = answer->step, .slicing = builder->slicing
	};
	size_t last = answer->covered.count - 1;

	if (part.from >= part.to)
		return 0;
	if (first)
		scan.taken_until = part.from;
	scan.detail = frame_filter_is_set(&query->filter) ? SOURCE_ITEMIZED : SOURCE_TOTALS;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	for (size_t i = 0; i < scan.result.slices.count; i++)
		answer->covered.items[MIN(first + i, last)] += scan.result.slices.items[i];
	vec_for_each(cell, &scan.result.cells) {
		struct profile_sum sum = scan_cell_total(&scan, cell);
		uint32_t group =
			find_series(builder, query, &scan.groups.items[cell->group].labels);

		add_points(builder, query,
			   (struct point){ group, MIN(first + cell->slice, last), sum.weight },
			   cell);
		answer->list.items[group].total += sum.weight;
		answer->extent.total.weight += sum.weight;
		answer->extent.total.samples += sum.samples;
		answer->list.items[group].events += scan_cell_events(&scan, cell);
		answer->extent.events += scan_cell_events(&scan, cell);
	}
	answer->extent.idle_hidden += scan.idle_hidden;
	answer->extent.coverage.period =
		MAX(answer->extent.coverage.period, scan.result.coverage.period);
	answer->extent.coverage.cut_step =
		MAX(answer->extent.coverage.cut_step, scan.result.coverage.cut_step);
	answer->extent.coverage.thinned |= scan.result.coverage.thinned;
	vec_for_each(name, &scan.result.coverage.folded)
		source_note_folded(&answer->extent.coverage, *name);
	vec_for_each(loss, &scan.result.coverage.losses)
		losses_add(&answer->extent.coverage.losses, loss);
	return 0;
}

/* A level's total is its mean over the whole window, not the sum of its steps. */
static int measure_levels(struct source *source, const struct query *query, struct builder *builder,
			  struct error *err)
{
	struct query_series *answer = builder->answer;
	AUTO(scan) struct scan scan = { .query = query, .window = query->window };

	scan.detail = frame_filter_is_set(&query->filter) ? SOURCE_ITEMIZED : SOURCE_TOTALS;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	answer->extent.total.weight = 0;
	vec_for_each(cell, &scan.result.cells) {
		uint32_t group =
			find_series(builder, query, &scan.groups.items[cell->group].labels);

		answer->list.items[group].total = scan_cell_total(&scan, cell).weight;
		answer->extent.total.weight += answer->list.items[group].total;
	}
	return 0;
}

static int compare_totals(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

static void series_free(struct series *series)
{
	labels_free(&series->labels);
	free(series->name);
	free(series->values);
}

/* Sorts and folds the list. Returns where each group went, in an array that the caller frees. */
static uint32_t *rank(struct builder *builder, const struct query *query, size_t limit)
{
	struct query_series *answer = builder->answer;
	uint32_t *places = xcalloc(answer->list.count + 1, sizeof(*places));
	struct series rest = {};
	size_t kept = 0;

	vec_sort(&answer->list, compare_totals);
	while (kept < MIN(limit, answer->list.count) &&
	       (!kept || answer->list.items[kept].total > 0))
		kept++;
	for (size_t i = 0; i < answer->list.count; i++) {
		struct series *series = &answer->list.items[i];

		places[find_series(builder, query, &series->labels)] = MIN(i, kept);
		if (i >= kept) {
			rest.total += series->total;
			rest.events += series->events;
			series_free(series);
		}
	}
	answer->list.count = kept;
	if (rest.total > 0) {
		rest.name = xstrdup(LABEL_FOLDED);
		vec_for_each(label, &query->group_by)
			labels_set(&rest.labels, *label, LABEL_FOLDED);
		vec_push(&answer->list, rest);
	}
	return places;
}

/* Where a level has no snapshot, its size is unknown, not 0. */
static void fill_values(struct builder *builder, const uint32_t *places, bool level)
{
	struct query_series *answer = builder->answer;
	AUTO_FREE bool *has_data = xcalloc(answer->covered.count, sizeof(*has_data));

	vec_for_each(point, &builder->points)
		has_data[point->step] = true;
	vec_for_each(series, &answer->list) {
		series->values = xcalloc(answer->covered.count, sizeof(*series->values));
		for (size_t i = 0; i < answer->covered.count; i++)
			series->values[i] =
				!level && (has_data[i] || answer->covered.items[i]) ? 0 : NAN;
	}
	vec_for_each(point, &builder->points) {
		double *value;

		if (places[point->group] >= answer->list.count)
			continue;
		value = &answer->list.items[places[point->group]].values[point->step];
		*value = (isnan(*value) ? 0 : *value) + point->weight;
	}
}

/* Round steps let the source use its rollups, but the window's own start still has to hold: so
 * what lies before the first round edge is read apart. */
static int read_window(struct source *source, const struct query *query, struct builder *builder,
		       struct error *err)
{
	struct query_series *answer = builder->answer;
	struct window head = { query->window.from, answer->start + answer->step };

	if (answer->start == head.from || head.to >= query->window.to)
		return read_part(source, query, query->window, 0, builder, err);
	if (read_part(source, query, head, 0, builder, err) < 0)
		return error_code(err->code);
	return read_part(source, query, (struct window){ head.to, query->window.to }, 1, builder,
			 err);
}

int query_series(struct source *source, const struct query *query,
		 const struct series_request *request, struct query_series *ret, struct error *err)
{
	AUTO(scan) struct scan whole = { .query = query, .window = query->window };
	struct builder builder = { ret,
				   .slicing = request->smooth ? SLICE_SMOOTHLY : SLICE_BY_TIME };
	AUTO_FREE uint32_t *places = NULL;
	int result;

	if (scan_run(source, &whole, err) < 0)
		return error_code(err->code);
	scan_take_extent(&whole, (struct profile_sum){}, &ret->extent);
	/* The parts give them again, with any damage that reading meets. */
	ret->extent.coverage.losses.count = 0;
	if (!query->group_by.count)
		find_series(&builder, query, &(struct labels){});
	result =
		choose_steps(query, request, ret, err) ?: read_window(source, query, &builder, err);
	if (result == 0 && query->kind->level)
		result = measure_levels(source, query, &builder, err);
	if (result == 0) {
		places = rank(&builder, query, request->limit);
		if (ret->step < ret->extent.coverage.grain && ret->extent.coverage.coarse)
			spread_covered(ret);
		fill_values(&builder, places, query->kind->level);
	}
	map_free(&builder.index);
	vec_free(&builder.points);
	return result;
}

void query_series_free(struct query_series *answer)
{
	vec_for_each(series, &answer->list)
		series_free(series);
	vec_free(&answer->list);
	vec_free(&answer->covered);
	query_extent_free(&answer->extent);
}
