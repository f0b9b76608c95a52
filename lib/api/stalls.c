/* GET /api/v1/stalls. */
#include <inttypes.h>

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/units.h"
#include "stalls/list.h"

#define DEFAULT_LIMIT 50
#define MAX_LIMIT     1000
#define MAX_MARKS     500 /* of one group */

struct stall_writer {
	const struct query *query;
	const struct stall_answer *answer;
	struct json_writer json;
};

static const struct labels *labels_of(const struct stall_writer *writer,
				      const struct episode *stall)
{
	return &writer->answer->stalls.details.items[stall->detail].labels;
}

/* The members of a stall, in an object that is open. */
static void write_stall(struct stall_writer *writer, const struct episode *stall,
			const struct stall_account *account)
{
	struct json_writer *json = &writer->json;
	const struct episode_story *story = &account->story;
	AUTO(labels) struct labels labels = {};

	labels_merge(&labels, labels_of(writer, stall));
	labels_set(&labels, LABEL_OWN, NULL);
	jw_time(json, "start", stall->start);
	jw_number(json, "duration", to_seconds(time_floor(stall->length, MICROSECOND)));
	jw_bool(json, "ongoing",
		stall->start + stall->length == writer->answer->extent.coverage.newest);
	jw_string(json, "cause", account->cause->name);
	jw_string(json, "function", account->function);
	jw_int(json, "tid", stall->tid);
	jw_labels(json, "labels", &labels);
	jw_cut_stack(json, "stack", story->stacks, story->node, &writer->query->filter);
	jw_string(json, "other_function", account->other_function);
	jw_cut_stack(json, "other_stack", story->stacks, story->other_node, &writer->query->filter);
}

/* "every 30 s, 200 ms, reloadConfig" */
static void summarize(const struct stall_group *group, const struct stall_account *account,
		      struct buf *out)
{
	if (group->every)
		buf_printf(out, "every %s, ", format_duration((double)group->every).text);
	else if (group->count > 1)
		buf_printf(out, "%" PRIu64 " times, ", group->count);
	buf_printf(out, "%s, %s", format_duration((double)group->usual).text,
		   account->cause->strikes_anywhere || !account->function ? account->cause->name :
									    account->function);
}

static void explain(const struct stall_writer *writer, const struct episode *stall,
		    const struct stall_account *account, struct buf *out)
{
	buf_printf(out, "Thread %s %s", labels_get(labels_of(writer, stall), "thread"),
		   account->cause->words);
	if (account->function && !account->cause->strikes_anywhere)
		buf_printf(out, ", in %s", account->function);
	if (account->other_function && account->cause->other)
		buf_printf(out, "; %s %s", account->cause->other, account->other_function);
	buf_add_char(out, '.');
}

static void write_marks(struct stall_writer *writer, const struct stall_group *group)
{
	struct json_writer *json = &writer->json;

	jw_array(json, "times");
	for (size_t i = 0; i < MIN(group->members.count, MAX_MARKS); i++) {
		const struct episode *stall =
			&writer->answer->stalls.list.items[group->members.items[i]];

		jw_array(json, NULL);
		jw_time(json, NULL, stall->start);
		jw_number(json, NULL, to_seconds(time_floor(stall->length, MILLISECOND)));
		jw_end_array(json);
	}
	jw_end_array(json);
}

static int write_group(struct stall_writer *writer, const struct stall_group *group,
		       struct error *err)
{
	const struct episode *longest = &writer->answer->stalls.list.items[group->members.items[0]];
	AUTO(stall_account) struct stall_account account = {};
	struct json_writer *json = &writer->json;
	AUTO(buf) struct buf summary = {};
	AUTO(buf) struct buf explanation = {};

	if (stall_explain(writer->answer, longest, writer->query, &account, err) < 0)
		return error_code(err->code);
	summarize(group, &account, &summary);
	explain(writer, longest, &account, &explanation);
	jw_object(json, NULL);
	jw_string(json, "summary", buf_text(&summary));
	jw_string(json, "explanation", buf_text(&explanation));
	jw_int(json, "count", (int64_t)group->count);
	if (group->every)
		jw_number(json, "every", to_seconds(time_floor(group->every, MILLISECOND)));
	else
		jw_string(json, "every", NULL);
	jw_number(json, "duration", to_seconds(time_floor(group->usual, MICROSECOND)));
	jw_time(json, "from", group->span.from);
	jw_time(json, "to", group->span.to);
	write_marks(writer, group);
	jw_object(json, "longest");
	write_stall(writer, longest, &account);
	jw_end_object(json);
	jw_end_object(json);
	return 0;
}

static int write_listed(struct stall_writer *writer, size_t index, struct error *err)
{
	const struct episode *stall = &writer->answer->stalls.list.items[index];
	AUTO(stall_account) struct stall_account account = {};

	if (stall_explain(writer->answer, stall, writer->query, &account, err) < 0)
		return error_code(err->code);
	jw_object(&writer->json, NULL);
	write_stall(writer, stall, &account);
	jw_int(&writer->json, "group", writer->answer->group_of.items[index]);
	jw_end_object(&writer->json);
	return 0;
}

static int get_stalls(const struct api *api, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(stall_answer) struct stall_answer answer = {};
	struct stall_writer writer = { &query, .answer = &answer };
	int64_t limit = DEFAULT_LIMIT, min_length = 0;
	int result = 0;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_LIMIT, &limit, err) < 0 ||
	    api_param_duration(request, "min_duration", &min_length, err) < 0 ||
	    query_stalls(api->source, &query, min_length, &answer, err) < 0)
		return error_code(err->code);
	writer.json = api_begin_json(reply);
	header_write_window(request->now, &query, &answer.extent.coverage, &writer.json);
	jw_bool(&writer.json, "truncated", answer.stalls.truncated);
	jw_int(&writer.json, "group_count", (int64_t)answer.groups.count);
	jw_number(&writer.json, "threshold", to_seconds(answer.threshold));
	jw_number(&writer.json, "parked", answer.parked / SECOND);
	jw_array(&writer.json, "stalls");
	for (size_t i = 0; !result && i < MIN(answer.stalls.list.count, (size_t)limit); i++)
		result = write_listed(&writer, i, err);
	jw_end_array(&writer.json);
	jw_array(&writer.json, "groups");
	for (size_t i = 0; !result && i < MIN(answer.groups.count, (size_t)limit); i++)
		result = write_group(&writer, &answer.groups.items[i], err);
	jw_end_array(&writer.json);
	return result ?: api_end_json(&writer.json);
}

const struct api_route api_stall_routes[] = {
	{ API_GET, "/api/v1/stalls", get_stalls,
	  .params = "from to match limit min_duration " CODE_PARAMS },
	{},
};
