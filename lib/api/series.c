/* The routes that give totals with no stacks: over time, by label and by kind. */
#include "query/series.h"

#include <math.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "api/series.h"
#include "base/units.h"
#include "query/kinds.h"
#include "query/labels.h"

#define DEFAULT_SERIES 20
#define MAX_SERIES     1000

/* A duration, or bare seconds as Prometheus takes them. */
static int read_step(const struct api_request *request, int64_t *step, struct error *err)
{
	const char *text = api_param(request, "step");
	double seconds;

	if (!text)
		return 0;
	if (parse_number(text, &seconds, err) == 0 && seconds < 1e9)
		*step = llround(seconds * (double)SECOND);
	else if (api_param_duration(request, "step", step, err) < 0)
		return -EINVAL;
	if (*step >= 10 * MILLISECOND)
		return 0;
	error_fill(err, -EINVAL, "bad 'step': '%.80s' is less than 10 ms", text);
	return error_hint(err, "use a duration such as 10s or 5m, or leave it out");
}

void series_write_steps(struct json_writer *json, const struct query_series *answer)
{
	jw_number(json, "step", to_seconds(answer->step));
	jw_array(json, "times");
	for (size_t i = 0; i < answer->covered.count; i++)
		jw_time(json, NULL, answer->start + (int64_t)i * answer->step);
	jw_end_array(json);
	jw_array(json, "covered");
	vec_for_each(covered, &answer->covered)
		jw_number(json, NULL, to_seconds(*covered));
	jw_end_array(json);
}

static void write_series(struct json_writer *json, const struct kind *kind,
			 const struct series *series, size_t steps)
{
	jw_object(json, NULL);
	jw_labels(json, "labels", &series->labels);
	jw_string(json, "name", series->name);
	jw_number(json, "total", series->total);
	if (kind->event)
		jw_number(json, "events", series->events);
	jw_array(json, "values");
	for (size_t i = 0; i < steps; i++)
		jw_number(json, NULL, series->values[i]);
	jw_end_array(json);
	jw_end_object(json);
}

static int get_series(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = { .filter.function = api_param(request, "name") };
	AUTO(query_series) struct query_series answer = {};
	int64_t step = 0, limit = DEFAULT_SERIES;
	struct reply_header header;
	struct json_writer json;

	if (params_read_query(api, request, &query, err) < 0 ||
	    read_step(request, &step, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_SERIES, &limit, err) < 0 ||
	    query_series(api->source, &query, &(struct series_request){ step, .limit = limit },
			 &answer, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	json = api_begin_json(reply);
	header_write(&header, &json);
	series_write_steps(&json, &answer);
	jw_array(&json, "series");
	vec_for_each(series, &answer.list)
		write_series(&json, query.kind, series, answer.covered.count);
	jw_end_array(&json);
	return api_end_json(&json);
}

/* Lists the values of the label that the path names, or the labels if it names none. */
static int get_labels(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_labels) struct query_labels answer = {};
	const char *name = *request->argument ? request->argument : NULL;
	struct reply_header header;
	struct json_writer json;

	if ((name && label_check_name(name, err) < 0) ||
	    params_read_query(api, request, &query, err) < 0 ||
	    query_labels(api->source, &query, name, &answer, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	json = api_begin_json(reply);
	header_write(&header, &json);
	if (name)
		jw_string(&json, "name", name);
	jw_array(&json, name ? "values" : "labels");
	vec_for_each(item, &answer.list)
		jw_string(&json, NULL, item->text);
	jw_end_array(&json);
	jw_array(&json, "totals");
	vec_for_each(item, &answer.list)
		jw_number(&json, NULL, item->weight);
	jw_end_array(&json);
	return api_end_json(&json);
}

static int get_kinds(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_kinds) struct query_kinds answer = {};
	struct json_writer json;

	if (params_read_query(api, request, &query, err) < 0 ||
	    query_kinds(api->source, &query, &answer, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	header_write_window(request->now, &query, &answer.extent.coverage, &json);
	jw_array(&json, "kinds");
	vec_for_each(item, &answer.list) {
		jw_object(&json, NULL);
		jw_string(&json, "name", item->kind->name);
		jw_string(&json, "unit", item->kind->unit);
		jw_kind_traits(&json, item->kind);
		jw_number(&json, "total", item->total.weight);
		jw_int(&json, "samples", (int64_t)item->total.samples);
		jw_end_object(&json);
	}
	jw_end_array(&json);
	return api_end_json(&json);
}

const struct api_route api_series_routes[] = {
	{ API_GET, "/api/v1/kinds", get_kinds, .params = "from to match" },
	{ API_GET, "/api/v1/series", get_series, .params = QUERY_PARAMS " step limit name" },
	{ API_GET, "/api/v1/labels", get_labels, .params = SELECTION_PARAMS },
	{ API_GET, "/api/v1/labels/*/values", get_labels, .params = SELECTION_PARAMS },
	{},
};
