/* The routes that give stacks, in any format. */
#include "api/files.h"
#include "api/header.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "formats/outline.h"
#include "query/reshape.h"
#include "query/stacks.h"

#define DEFAULT_PPROF_WINDOW 30

/* How to show a profile. */
struct view {
	const struct format *format;
	struct write_options options;
	bool fold_recursion;
	struct pattern *search;
	struct zoom_path path;

	struct reply_header header;
	const struct builds *builds; /* NULL unless it has the lines of some */
	struct search_result found;
};

static void view_free(struct view *view)
{
	pattern_free(view->search);
	zoom_path_free(&view->path);
}
DEFINE_AUTO_VALUE(view, view_free);

static int read_view(const struct api_request *request, const char *format, struct view *view,
		     bool *count_events, struct error *err)
{
	if (format_by_name(api_param(request, "format") ?: format, &view->format, err) < 0)
		return error_wrap(err, "bad 'format'");
	if (params_read_write_options(request, &view->options, count_events, err) < 0 ||
	    api_param_bool(request, "invert", &view->options.inverted, err) < 0 ||
	    api_param_bool(request, "fold_recursion", &view->fold_recursion, err) < 0 ||
	    params_read_pattern(request, "search", &view->search, err) < 0 ||
	    params_read_path(request, &view->path, &view->options, err) < 0)
		return error_code(err->code);
	return 0;
}

/* Inverting and folding work on functions, not on their lines. */
static bool is_reshaped(const struct view *view)
{
	return view->options.inverted || view->fold_recursion;
}

static bool keeps_lines(const struct view *view)
{
	return format_has_lines(view->format) && !is_reshaped(view) && !view->options.path_length;
}

static void write_header(void *context, struct json_writer *json)
{
	const struct view *view = context;

	header_write(&view->header, json);
	if (view->builds) {
		jw_array(json, "releases");
		vec_for_each(build, &view->builds->list) {
			jw_object(json, NULL);
			jw_string(json, "service", build->service);
			jw_string(json, "release", build->release);
			jw_end_object(json);
		}
		jw_end_array(json);
	}
	if (view->search) {
		jw_number(json, "matched", view->found.matched);
		jw_number(json, "matched_in_path", view->found.matched_in_path);
		jw_array(json, "matched_names");
		for (size_t i = 0; i < view->found.name_count; i++)
			jw_string(json, NULL, view->found.names[i]);
		jw_end_array(json);
	}
}

static int search(struct view *view, const struct profile *profile, struct error *err)
{
	struct write_options path_only = view->options;
	AUTO(outline) struct outline outline = {};

	if (!view->search)
		return 0;
	path_only.max_nodes = 1;
	outline = outline_make(profile, &path_only);
	return profile_search(profile, view->search, outline.focus, view->options.budget,
			      &view->found, err);
}

static int render(struct view *view, struct document document, struct api_reply *reply,
		  struct error *err)
{
	const struct budget *budget = view->options.budget;
	AUTO(profile) struct profile *folded = NULL;
	AUTO(profile) struct profile *inverted = NULL;

	if (view->fold_recursion &&
	    profile_fold_recursion(document.profile, budget, &folded, err) < 0)
		return error_code(err->code);
	document.profile = folded ?: document.profile;
	if (view->options.inverted && profile_invert(document.profile, budget, &inverted, err) < 0)
		return error_code(err->code);
	document.profile = inverted ?: document.profile;
	if (search(view, document.profile, err) < 0)
		return error_code(err->code);
	view->options.write_header = write_header;
	view->options.context = view;
	document.whole_run = view->header.whole_run;
	reply->content_type = view->format->content_type;
	return format_write(view->format, &document, &view->options, &reply->body, err);
}

static void add_title(const struct query *query, struct buf *out)
{
	const struct pattern *patterns[] = { query->filter.focus, query->filter.ignore,
					     query->filter.hide };
	static const char *const verbs[] = { "focus", "ignore", "hide" };

	buf_add_text(out, query->kind->title);
	if (query->selector.matchers.count) {
		buf_add_text(out, " of ");
		selector_format(&query->selector, out);
	}
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (patterns[i])
			buf_printf(out, ", %s %s", verbs[i], pattern_text(patterns[i]));
	if (query->filter.own_code)
		buf_add_text(out, ", own code");
}

static void describe_lines(const struct builds *builds, struct buf *out)
{
	for (uint32_t first = 0, end; first < builds->list.count; first = end) {
		const struct build *newest = &builds->list.items[first];

		end = builds_end_of_service(builds, first);
		if (end > first + 1)
			buf_printf(out,
				   "; a function that %s ran at release %s has only that release's "
				   "lines",
				   *newest->service ? newest->service : "the service",
				   newest->release);
	}
}

static int answer_query(const struct api *api, const struct api_request *request,
			struct query *query, const char *format, struct api_reply *reply,
			struct error *err)
{
	AUTO(view) struct view view = { .options = { .value = params_usual_value(query->kind),
						     .is_export = true } };
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(buf) struct buf title = {};
	AUTO(buf) struct buf subtitle = {};
	const struct window *range = &answer.extent.coverage.range;
	bool with_waiting;

	if (read_view(request, format, &view, query->kind->event ? &query->count_events : NULL,
		      err) < 0)
		return error_code(err->code);
	query->detailed = view.format->detailed && !is_reshaped(&view);
	query->lines = keeps_lines(&view) || query->detailed;
	with_waiting = query->lines && !query->detailed && kind_has_waits(query->kind);
	if (query_profile(api->source, query, with_waiting, &answer, err) < 0)
		return error_code(err->code);
	view.options.parts = with_waiting ? &answer.parts : NULL;
	view.builds = query->lines ? &answer.builds : NULL;
	view.header = header_of_query(request, query, &answer.extent);
	view.header.whole_run = api->whole_run;
	add_title(query, &title);
	header_describe(&view.header, &subtitle);
	if (query->detailed)
		describe_lines(&answer.builds, &subtitle);
	view.options.title = view.options.title ?: buf_text(&title);
	view.options.subtitle = buf_text(&subtitle);
	return render(&view,
		      (struct document){ .profile = answer.profile,
					 .kind = query->kind,
					 .start = range->from,
					 .length = range->to - range->from },
		      reply, err);
}

static int get_profile(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};

	if (params_read_query(api, request, &query, err) < 0)
		return error_code(err->code);
	return answer_query(api, request, &query, "json", reply, err);
}

/* The open bucket cannot be read yet, so the seconds count back from the newest that can. */
static int find_recent_end(const struct api *api, const struct api_request *request, int64_t *end,
			   struct error *err)
{
	AUTO(source_result) struct source_result result = {};
	struct source_request recent = { .kind = KIND_CPU,
					 .window = { request->now - 2 * MINUTE, request->now },
					 .budget = &request->budget };

	if (source_read(api->source, &recent, &result, err) < 0)
		return error_code(err->code);
	*end = result.coverage.covered ? MIN(result.coverage.range.to, request->now) : request->now;
	return 0;
}

static int get_pprof(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	AUTO(query) struct query query = {};
	int64_t seconds = DEFAULT_PPROF_WINDOW;
	int64_t end = 0;

	if (params_read_query(api, request, &query, err) < 0 ||
	    api_param_integer(request, "seconds", 1, 366 * DAY / SECOND, &seconds, err) < 0 ||
	    find_recent_end(api, request, &end, err) < 0)
		return error_code(err->code);
	query.window.from = end - seconds * SECOND;
	return answer_query(api, request, &query, "pprof", reply, err);
}

int api_file_profile(const struct api_file *file, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	AUTO(view) struct view view = {};
	AUTO(profile) struct profile *profile = NULL;
	struct query_extent extent = {};

	if (read_view(request, "json", &view, NULL, err) < 0 ||
	    params_filter_file(request, file, &profile, err) < 0)
		return error_code(err->code);
	extent.total = profile_total(profile);
	view.header = header_of_file(request, file, &extent);
	view.options.title = view.options.title ?: file->name;
	return render(&view, (struct document){ .profile = profile, .kind = file->kind }, reply,
		      err);
}

const struct api_route api_profile_routes[] = {
	{ API_GET, "/api/v1/profile", get_profile,
	  .params =
		  QUERY_PARAMS " format value invert fold_recursion max_nodes title path search" },
	{ API_GET, "/debug/pprof/profile", get_pprof,
	  .params = "seconds kind match idle group_by " FILTER_PARAMS },
	{},
};
