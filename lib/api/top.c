/* GET /api/v1/top: the table of functions, and the hot spot. */
#include <math.h>

#include "api/function.h"
#include "api/params.h"
#include "api/routes.h"
#include "languages/layer.h"
#include "query/hot_spot.h"
#include "query/stacks.h"

#define DEFAULT_LIMIT 50

struct table_options {
	int64_t limit;
	int order;
	struct frame_filter view;
};

static int read_table_options(const struct api_request *request, struct table_options *options,
			      struct error *err)
{
	static const char *const orders[] = { [BY_SELF] = "self", [BY_TOTAL] = "total", NULL };

	*options = (struct table_options){ .limit = DEFAULT_LIMIT, .order = BY_SELF };
	if (api_param_integer(request, "limit", 1, FUNCTIONS_MAX_LIMIT, &options->limit, err) < 0)
		return -EINVAL;
	return api_param_choice(request, "sort", orders, &options->order, err);
}

static void write_hot_spot(struct json_writer *json, const struct query_profile *answer,
			   const struct kind *kind, const struct frame_filter *view)
{
	const struct profile *profile = answer->profile;
	const struct frame *frames = profile->frames.items;
	struct hot_spot spot;

	if (!hot_spot_find(profile, &answer->parts, &spot)) {
		jw_string(json, "hot_spot", NULL);
		return;
	}
	if (kind == KIND_HOLDER)
		hot_spot_blame_holder(&spot);
	jw_object(json, "hot_spot");
	jw_string(json, "function", frames[spot.frame].name);
	jw_string(json, "kind", frame_kind_name(frames[spot.frame].kind));
	jw_string(json, "code", layer_owner(frame_layer(&frames[spot.frame])));
	jw_string(json, "file", frames[spot.frame].file);
	jw_number(json, "line", spot.line ? (double)spot.line : NAN);
	jw_string(json, "callee", spot.callee == PROFILE_NONE ? NULL : frames[spot.callee].name);
	jw_string(json, "wait", spot.wait ? wait_cause_name(spot.wait) : NULL);
	jw_number(json, "self", spot.self.weight);
	jw_number(json, "share", spot.share);
	jw_int(json, "samples", (int64_t)spot.self.samples);
	/* As a graph shows it, so that the page can follow it. It ends at the function in any case.
	 */
	jw_cut_stack(json, "path", profile, spot.node,
		     &(struct frame_filter){ .hide_interpreter = view->hide_interpreter });
	jw_string(json, "shape", hot_shape_name(spot.shape));
	jw_int(json, "callers", (int64_t)spot.callers);
	jw_bool(json, "too_few_samples", spot.too_few_samples);
	jw_string(json, "summary", spot.summary);
	jw_end_object(json);
}

static void write_groups(struct json_writer *json, const struct reply_header *header,
			 const struct profile *profile, size_t limit)
{
	AUTO_FREE group_rows rows = {};

	groups_list(profile, &rows);
	jw_array(json, "groups");
	for (size_t i = 0; i < MIN(rows.count, limit); i++) {
		jw_object(json, NULL);
		jw_stack(json, "values", profile, rows.items[i].node);
		jw_number(json, "total", rows.items[i].total.weight);
		jw_int(json, "samples", (int64_t)rows.items[i].total.samples);
		if (header_has_events(header))
			jw_int(json, "events",
			       (int64_t)events_of_group(header->events, profile,
							rows.items[i].node));
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_int(json, "group_count", (int64_t)rows.count);
}

/* The hot spot names what own code calls, so stacks are read whole, and only the table's are cut.
 * This takes the cutting out of a filter, and returns it. */
static struct frame_filter take_view(struct frame_filter *filter)
{
	struct frame_filter view = { .own_code = filter->own_code,
				     .hide_interpreter = filter->hide_interpreter };

	filter->own_code = filter->hide_interpreter = false;
	return view;
}

static int write_top(const struct reply_header *header, const struct query_profile *answer,
		     const struct table_options *options, struct api_reply *reply,
		     struct error *err)
{
	AUTO(profile) struct profile *cut = NULL;
	AUTO_FREE function_rows rows = {};
	const struct profile *shown;
	struct json_writer json;

	if ((options->view.own_code ||
	     (options->view.hide_interpreter && header->extent->interpreted)) &&
	    frame_filter_apply(&options->view, answer->profile, NULL, &cut, err) < 0)
		return error_code(err->code);
	shown = cut ?: answer->profile;
	functions_list(shown, options->order, &rows);
	json = api_begin_json(reply);
	header_write(header, &json);
	if (header->extent->interpreted)
		jw_bool(&json, "interpreter_hidden", options->view.hide_interpreter);
	jw_array(&json, "functions");
	for (size_t i = 0; i < MIN(rows.count, (size_t)options->limit); i++)
		jw_function(&json, NULL, &shown->frames.items[rows.items[i].frame], &rows.items[i],
			    header);
	jw_end_array(&json);
	jw_int(&json, "function_count", (int64_t)rows.count);
	if (header->query && header->query->group_by.count)
		write_groups(&json, header, shown, (size_t)options->limit);
	write_hot_spot(&json, answer, header->kind, &options->view);
	return api_end_json(&json);
}

static int get_top(const struct api *api, const struct api_request *request,
		   struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(query_events) struct query_events events = {};
	struct table_options options;
	struct reply_header header;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_bool(request, "lines", &query.lines, err) < 0 ||
	    read_table_options(request, &options, err) < 0 ||
	    query_events(api->source, &query, &events, err) < 0)
		return error_code(err->code);
	options.view = take_view(&query.filter);
	if (query_profile(api->source, &query, true, &answer, err) < 0)
		return error_code(err->code);
	header = header_of_query(request, &query, &answer.extent);
	header.events = &events;
	return write_top(&header, &answer, &options, reply, err);
}

int api_file_top(const struct api_file *file, const struct api_request *request,
		 struct api_reply *reply, struct error *err)
{
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(frame_filter) struct frame_filter filter = {};
	struct reply_header header = header_of_file(request, file, &answer.extent);
	struct table_options options;

	if (read_table_options(request, &options, err) < 0 ||
	    params_read_sampled_kind(request, &header.kind, err) < 0 ||
	    params_read_filter(NULL, request, &filter, err) < 0)
		return error_code(err->code);
	options.view = take_view(&filter);
	if (params_answer_file(file, &filter, &request->budget, &answer, err) < 0)
		return error_code(err->code);
	for (uint32_t i = 0; header.kind && header.kind->waiting && i < answer.profile->nodes.count;
	     i++)
		vec_push(&answer.parts, { .node = i,
					  .wait = WAIT_OTHER,
					  .weight = answer.profile->nodes.items[i].weight });
	return write_top(&header, &answer, &options, reply, err);
}

const struct api_route api_top_routes[] = {
	{ API_GET, "/api/v1/top", get_top, .params = QUERY_PARAMS " limit sort lines" },
	{},
};
