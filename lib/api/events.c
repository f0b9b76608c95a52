/* GET /api/v1/events. */
#include "memory/events.h"

#include <math.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "query/scan.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT     1000

/* How much of the time before an event is offered as its last moments. */
#define LAST_MOMENTS (10 * SECOND)

static void write_fact(struct json_writer *json, const char *key, const struct labels *labels,
		       const char *name)
{
	jw_string(json, key, *labels_get(labels, name) ? labels_get(labels, name) : NULL);
}

static void write_figure(struct json_writer *json, const char *key, const struct labels *labels,
			 const char *name)
{
	jw_number(json, key,
		  *labels_get(labels, name) ? strtod(labels_get(labels, name), NULL) : NAN);
}

static void write_shown_labels(struct json_writer *json, const struct labels *labels)
{
	jw_object(json, "labels");
	vec_for_each(pair, &labels->pairs)
		if (!text_after(pair->name, "__"))
			jw_string(json, pair->name, pair->value);
	jw_end_object(json);
}

static void write_sender(struct json_writer *json, const struct labels *labels)
{
	if (!*labels_get(labels, FACT_SENDER_PID)) {
		jw_string(json, "sender", NULL);
		return;
	}
	jw_object(json, "sender");
	write_fact(json, "name", labels, FACT_SENDER);
	jw_number(json, "pid", strtod(labels_get(labels, FACT_SENDER_PID), NULL) ?: NAN);
	write_figure(json, "uid", labels, FACT_SENDER_UID);
	jw_end_object(json);
}

/* The parameters of a query for what the process did last. */
static void write_last_moments(struct json_writer *json, const struct episode *event,
			       const struct labels *labels)
{
	int64_t end = time_floor(event->start, MILLISECOND) + 5 * MILLISECOND;
	AUTO(labels) struct labels chosen = {};
	AUTO(buf) struct buf match = {};

	labels_set(&chosen, "service", labels_get(labels, "service"));
	labels_set(&chosen, "host", labels_get(labels, "host"));
	labels_set(&chosen, "pid", labels_get(labels, "pid"));
	labels_format(&chosen, &match);
	jw_object(json, "before");
	jw_time(json, "from", end - LAST_MOMENTS);
	jw_time(json, "to", end);
	jw_string(json, "match", buf_text(&match));
	jw_end_object(json);
}

static int write_event(struct json_writer *json, const struct query *query,
		       const struct episode *event, const struct episode_detail *detail,
		       struct error *err)
{
	AUTO(event_account) struct event_account account = {};
	const struct labels *labels = &detail->labels;
	const struct frame *function;

	if (event_explain(detail, query, &account, err) < 0)
		return error_code(err->code);
	function = account.function;
	jw_object(json, NULL);
	jw_time(json, "time", event->start);
	jw_string(json, "event", detail->type);
	jw_string(json, "cause", account.story.cause);
	jw_string(json, "summary", buf_text(&account.summary));
	jw_int(json, "count", event->occurrences);
	write_shown_labels(json, labels);
	jw_int(json, "tid", event->tid);
	write_fact(json, "signal", labels, FACT_SIGNAL);
	write_figure(json, "exit_status", labels, FACT_STATUS);
	write_fact(json, "address", labels, FACT_ADDRESS);
	write_sender(json, labels);
	write_figure(json, "rss", labels, FACT_RESIDENT);
	write_figure(json, "limit", labels, LABEL_MEMORY_LIMIT);
	jw_string(json, "function", function ? function->name : NULL);
	jw_string(json, "file", function && function->file ? frame_path(function) : NULL);
	jw_number(json, "line", function && function->at ? (double)function->at : NAN);
	jw_cut_stack(json, "stack", account.story.stacks, account.story.node, &query->filter);
	write_last_moments(json, event, labels);
	jw_end_object(json);
	return 0;
}

static int get_events(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	static const char *const types[] = { EVENT_CRASH, EVENT_OOM_KILL, NULL };
	AUTO(query) struct query query = {};
	AUTO(scan) struct scan scan = { .query = &query };
	AUTO(episodes) struct episodes events = {};
	int64_t limit = DEFAULT_LIMIT;
	struct json_writer json;
	int type = -1;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_choice(request, "event", types, &type, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_LIMIT, &limit, err) < 0)
		return error_code(err->code);
	scan.window = query.window;
	if (scan_run(api->source, &scan, err) < 0)
		return error_code(err->code);
	for (int i = 0; types[i]; i++)
		if ((type < 0 || type == i) &&
		    query_events_of(api->source, &query, types[i], &events, err) < 0)
			return error_code(err->code);
	json = api_begin_json(reply);
	header_write_window(request->now, &query, &scan.result.coverage, &json);
	jw_bool(&json, "truncated", events.truncated);
	jw_int(&json, "event_count", (int64_t)events_count(&events));
	jw_array(&json, "events");
	for (size_t i = 0; i < MIN(events.list.count, (size_t)limit); i++) {
		const struct episode *event = &events.list.items[i];

		if (write_event(&json, &query, event, &events.details.items[event->detail], err) <
		    0)
			return error_code(err->code);
	}
	jw_end_array(&json);
	return api_end_json(&json);
}

const struct api_route api_event_routes[] = {
	{ API_GET, "/api/v1/events", get_events,
	  .params = "from to match event limit " CODE_PARAMS },
	{},
};
