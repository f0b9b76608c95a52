#include "api/captures.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>

#include "api/capture_export.h"
#include "api/header.h"
#include "api/params.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "store/captures.h"

#define DEFAULT_CAPTURE_SECONDS	  10
#define DEFAULT_CAPTURE_FREQUENCY 499

/* A result that is this late was lost, as when the disk was too full even to record the failure. */
#define OVERDUE (5 * MINUTE)

static int need_store(const struct api *api, struct error *err)
{
	if (api->store)
		return 0;
	error_fill(err, -ENOTSUP, "captures are kept on each host, and this daemon has no store");
	return error_hint(err, "ask the host's own daemon");
}

/* Each `pid` may be a list, separated by commas. */
static int add_pids(struct capture_order *order, const char *list, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest = copy;
	int64_t pid;

	for (const char *text; (text = strsep(&rest, ","));) {
		if (parse_integer(text, 1, INT_MAX, &pid, err) < 0)
			return error_wrap(err, "bad 'pid'");
		if (order->pid_count == CAPTURE_MAX_PIDS)
			return error_set(err, -EINVAL, "a capture takes at most %d values of 'pid'",
					 CAPTURE_MAX_PIDS);
		order->pids[order->pid_count++] = (uint32_t)pid;
	}
	return 0;
}

static int parse_order(const struct api_request *request, struct capture_order *order,
		       struct error *err)
{
	int64_t frequency = DEFAULT_CAPTURE_FREQUENCY;
	double seconds = DEFAULT_CAPTURE_SECONDS;

	if (api_param_number(request, "seconds", &seconds, err) < 0 ||
	    api_param_integer(request, "frequency", 1, CAPTURE_MAX_FREQUENCY, &frequency, err) < 0)
		return -EINVAL;
	if (seconds < 0.1 || seconds > CAPTURE_MAX_SECONDS) {
		error_fill(err, -EINVAL, "bad 'seconds': %g is not from 0.1 to %d", seconds,
			   CAPTURE_MAX_SECONDS);
		return error_hint(err, "for a longer time, query /api/v1/profile");
	}
	order->length = (int64_t)(seconds * 1000 + 0.5) * MILLISECOND;
	order->frequency = (uint32_t)frequency;
	vec_for_each(param, &request->params)
		if (text_equal(param->name, "pid") && add_pids(order, param->value ?: "", err) < 0)
			return -EINVAL;
	if (order->pid_count)
		return 0;
	error_fill(err, -EINVAL, "'pid' is missing");
	return error_hint(err, "name each process to record, as in ?pid=1234&seconds=10");
}

static void add_body_param(api_param_vec *params, struct arena *strings, const char *name,
			   const json_t *value)
{
	AUTO_FREE char *dumped = json_dumps(value, JSON_ENCODE_ANY);

	vec_push(params, { arena_strdup(strings, text_equal(name, "pids") ? "pid" : name),
			   arena_strdup(strings, json_string_value(value) ?:
							 dumped		  ?:
									    "") });
}

/* Turns the members of a JSON body into parameters, so that both are checked alike. */
static int add_body_params(const struct api_request *request, api_param_vec *params,
			   struct arena *strings, struct error *err)
{
	json_error_t fault;
	json_auto_t *body = json_loadb(request->body, request->body_size, 0, &fault);
	const char *name;
	json_t *value;

	if (!json_is_object(body)) {
		error_fill(err, -EINVAL, "the body is not a JSON object%s%s", body ? "" : ": ",
			   body ? "" : fault.text);
		return error_hint(err, "send {\"pid\": [1234], \"seconds\": 10}, or put the "
				       "parameters in the URL");
	}
	json_object_foreach(body, name, value) {
		if (!json_is_array(value))
			add_body_param(params, strings, name, value);
		for (size_t i = 0; i < json_array_size(value); i++)
			add_body_param(params, strings, name, json_array_get(value, i));
	}
	return 0;
}

static int read_order(const struct api_request *request, struct capture_order *order,
		      struct error *err)
{
	AUTO(arena) struct arena strings = {};
	AUTO_FREE api_param_vec params = {};
	struct api_request whole = *request;

	vec_for_each(param, &request->params)
		vec_push(&params, *param);
	if (request->body_size && add_body_params(request, &params, &strings, err) < 0)
		return -EINVAL;
	whole.params = params;
	return api_check_params(&api_capture_routes[0], &whole, err) ?:
		       parse_order(&whole, order, err);
}

static int reply_recording(struct api_reply *reply, int64_t id, int64_t ends)
{
	struct json_writer json = api_begin_json(reply);

	reply->pending = true;
	jw_int(&json, "id", id);
	jw_string(&json, "state", capture_state_name(CAPTURE_RECORDING));
	jw_time(&json, "ends", ends);
	return api_end_json(&json);
}

static int start_capture(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	struct capture_order order = {};
	struct error ignored;

	if (read_order(request, &order, err) < 0 || need_store(api, err) < 0)
		return error_code(err->code);
	if (!api->daemon || !api->daemon->start_capture) {
		error_fill(err, -ENOTSUP, "nothing is sampling here, so there can be no capture");
		return error_hint(err, "ask a daemon that runs without --no-collect");
	}
	if (store_reserve_capture(api->store, request->now, order.length, order.frequency,
				  &order.id, err) < 0)
		return error_wrap(err, "cannot start the capture");
	if (api->daemon->start_capture(api->daemon->context, &order, err) == 0)
		return reply_recording(reply, order.id, request->now + order.length);
	if (store_fail_capture(api->store, order.id, err, &ignored) < 0)
		return error_wrap(err, "cannot start the capture, nor record that");
	return error_wrap(err, "cannot start the capture");
}

static void fail_if_overdue(struct capture_info *info, int64_t now)
{
	if (info->state != CAPTURE_RECORDING || now < info->start + info->length + OVERDUE)
		return;
	info->state = CAPTURE_FAILED;
	error_fill(&info->failure, -EIO, "its samples were never stored");
}

static void add_summary(struct json_writer *json, const struct capture_info *info)
{
	jw_object(json, NULL);
	jw_int(json, "id", info->id);
	jw_string(json, "state", capture_state_name(info->state));
	jw_time_or_null(json, "start", info->start);
	jw_number(json, "seconds", to_seconds(info->length));
	jw_int(json, "frequency", info->frequency);
	jw_int(json, "samples", (int64_t)info->samples);
	jw_labels(json, "labels", &info->labels);
	if (info->state == CAPTURE_FAILED)
		jw_string(json, "error", info->failure.message);
	jw_end_object(json);
}

static int list_captures(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err)
{
	AUTO(capture_list) struct capture_list captures = {};
	struct json_writer json;

	if (api->store && store_list_captures(api->store, &captures, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	jw_array(&json, "captures");
	vec_for_each(info, &captures.list) {
		fail_if_overdue(info, request->now);
		add_summary(&json, info);
	}
	jw_end_array(&json);
	return api_end_json(&json);
}

static int write_capture(int64_t id, struct capture *capture, const struct capture_export *wanted,
			 struct api_reply *reply, struct error *err)
{
	AUTO_FREE char *title = xasprintf("Capture %" PRId64, id);
	struct json_writer json;

	if (capture_export_shape(wanted, capture, err) < 0)
		return error_code(err->code);
	if (!wanted->as_json)
		return capture_export_write(wanted, capture, title, reply, err);
	json = api_begin_json(reply);
	jw_int(&json, "id", id);
	jw_string(&json, "state", capture_state_name(CAPTURE_DONE));
	json_add_capture(&json, capture);
	return api_end_json(&json);
}

static int get_capture(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(capture_info) struct capture_info info = {};
	AUTO(capture) struct capture *capture = NULL;
	AUTO(capture_export) struct capture_export wanted = {};
	int64_t id;

	if (parse_integer(request->argument, 1, INT64_MAX, &id, err) < 0)
		return error_wrap(err, "bad capture id");
	if (capture_export_read(api, request, &wanted, err) < 0 || need_store(api, err) < 0)
		return error_code(err->code);
	if (store_get_capture(api->store, id, &info, &capture, err) < 0)
		return error_code(err->code);
	fail_if_overdue(&info, request->now);
	if (info.state == CAPTURE_RECORDING)
		return reply_recording(reply, id, info.start + info.length);
	if (info.state == CAPTURE_DONE)
		return write_capture(id, capture, &wanted, reply, err);
	error_fill(err, -ECANCELED, "capture %" PRId64 " failed: %s", id, info.failure.message);
	return error_hint(err, "%s", *info.failure.hint ? info.failure.hint : "start another");
}

const struct api_route api_capture_routes[] = {
	{ API_POST, "/api/v1/captures", start_capture, "pid+ seconds frequency",
	  .access = ACCESS_WRITE, .max_body = KIB(16), .cheap = true },
	{ API_GET, "/api/v1/captures", list_captures, .cheap = true },
	{ API_GET, "/api/v1/captures/*", get_capture,
	  .params = "format kind value title max_nodes lines " CODE_PARAMS },
	{},
};
