#include "connect/querier.h"

#include <math.h>

#include "base/text.h"
#include "connect/levels.h"
#include "connect/types.h"
#include "query/labels.h"
#include "query/scan.h"
#include "query/series.h"
#include "query/stacks.h"

#define DEFAULT_NODES  8192
#define MAX_NODES      65536
#define DEFAULT_SERIES 100
#define MAX_SERIES     1000
#define MAX_SELECTORS  16

#define FIELD(number, name, json_name, type, member)                                    \
	{                                                                               \
		number, name, json_name, type, offsetof(struct connect_request, member) \
	}
#define WINDOW_FIELDS(first)                                  \
	FIELD(first, "start", "start", FIELD_INTEGER, start), \
		FIELD((first) + 1, "end", "end", FIELD_INTEGER, end)
#define SELECT_FIELDS                                                                \
	FIELD(1, "profile_typeID", "profileTypeID", FIELD_TEXT, profile_type),       \
		FIELD(2, "label_selector", "labelSelector", FIELD_TEXTS, selectors), \
		WINDOW_FIELDS(3)

/* Grafana's editor names the profile type in its selectors, as a label that no profile has. */
static int read_selector(struct source *source, const char *text, struct query *query,
			 struct error *err)
{
	AUTO(selector) struct selector taken_out = {};
	struct selector *selector = &query->selector;

	if (selector_parse(selector, text, err) < 0)
		return error_wrap(err, "bad selector");
	for (size_t i = selector->matchers.count; i-- > 0;) {
		struct matcher matcher = selector->matchers.items[i];

		if (!text_equal(matcher.name, "__profile_type__"))
			continue;
		vec_push(&taken_out.matchers, matcher);
		vec_remove(&selector->matchers, i);
		if (*matcher.value &&
		    connect_find_type(source, matcher.value, &query->kind, err) < 0)
			return -EINVAL;
	}
	return 0;
}

static int read_window(const struct api_request *request, const struct connect_request *asked,
		       struct window *window, struct error *err)
{
	double latest = to_seconds(INT64_MAX / 2) * 1000;

	if (asked->start < 0 || asked->end < 0 || asked->start > latest || asked->end > latest)
		return error_set(err, -EINVAL, "'start' and 'end' must be Unix milliseconds");
	window->to = asked->end ? (int64_t)asked->end * MILLISECOND : request->now;
	window->from = (int64_t)asked->start * MILLISECOND;
	if (!asked->start && !asked->end)
		window->from = window->to - HOUR;
	if (window->from >= window->to)
		return error_set(err, -EINVAL, "'start' must come before 'end'");
	return 0;
}

static int read_query(const struct api *api, const struct api_request *request,
		      const struct connect_request *asked, size_t selector, struct query *query,
		      struct error *err)
{
	query->budget = &request->budget;
	query->kind = NULL;
	if (selector < asked->selectors.count &&
	    read_selector(api->source, asked->selectors.items[selector], query, err) < 0)
		return -EINVAL;
	vec_for_each(name, &asked->group_by)
		if (query_group_by(query, *name, err) < 0)
			return error_wrap(err, "bad 'group_by'");
	return read_window(request, asked, &query->window, err);
}

static int read_selection(const struct api *api, const struct api_request *request,
			  const struct connect_field *schema, struct connect_request *asked,
			  struct query *query, struct error *err)
{
	if (connect_read(request, schema, asked, err) < 0 ||
	    read_query(api, request, asked, 0, query, err) < 0)
		return -EINVAL;
	return connect_find_type(api->source, asked->profile_type ?: "", &query->kind, err);
}

static int list_profile_types(const struct api *api, const struct api_request *request,
			      struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = { WINDOW_FIELDS(1), {} };
	AUTO(connect_request) struct connect_request asked = {};
	struct connect_writer writer;

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	writer = connect_begin_reply(&asked, reply);
	connect_begin_list(&writer, "profileTypes");
	if (connect_add_types(&writer, api->source, err) < 0)
		return error_code(err->code);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The names of labels, or one label's values, in what any of the selectors matches. */
static int list_labels(const struct api *api, const struct api_request *request,
		       struct connect_request *asked, struct api_reply *reply, struct error *err)
{
	AUTO_FREE text_vec found = {};
	struct connect_writer writer;

	if (asked->selectors.count > MAX_SELECTORS)
		return error_set(err, -EINVAL, "there are more than %d matchers", MAX_SELECTORS);
	for (size_t i = 0; i < MAX(asked->selectors.count, 1); i++) {
		AUTO(query) struct query query = {};
		AUTO(query_labels) struct query_labels answer = {};

		if (read_query(api, request, asked, i, &query, err) < 0 ||
		    query_labels(api->source, &query, asked->label_name, &answer, err) < 0)
			return error_code(err->code);
		vec_for_each(item, &answer.list)
			vec_push(&found, arena_strdup(&asked->strings, item->text));
	}
	vec_sort(&found, compare_texts);
	writer = connect_begin_reply(asked, reply);
	connect_begin_list(&writer, "names");
	vec_for_each(text, &found)
		if (text == found.items || !text_equal(text[-1], *text))
			connect_add_text(&writer, 1, NULL, *text);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}

static int label_names(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		FIELD(1, "matchers", "matchers", FIELD_TEXTS, selectors),
		WINDOW_FIELDS(2),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	return list_labels(api, request, &asked, reply, err);
}

static int label_values(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		FIELD(1, "name", "name", FIELD_TEXT, label_name),
		FIELD(2, "matchers", "matchers", FIELD_TEXTS, selectors),
		WINDOW_FIELDS(3),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	if (label_check_name(asked.label_name ?: "", err) < 0)
		return error_wrap(err, "bad 'name'");
	return list_labels(api, request, &asked, reply, err);
}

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
			 const struct series *series, struct window window, int64_t step,
			 bool level)
{
	connect_begin_message(writer, 1, NULL);
	connect_begin_list(writer, "labels");
	vec_for_each(label, &series->labels.pairs) {
		connect_begin_message(writer, 1, NULL);
		connect_add_text(writer, 1, "name", label->name);
		connect_add_text(writer, 2, "value", label->value);
		connect_end_message(writer);
	}
	connect_end_list(writer);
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

static int select_series(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		SELECT_FIELDS,
		FIELD(5, "group_by", "groupBy", FIELD_TEXTS, group_by),
		FIELD(6, "step", "step", FIELD_DOUBLE, step),
		{ 8, "stack_trace_selector", "stackTraceSelector", FIELD_REFUSED, 0 },
		FIELD(9, "limit", "limit", FIELD_INTEGER, limit),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(query) struct query query = {};
	AUTO(query_series) struct query_series answer = {};
	struct connect_writer writer;
	size_t limit;
	int64_t step;

	if (read_selection(api, request, schema, &asked, &query, err) < 0)
		return -EINVAL;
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
			write_series(&writer, &answer, &answer.list.items[i], query.window, step,
				     query.kind->level);
	connect_end_list(&writer);
	return connect_end_reply(&writer);
}

static int select_merge_stacktraces(const struct api *api, const struct api_request *request,
				    struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		SELECT_FIELDS,
		FIELD(5, "max_nodes", "maxNodes", FIELD_INTEGER, max_nodes),
		{ 7, "stack_trace_selector", "stackTraceSelector", FIELD_REFUSED, 0 },
		{ 8, "profile_id_selector", "profileIdSelector", FIELD_REFUSED, 0 },
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	AUTO(query) struct query query = {};
	AUTO(query_profile) struct query_profile answer = {};
	struct connect_writer writer;
	size_t max_nodes = DEFAULT_NODES;

	if (read_selection(api, request, schema, &asked, &query, err) < 0 ||
	    query_profile(api->source, &query, false, &answer, err) < 0)
		return error_code(err->code);
	if (asked.max_nodes)
		max_nodes =
			asked.max_nodes < 1 ? MAX_NODES : (size_t)MIN(asked.max_nodes, MAX_NODES);
	writer = connect_begin_reply(&asked, reply);
	connect_begin_message(&writer, 1, "flamegraph");
	if (connect_add_levels(&writer, answer.profile, max_nodes, err) < 0)
		return -EINVAL;
	connect_end_message(&writer);
	return connect_end_reply(&writer);
}

#define CALL(name, function)                                                    \
	{                                                                       \
		API_POST, CONNECT_PREFIX name, function, .access = ACCESS_READ, \
							 .max_body = KIB(64)    \
	}

const struct api_route connect_routes[] = {
	CALL("ProfileTypes", list_profile_types),
	CALL("LabelNames", label_names),
	CALL("LabelValues", label_values),
	CALL("SelectSeries", select_series),
	CALL("SelectMergeStacktraces", select_merge_stacktraces),
	{},
};
