/* The routes that give functions: the table of them all, and one with its callers and callees. */
#include "query/functions.h"

#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "formats/json.h"
#include "query/hot_spot.h"

#define DEFAULT_LIMIT 50
#define MAX_LIMIT     10000000

struct table_options {
	int64_t limit;
	int order;
};

static int read_table_options(const struct api_request *request, struct table_options *options,
			      struct error *err)
{
	static const char *const orders[] = { [BY_SELF] = "self", [BY_TOTAL] = "total", NULL };

	*options = (struct table_options){ DEFAULT_LIMIT, BY_SELF };
	if (api_param_integer(request, "limit", 1, MAX_LIMIT, &options->limit, err) < 0)
		return -EINVAL;
	return api_param_choice(request, "sort", orders, &options->order, err);
}

static void write_function(struct json_writer *json, const char *key, const struct frame *frame,
			   const struct function_row *row, const struct reply_header *header)
{
	double threshold = kind_has_waits(header->kind) ? header->extent->coverage.period : 0;

	jw_object(json, key);
	json_add_frame(json, frame);
	jw_number(json, "self", row->self.weight);
	jw_number(json, "total", row->total.weight);
	jw_int(json, "self_samples", (int64_t)row->self.samples);
	jw_int(json, "total_samples", (int64_t)row->total.samples);
	jw_number(json, "self_margin", sampling_margin(row->self, threshold));
	jw_number(json, "total_margin", sampling_margin(row->total, threshold));
	jw_end_object(json);
}

static void write_hot_spot(struct json_writer *json, const struct profile *profile,
			   const double *waiting)
{
	struct hot_spot spot;

	if (!hot_spot_find(profile, waiting, &spot)) {
		jw_string(json, "hot_spot", NULL);
		return;
	}
	jw_object(json, "hot_spot");
	jw_string(json, "function", profile->frames.items[spot.frame].name);
	jw_string(json, "kind", frame_kind_name(profile->frames.items[spot.frame].kind));
	jw_number(json, "self", spot.self.weight);
	jw_number(json, "share", spot.share);
	jw_int(json, "samples", (int64_t)spot.self.samples);
	jw_stack(json, "path", profile, spot.node);
	jw_string(json, "shape", hot_shape_name(spot.shape));
	jw_int(json, "callers", (int64_t)spot.callers);
	jw_bool(json, "too_few_samples", spot.too_few_samples);
	jw_string(json, "summary", spot.summary);
	jw_end_object(json);
}

static void write_groups(struct json_writer *json, const struct profile *profile, size_t limit)
{
	AUTO_FREE group_rows rows = {};

	groups_list(profile, &rows);
	jw_array(json, "groups");
	for (size_t i = 0; i < MIN(rows.count, limit); i++) {
		jw_object(json, NULL);
		jw_stack(json, "values", profile, rows.items[i].node);
		jw_number(json, "total", rows.items[i].total.weight);
		jw_int(json, "samples", (int64_t)rows.items[i].total.samples);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_int(json, "group_count", (int64_t)rows.count);
}

static int write_top(const struct reply_header *header, const struct query_profile *answer,
		     const struct table_options *options, struct api_reply *reply)
{
	struct json_writer json = api_begin_json(reply);
	AUTO_FREE function_rows rows = {};

	functions_list(answer->profile, options->order, &rows);
	header_write(header, &json);
	jw_array(&json, "functions");
	for (size_t i = 0; i < MIN(rows.count, (size_t)options->limit); i++)
		write_function(&json, NULL, &answer->profile->frames.items[rows.items[i].frame],
			       &rows.items[i], header);
	jw_end_array(&json);
	jw_int(&json, "function_count", (int64_t)rows.count);
	if (header->query && header->query->group_by.count)
		write_groups(&json, answer->profile, (size_t)options->limit);
	write_hot_spot(&json, answer->profile, answer->waiting.items);
	return api_end_json(&json);
}

static int get_top(const struct api *api, const struct api_request *request,
		   struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_profile) struct query_profile answer = {};
	struct table_options options;
	struct reply_header header;

	if (params_read_query(api, request, &query, err) < 0 ||
	    read_table_options(request, &options, err) < 0 ||
	    query_profile(api->source, &query, true, &answer, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	return write_top(&header, &answer, &options, reply);
}

int api_file_top(const struct api_file *file, const struct api_request *request,
		 struct api_reply *reply, struct error *err)
{
	AUTO(query_profile) struct query_profile answer = {};
	struct reply_header header = header_of_file(request, file, &answer.extent);
	struct table_options options;

	if (read_table_options(request, &options, err) < 0 ||
	    params_read_sampled_kind(request, &header.kind, err) < 0 ||
	    params_filter_file(request, file, &answer.profile, err) < 0)
		return error_code(err->code);
	answer.extent.total = profile_total(answer.profile);
	if (header.kind && header.kind->waiting)
		vec_for_each(node, &answer.profile->nodes)
			vec_push(&answer.waiting, node->weight);
	return write_top(&header, &answer, &options, reply);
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
		frame = (struct frame){ .name = frame_plain_name(&frame), .kind = frame.kind };
	write_function(json, "function", &frame, &detail->function, header);
	jw_array(json, "namesakes");
	vec_for_each(row, &detail->namesakes)
		write_function(json, NULL, &frames[row->frame], row, header);
	jw_end_array(json);
}

static int get_function(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(function_detail) struct function_detail detail = {};
	const char *name = api_param(request, "name");
	int64_t limit = MAX_LIMIT;
	struct reply_header header;
	struct json_writer json;

	if (!name) {
		error_fill(err, -EINVAL, "the parameter 'name' is missing");
		return error_hint(err, "give a function's whole name, as top lists it");
	}
	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "limit", 1, MAX_LIMIT, &limit, err) < 0 ||
	    query_profile(api->source, &query, false, &answer, err) < 0 ||
	    function_describe(answer.profile, name, &detail, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	json = api_begin_json(reply);
	header_write(&header, &json);
	write_named(&json, answer.profile, &detail, &header);
	write_calls(&json, "callers", answer.profile, &detail.callers, limit);
	write_calls(&json, "callees", answer.profile, &detail.callees, limit);
	return api_end_json(&json);
}

const struct api_route api_function_routes[] = {
	{ API_GET, "/api/v1/top", get_top, .params = QUERY_PARAMS " limit sort" },
	{ API_GET, "/api/v1/function", get_function, .params = QUERY_PARAMS " name limit" },
	{},
};
