/* SelectSeries: a selection's weight in each step of time. */
#include "query/series.h"

#include <math.h>

#include "connect/calls.h"
#include "query/scan.h"

#define DEFAULT_SERIES 100
#define MAX_SERIES     1000

/* The weight from `from` to `to`, taking each step's as spread evenly over it; NAN if unknown. */
static double weight_between(const struct query_series *answer, const struct series *series,
			     struct window part, int64_t end)
{
	double weight = NAN;

	for (int64_t i = (part.from - answer->start) / answer->step;
	     i < (int64_t)answer->covered.count && answer->start + i * answer->step < part.to;
	     i++) {
		int64_t from = answer->start + i * answer->step;
		int64_t to = MIN(from + answer->step, end);
		int64_t overlap = MIN(to, part.to) - MAX(from, part.from);

		if (!isnan(series->values[i]))
			weight = (isnan(weight) ? 0 : weight) +
				 series->values[i] * (double)overlap / (double)(to - from);
	}
	return weight;
}

static void write_series(struct connect_writer *writer, const struct query_series *answer,
			 const struct series *series, const struct query *query,
			 const text_vec *group_by, int64_t step)
{
	AUTO(labels) struct labels labels =
		connect_show_labels(&series->labels, query->kind, group_by);
	struct window window = query->window;
	bool level = query->kind->level;

	connect_begin_message(writer, 1, NULL);
	connect_add_labels(writer, &labels);
	connect_begin_list(writer, "points");
	for (int64_t from = window.from; from < window.to; from += step) {
		struct window part = { from, MIN(from + step, window.to) };
		double weight = level ? series->values[(from - answer->start) / answer->step] :
					weight_between(answer, series, part, window.to);

		if (isnan(weight))
			continue;
		connect_begin_message(writer, 2, NULL);
		connect_add_double(writer, 1, "value", weight);
		connect_add_integer(writer, 2, "timestamp", part.to / MILLISECOND);
		connect_end_message(writer);
	}
	connect_end_list(writer);
	connect_end_message(writer);
}

/* Grafana divides each point by the step that it asked for, usually 15 s. A step that held now one
 * bucket and now two would draw a saw, so whole buckets are read, and then shared out. */
static int read_whole_buckets(const struct api *api, const struct query *query, int64_t step,
			      size_t limit, struct query_series *answer, struct error *err)
{
	AUTO(scan) struct scan probe = { .query = query, .window = query->window };

	if (scan_run(api->source, &probe, err) < 0)
		return error_code(err->code);
	step = roundup(step, MAX(probe.result.coverage.grain, 1));
	return query_series(api->source, query, &(struct series_request){ step, .limit = limit },
			    answer, err);
}

int connect_select_series(const struct api *api, const struct api_request *request,
			  struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		SELECTION_FIELDS,
		CONNECT_FIELD(5, "group_by", "groupBy", FIELD_TEXTS, group_by),
		CONNECT_FIELD(6, "step", "step", FIELD_DOUBLE, step),
		CONNECT_REFUSED(8, "stack_trace_selector", "stackTraceSelector"),
		CONNECT_FIELD(9, "limit", "limit", FIELD_INTEGER, limit),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(query) struct query query = {};
	AUTO(query_series) struct query_series answer = {};
	struct connect_writer writer;
	size_t limit;
	int64_t step;

	if (connect_read(request, schema, &asked, err) < 0 ||
	    connect_select(api, request, &asked, &query, err) < 0)
		return error_code(err->code);
	if (!(asked.step >= 0.001 && asked.step < 1e9) ||
	    to_seconds(query.window.to - query.window.from) / asked.step >= SERIES_MAX_STEPS) {
		error_fill(err, -EINVAL, "bad 'step': %g", asked.step);
		return error_hint(err, "give seconds that cut the window into fewer than %d steps",
				  SERIES_MAX_STEPS);
	}
	step = llround(asked.step * 1000) * MILLISECOND;
	limit = asked.limit >= 1 ? (size_t)MIN(asked.limit, MAX_SERIES) : DEFAULT_SERIES;
	if (read_whole_buckets(api, &query, step, limit, &answer, err) < 0)
		return error_code(err->code);

	writer = connect_begin_reply(&asked, reply);
	connect_begin_list(&writer, "series");
	/* A limit that was asked for leaves out the series that holds the rest. */
	for (size_t i = 0; i < MIN(answer.list.count, limit + (asked.limit < 1)); i++)
		if (answer.list.items[i].total > 0)
			write_series(&writer, &answer, &answer.list.items[i], &query,
				     &asked.group_by, step);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}
