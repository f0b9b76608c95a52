/* GET /api/v1/function: one function with its callers, its callees and its lines. */
#include "api/function.h"

#include "api/code_settings.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "formats/json.h"
#include "languages/spelling.h"

void jw_function(struct json_writer *json, const char *key, const struct frame *frame,
		 const struct function_row *row, const struct reply_header *header)
{
	double threshold = kind_has_waits(header->kind) ? header->extent->coverage.period : 0;
	bool is_exact = header->kind == KIND_REQUESTS;

	jw_object(json, key);
	json_add_frame(json, frame);
	jw_number(json, "self", row->self.weight);
	jw_number(json, "total", row->total.weight);
	jw_int(json, "self_samples", (int64_t)row->self.samples);
	jw_int(json, "total_samples", (int64_t)row->total.samples);
	jw_number(json, "self_margin", is_exact ? 0 : sampling_margin(row->self, threshold));
	jw_number(json, "total_margin", is_exact ? 0 : sampling_margin(row->total, threshold));
	if (header_has_events(header) && header->events) {
		struct function_events events = events_of_function(header->events, frame->name);

		jw_int(json, "self_events", (int64_t)events.self);
		jw_int(json, "total_events", (int64_t)events.total);
	}
	jw_end_object(json);
}

static void write_calls(struct json_writer *json, const char *key, const struct profile *profile,
			const function_rows *rows, size_t limit)
{
	jw_array(json, key);
	for (size_t i = 0; i < MIN(rows->count, limit); i++) {
		jw_object(json, NULL);
		json_add_frame(json, &profile->frames.items[rows->items[i].frame]);
		jw_number(json, "total", rows->items[i].total.weight);
		jw_int(json, "samples", (int64_t)rows->items[i].total.samples);
		jw_end_object(json);
	}
	jw_end_array(json);
}

/* The sum of several namesakes goes by their plain name, and has no place. */
static void write_named(struct json_writer *json, const struct profile *profile,
			const struct function_detail *detail, const struct reply_header *header)
{
	const struct frame *frames = profile->frames.items;
	struct frame frame = frames[detail->function.frame];

	if (detail->namesakes.count)
		frame = (struct frame){ .name = frame_plain_name(&frame),
					.kind = frame.kind,
					.layer = frame.layer };
	jw_function(json, "function", &frame, &detail->function, header);
	jw_array(json, "namesakes");
	vec_for_each(row, &detail->namesakes)
		jw_function(json, NULL, &frames[row->frame], row, header);
	jw_end_array(json);
}

/* Writes the releases that the function has time in, and its weight in those that the lines are
 * of. Returns that one, or NULL if the lines are of several services. */
static const struct build *write_builds(struct json_writer *json,
					const struct query_profile *answer,
					const struct function_detail *detail)
{
	AUTO_FREE double *totals = xcalloc(answer->builds.list.count + 1, sizeof(*totals));
	const struct build *newest = NULL;
	size_t services = 0;
	double counted = 0;

	vec_for_each(part, &answer->parts)
		totals[part->build] += detail->holds[part->node] ? part->weight : 0;
	jw_array(json, "releases");
	for (size_t i = 0; i < answer->builds.list.count; i++) {
		const struct build *build = &answer->builds.list.items[i];

		if (!(totals[i] > 0))
			continue;
		if (!newest || !text_equal(newest->service, build->service)) {
			newest = build;
			services++;
			counted += totals[i];
		}
		jw_object(json, NULL);
		jw_string(json, "service", build->service);
		jw_string(json, "release", build->release);
		jw_number(json, "total", totals[i]);
		jw_bool(json, "lines", build == newest);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_number(json, "lines_total", services ? counted : detail->function.total.weight);
	return services == 1 ? newest : NULL;
}

static void write_lines(struct json_writer *json, const struct query_profile *answer,
			const struct function_detail *detail, const struct code_settings *settings)
{
	const struct build *build = write_builds(json, answer, detail);
	AUTO(buf) struct buf text = {};

	jw_array(json, "lines");
	vec_for_each(row, &detail->lines) {
		const struct frame *frame = &answer->profile->frames.items[row->frame];

		jw_object(json, NULL);
		jw_string(json, "file", frame->file ?: "");
		jw_int(json, "line", frame->at);
		jw_number(json, "self", row->self.weight);
		jw_number(json, "total", row->total.weight);
		jw_string(json, "path", frame_source_path(frame, &text));
		if (settings && code_settings_link(settings, frame, build, &text))
			jw_string(json, "url", buf_text(&text));
		jw_end_object(json);
	}
	jw_end_array(json);
}

static int write_detail(const struct api_request *request, const struct reply_header *header,
			const struct query_profile *answer, const struct code_settings *settings,
			struct api_reply *reply, struct error *err)
{
	AUTO(function_detail) struct function_detail detail = {};
	int64_t limit = FUNCTIONS_MAX_LIMIT;
	struct json_writer json;

	if (api_param_integer(request, "limit", 1, FUNCTIONS_MAX_LIMIT, &limit, err) < 0 ||
	    function_describe(answer->profile, api_param(request, "name") ?: "", &detail, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	header_write(header, &json);
	write_named(&json, answer->profile, &detail, header);
	write_calls(&json, "callers", answer->profile, &detail.callers, limit);
	write_calls(&json, "callees", answer->profile, &detail.callees, limit);
	write_lines(&json, answer, &detail, settings);
	return api_end_json(&json);
}

static int get_function(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = { .lines = true };
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(query_events) struct query_events events = {};
	struct reply_header header;

	if (!api_param(request, "name")) {
		error_fill(err, -EINVAL, "the parameter 'name' is missing");
		return error_hint(err, "give a function's whole name, as top lists it");
	}
	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_bool(request, "lines", &query.lines, err) < 0 ||
	    query_profile(api->source, &query, false, &answer, err) < 0 ||
	    query_events(api->source, &query, &events, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	header.events = &events;
	return write_detail(request, &header, &answer, api->code, reply, err);
}

int api_file_function(const struct api_file *file, const struct api_request *request,
		      struct api_reply *reply, struct error *err)
{
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(frame_filter) struct frame_filter filter = {};
	struct reply_header header = header_of_file(request, file, &answer.extent);

	if (params_read_filter(NULL, request, &filter, err) < 0 ||
	    params_answer_file(file, &filter, &request->budget, &answer, err) < 0)
		return error_code(err->code);
	return write_detail(request, &header, &answer, NULL, reply, err);
}

const struct api_route api_function_routes[] = {
	{ API_GET, "/api/v1/function", get_function, .params = QUERY_PARAMS " name limit lines" },
	{},
};
