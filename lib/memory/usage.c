#include "memory/usage.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "memory/warm_up.h"
#include "query/scan.h"

/* Each list ends with NULL. */
static const char *const cgroup_labels[] = { "host", LABEL_MEMORY_CGROUP, LABEL_MEMORY_LIMIT,
					     NULL };
static const char *const instance_labels[] = { "host", "pod", "container", NULL };

/* The sums of one series in one step, over the things that the labels above tell apart. */
struct presence {
	double time;
	double weighed; /* each one's time, multiplied by its limit */
};

/* The index of the series that a group of the scan belongs to, or their count. */
static size_t find_series(const struct query *query, const struct query_series *answer,
			  const struct labels *labels)
{
	vec_for_each(series, &answer->list) {
		bool agrees = true;

		vec_for_each(name, &query->group_by)
			agrees &= text_equal(labels_get(labels, *name),
					     labels_get(&series->labels, *name));
		if (agrees)
			return series - answer->list.items;
	}
	return answer->list.count;
}

/* Returns an array by series and then by step, which the caller frees, or NULL on failure. */
static struct presence *measure_presence(struct source *source, const struct query *query,
					 const struct query_series *answer,
					 const char *const *names, struct error *err)
{
	size_t steps = answer->covered.count;
	struct query split = { KIND_RSS, query->window, .selector = query->selector,
			       .budget = query->budget };
	AUTO(scan) struct scan scan = {
		&split, { answer->start, query->window.to }, SOURCE_TOTALS, .step = answer->step
	};
	struct presence *all;
	int code;

	split.window = scan.window;
	vec_for_each(name, &query->group_by)
		vec_push(&split.group_by, *name);
	for (; *names; names++)
		vec_push(&split.group_by, (char *)*names);
	code = scan_run(source, &scan, err);
	vec_free(&split.group_by);
	if (code < 0)
		return NULL;
	all = xcalloc((answer->list.count + 1) * steps, sizeof(*all));
	for (size_t i = 0, series = 0; i < scan.result.cells.count; i++) {
		const struct source_cell *cell = &scan.result.cells.items[i];
		const struct labels *labels = &scan.groups.items[cell->group].labels;
		struct presence *presence;

		if (!i || cell[-1].group != cell->group)
			series = find_series(query, answer, labels);
		presence = &all[series * steps + MIN(cell->slice, steps - 1)];
		presence->time += (double)cell->active;
		presence->weighed += (double)cell->active *
				     (strtod(labels_get(labels, LABEL_MEMORY_LIMIT), NULL) ?: NAN);
	}
	return all;
}

/* Those that were there in turn count as one. */
static double time_of(const struct query_series *answer, size_t step, struct presence presence)
{
	return fmin(presence.time, (double)(answer->covered.items[step] ?: answer->step));
}

static void summarize(const struct query_series *answer, const struct series *series,
		      int64_t shortest, struct usage *usage)
{
	size_t steps = answer->covered.count;
	AUTO_FREE double *each = xcalloc(steps, sizeof(*each));
	double instances = 1;

	usage->last = usage->peak = usage->limit = NAN;
	for (size_t step = 0; step < steps; step++) {
		each[step] = series->values[step] / usage->instances[step];
		if (isnan(series->values[step]))
			continue;
		usage->last = series->values[step];
		usage->peak = fmax(usage->peak, usage->last);
		usage->limit = usage->limits[step];
		usage->last_time = answer->start + (int64_t)(step + 1) * answer->step;
		instances = usage->instances[step];
	}
	usage->trend = trend_find(each, steps, answer->start, answer->step, shortest);
	usage->trend.from *= instances;
	usage->trend.to *= instances;
	usage->trend.rate *= instances;
	usage->trend.has_ended |=
		usage->trend.is_growing &&
		usage->last_time + answer->step + MINUTE / 2 < answer->extent.coverage.range.to;
}

/* A size is known once in each bucket, so a shorter step would only repeat it. */
static int choose_step(struct source *source, const struct query *query, int64_t *step,
		       struct error *err)
{
	AUTO(scan) struct scan scan = { .query = query, .window = query->window };
	int64_t grain;

	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	grain = MAX(scan.result.coverage.grain, SECOND);
	*step = howmany(round_step((query->window.to - query->window.from) / 200), grain) * grain;
	return 0;
}

int query_usage(struct source *source, const struct query *query, size_t limit, int64_t shortest,
		struct query_usage *ret, struct error *err)
{
	const struct query_series *answer = &ret->series;
	struct series_request request = { .limit = limit };
	AUTO_FREE struct presence *cgroups = NULL;
	AUTO_FREE struct presence *instances = NULL;
	struct query rounded = *query;
	size_t steps;

	if (choose_step(source, query, &request.step, err) < 0)
		return error_code(err->code);
	rounded.window.from = time_floor(query->window.from, request.step);
	if (query_series(source, &rounded, &request, &ret->series, err) < 0)
		return error_code(err->code);
	cgroups = measure_presence(source, query, answer, cgroup_labels, err);
	instances = cgroups ? measure_presence(source, query, answer, instance_labels, err) : NULL;
	if (!instances)
		return error_code(err->code);
	steps = answer->covered.count;
	for (size_t i = 0; i < answer->list.count; i++) {
		struct usage *usage =
			vec_push(&ret->list, { xcalloc(steps, sizeof(double)),
					       .instances = xcalloc(steps, sizeof(double)) });
		int code = 0;

		for (size_t step = 0; step < steps; step++) {
			struct presence limited = cgroups[i * steps + step];
			struct presence present = instances[i * steps + step];

			usage->limits[step] =
				round(limited.weighed / time_of(answer, step, limited));
			usage->instances[step] =
				fmax(present.time / time_of(answer, step, present), 1);
		}
		summarize(answer, &answer->list.items[i], shortest, usage);
		if (usage->trend.is_growing)
			code = may_be_warming_up(source, query, &answer->list.items[i].labels,
						 usage, err);
		if (code < 0)
			return code;
		usage->is_warming_up = code;
	}
	return 0;
}

void query_usage_free(struct query_usage *answer)
{
	vec_for_each(usage, &answer->list) {
		free(usage->limits);
		free(usage->instances);
	}
	vec_free(&answer->list);
	query_series_free(&answer->series);
}

double usage_time_to_limit(const struct usage *usage)
{
	if (!usage->trend.is_growing || usage->trend.has_ended || isnan(usage->limit))
		return NAN;
	return fmax(usage->limit - usage->last, 0) / usage->trend.rate;
}

/* An estimate has no use for three digits. */
static void add_rough_time(double seconds, struct buf *out)
{
	if (seconds < 90)
		buf_printf(out, "%.0f s", seconds);
	else if (seconds < 90 * 60)
		buf_printf(out, "%.0f min", seconds / 60);
	else if (seconds < 48 * 3600)
		buf_printf(out, "%.0f h", seconds / 3600);
	else
		buf_printf(out, "%.0f days", seconds / 86400);
}

void usage_describe_growth(const struct usage *usage, struct buf *out)
{
	const struct trend *trend = &usage->trend;
	bool is_fast = trend->rate * 60 >= MIB(1);
	double left = usage_time_to_limit(usage);

	buf_printf(out, "%s, by %s %s: from %s to %s in ",
		   trend->has_ended ? "kept growing until it stopped" : "keeps growing",
		   format_size((uint64_t)(trend->rate * (is_fast ? 60 : 3600))).text,
		   is_fast ? "a minute" : "an hour", format_size((uint64_t)trend->from).text,
		   format_size((uint64_t)trend->to).text);
	add_rough_time(to_seconds(trend->span.to - trend->span.from), out);
	buf_add_char(out, '.');
	if (isnan(left))
		return;
	if (left < 1) {
		buf_printf(out, " It has reached its limit of %s.",
			   format_size((uint64_t)usage->limit).text);
		return;
	}
	buf_printf(out, " At that rate it reaches its limit of %s in ",
		   format_size((uint64_t)usage->limit).text);
	add_rough_time(left, out);
	buf_add_char(out, '.');
}
