/* GET /api/v1/waiting: what a selection mainly waits for, in a sentence, and the peers it calls. */
#include "query/waiting.h"

#include <math.h>

#include "api/function.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "base/units.h"

#define DEFAULT_PEERS 20

static const char *or_null(const char *text)
{
	return text && *text ? text : NULL;
}

/* NAN if every call began before the window. */
static double time_for_a_call(const struct query_waiting *answer)
{
	if (answer->place.calls)
		return answer->place.time / (double)answer->place.calls;
	return answer->main->calls ? answer->main->time / (double)answer->main->calls : NAN;
}

static void describe_call(const struct query_waiting *answer, struct buf *out)
{
	const struct wait_total *call = answer->main;
	double each = time_for_a_call(answer);

	buf_printf(out, " waits %s%s %s %s ", wait_total_is_lower_bound(call) ? "at least " : "",
		   format_duration(isnan(each) ? call->time : each).text,
		   isnan(each) ? "in all" : "a call",
		   answer->place.connecting ? "to connect to" : "on");
	buf_add_text(out, text_equal(call->peer, LABEL_FOLDED) ? "many peers" : call->peer);
	if (*call->peer_service)
		buf_printf(out, " (%s)", call->peer_service);
	if (answer->place.text)
		buf_printf(out, ", from `%s`", answer->place.text);
	if (answer->place.text && !answer->place.is_own)
		buf_add_text(out,
			     ". None of its own code is on that stack, so who asked is not known");
}

static const char *object_of(const struct query_waiting *answer)
{
	return answer->place.object ?: wait_cause_object(answer->main->wait);
}

static void describe_growth(const struct query_waiting *answer, struct buf *out)
{
	const struct crowd *crowd = answer->crowd;

	buf_printf(out, " has a growing number of tasks that wait%s", object_of(answer));
	if (answer->place.text)
		buf_printf(out, ", in `%s`", answer->place.text);
	buf_printf(out, ": from %.0f to %.0f in %s. They leak, or come faster than they are served",
		   crowd->tasks_before, crowd->tasks,
		   format_duration((double)crowd->growing_for).text);
}

static void describe_wait(const struct query_waiting *answer, struct buf *out)
{
	buf_printf(out, " waits %s in all%s", format_duration(answer->main->time).text,
		   object_of(answer));
	if (answer->place.text && answer->main->wait != WAIT_RUNQUEUE)
		buf_printf(out, ", %sin `%s`",
			   answer->place.time < 0.9 * answer->main->time ? "most of all " : "",
			   answer->place.text);
	if (answer->holder)
		buf_printf(out, ", while `%s` holds it", answer->holder);
	if (answer->crowd)
		buf_printf(out, ". When last seen, %.0f tasks were parked there",
			   answer->crowd->tasks);
}

static void summarize(const struct query_waiting *answer, struct buf *out)
{
	buf_printf(out, "`%s`", or_null(answer->main->service) ?: "[no service]");
	if (answer->main->kind == KIND_REMOTE)
		describe_call(answer, out);
	else if (answer->crowd && answer->crowd->growing_for)
		describe_growth(answer, out);
	else
		describe_wait(answer, out);
	buf_add_char(out, '.');
	if (answer->cpu > answer->main->time)
		buf_printf(out, " It spends longer on the CPU: %s, against %s.",
			   format_duration(answer->cpu).text,
			   format_duration(answer->main->time).text);
}

static void write_total(struct json_writer *json, const struct query *query,
			const struct wait_total *total)
{
	AUTO(buf) struct buf match = {};

	wait_total_format_selector(total, query, &match);
	jw_string(json, "service", total->service);
	jw_number(json, "total", total->time);
	jw_string(json, "match", buf_text(&match));
	if (total->kind != KIND_REMOTE)
		return;
	jw_string(json, "peer", total->peer);
	jw_string(json, "peer_service", or_null(total->peer_service));
	jw_int(json, "events", (int64_t)total->calls);
	jw_bool(json, "overlapping", wait_total_is_lower_bound(total));
}

static void write_answer(struct json_writer *json, const struct query *query,
			 const struct query_waiting *answer)
{
	AUTO(buf) struct buf summary = {};
	AUTO(buf) struct buf match = {};

	if (!answer->main) {
		jw_string(json, "answer", NULL);
		return;
	}
	summarize(answer, &summary);
	jw_object(json, "answer");
	jw_string(json, "summary", buf_text(&summary));
	jw_string(json, "kind", answer->main->kind->name);
	jw_string(json, "wait", wait_cause_name(answer->main->wait));
	write_total(json, query, answer->main);
	jw_string(json, "function", answer->place.function);
	jw_string(json, "place", answer->place.text);
	jw_string(json, "holder", answer->holder);
	jw_number(json, "requests", answer->served);
	jw_number(json, "cpu", answer->cpu);
	wait_total_format_selector(answer->stacks, query, &match);
	jw_object(json, "stacks");
	jw_string(json, "kind", answer->stacks->kind->name);
	jw_string(json, "match", buf_text(&match));
	jw_end_object(json);
	jw_end_object(json);
}

static int get_waiting(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = { .hide_idle = true };
	AUTO(query_waiting) struct query_waiting answer = {};
	int64_t limit = DEFAULT_PEERS;
	struct reply_header header;
	struct json_writer json;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "limit", 1, FUNCTIONS_MAX_LIMIT, &limit, err) < 0 ||
	    query_waiting(api->source, &query, &answer, err) < 0)
		return error_code(err->code);
	query.kind = KIND_REMOTE;
	header = header_of_query(request, &query, &answer.extent);
	json = api_begin_json(reply);
	header_write(&header, &json);
	write_answer(&json, &query, &answer);
	jw_number(&json, "requests", answer.requests);
	jw_array(&json, "peers");
	for (size_t i = 0; i < MIN(answer.peers.count, (size_t)limit); i++) {
		jw_object(&json, NULL);
		write_total(&json, &query, &answer.peers.items[i]);
		jw_end_object(&json);
	}
	jw_end_array(&json);
	jw_int(&json, "peer_count", (int64_t)answer.peers.count);
	return api_end_json(&json);
}

const struct api_route api_waiting_routes[] = {
	{ API_GET, "/api/v1/waiting", get_waiting,
	  .params = "from to match focus ignore hide own_code library_code limit" },
	{},
};
