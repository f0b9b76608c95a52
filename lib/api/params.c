#include "api/params.h"

#include <jansson.h>

#include "api/code_settings.h"
#include "base/text.h"
#include "base/units.h"
#include "languages/layer.h"

#define DEFAULT_WINDOW (15 * MINUTE)
#define MAX_NODES      100000000
#define MAX_FREQUENCY  1e9

static const char *const show_or_hide[] = { "show", "hide", NULL };

int params_read_selector(const struct api_request *request, const char *name,
			 struct selector *selector, struct error *err)
{
	if (selector_parse(selector, api_param(request, name), err) < 0)
		return error_wrap(err, "bad '%s'", name);
	return 0;
}

int params_read_pattern(const struct api_request *request, const char *name,
			struct pattern **pattern, struct error *err)
{
	const char *text = api_param(request, name);

	if (text && pattern_compile(text, PATTERN_ANYWHERE, pattern, err) < 0)
		return error_wrap(err, "bad '%s'", name);
	return 0;
}

int params_read_sampled_kind(const struct api_request *request, const struct kind **kind,
			     struct error *err)
{
	const char *text = api_param(request, "kind");

	if (text && kind_parse_sampled(text, kind, err) < 0)
		return error_wrap(err, "bad 'kind'");
	return 0;
}

enum folded_value params_usual_value(const struct kind *kind)
{
	return unit_nanoseconds(kind->unit) ? VALUE_US : VALUE_OWN_UNIT;
}

int params_read_write_options(const struct api_request *request, struct write_options *options,
			      bool *count_events, struct error *err)
{
	static const char *const names[] = { "us", "ns", "samples", "events", NULL };
	static const enum folded_value values[] = { VALUE_US, VALUE_NS, VALUE_SAMPLES,
						    VALUE_SAMPLES };
	int64_t max_nodes = 0;
	int choice = -1;

	if (api_param_choice(request, "value", names, &choice, err) < 0 ||
	    api_param_integer(request, "max_nodes", 1, MAX_NODES, &max_nodes, err) < 0)
		return -EINVAL;
	if (choice >= 0 && text_equal(names[choice], "events")) {
		if (!count_events) {
			error_fill(err, -EINVAL, "bad 'value': there are no events to count here");
			return error_hint(err, "a stored profile of the kind remote has them");
		}
		*count_events = true;
	}
	if (choice >= 0)
		options->value = values[choice];
	options->max_nodes = max_nodes;
	options->title = api_param(request, "title");
	options->budget = &request->budget;
	return 0;
}

int params_read_path(const struct api_request *request, struct zoom_path *path,
		     struct write_options *options, struct error *err)
{
	json_auto_t *names = json_loads(api_param(request, "path") ?: "[]", 0, NULL);
	json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		if (json_is_string(name))
			vec_push(&path->names,
				 arena_strdup(&path->strings, json_string_value(name)));
	if (!json_is_array(names) || path->names.count != json_array_size(names)) {
		error_fill(err, -EINVAL, "bad 'path': it is not a JSON array of names");
		return error_hint(err, "write it like [\"main\",\"serve\"]");
	}
	options->path = path->names.items;
	options->path_length = path->names.count;
	return 0;
}

void zoom_path_free(struct zoom_path *path)
{
	arena_free(&path->strings);
	vec_free(&path->names);
}

int params_read_frequency(const struct api_request *request, double *frequency, struct error *err)
{
	if (!api_param(request, "frequency"))
		return 0;
	if (api_param_number(request, "frequency", frequency, err) < 0)
		return -EINVAL;
	if (*frequency >= 0.001 && *frequency <= MAX_FREQUENCY)
		return 0;
	error_fill(err, -EINVAL, "bad 'frequency': %g is out of range", *frequency);
	return error_hint(err, "give the samples a second that the file was taken at, such as 99");
}

static int read_code_rule(const struct api_request *request, const char *name, bool own,
			  struct code_rules *rules, struct error *err)
{
	const char *text = api_param(request, name);

	if (text && code_rules_add(rules, text, own, err) < 0)
		return error_wrap(err, "bad '%s'", name);
	return 0;
}

int params_read_code(const struct api *api, const struct api_request *request,
		     struct frame_filter *filter, struct error *err)
{
	static const char *const codes[] = { "all", "own", NULL };
	int own = 0, hide = filter->hide_interpreter;

	if (api_param_choice(request, "code", codes, &own, err) < 0 ||
	    api_param_choice(request, "interpreter", show_or_hide, &hide, err) < 0 ||
	    read_code_rule(request, "own_code", true, &filter->rules, err) < 0 ||
	    read_code_rule(request, "library_code", false, &filter->rules, err) < 0)
		return error_code(err->code);
	filter->own_code = own;
	filter->hide_interpreter = hide;
	return api && api->code ? code_settings_give_rules(api->code, &filter->rules, err) : 0;
}

int params_read_filter(const struct api *api, const struct api_request *request,
		       struct frame_filter *filter, struct error *err)
{
	if (params_read_pattern(request, "focus", &filter->focus, err) < 0 ||
	    params_read_pattern(request, "ignore", &filter->ignore, err) < 0 ||
	    params_read_pattern(request, "hide", &filter->hide, err) < 0)
		return error_code(err->code);
	return params_read_code(api, request, filter, err);
}

int params_answer_file(const struct api_file *file, const struct frame_filter *filter,
		       const struct budget *budget, struct query_profile *answer, struct error *err)
{
	if (code_rules_apply(&filter->rules, file->profile, budget, err) < 0 ||
	    frame_filter_apply(filter, file->profile, budget, &answer->profile, err) < 0)
		return error_code(err->code);
	answer->extent.total = profile_total(answer->profile);
	answer->extent.interpreted = profile_is_interpreted(file->profile);
	return 0;
}

int params_filter_file(const struct api_request *request, const struct api_file *file,
		       struct profile **ret, struct error *err)
{
	AUTO(query_profile) struct query_profile answer = {};
	AUTO(frame_filter) struct frame_filter filter = {};

	if (params_read_filter(NULL, request, &filter, err) < 0 ||
	    params_answer_file(file, &filter, &request->budget, &answer, err) < 0)
		return error_code(err->code);
	*ret = MOVE(answer.profile);
	return 0;
}

int params_check_window(struct window window, const char *from, const char *to, struct error *err)
{
	if (window.from < window.to)
		return 0;
	error_fill(err, -EINVAL, "'%s' (%s) is not before '%s' (%s)", from,
		   format_time(window.from).text, to, format_time(window.to).text);
	return error_hint(err, "give a window such as %s=now-2h and %s=now-1h", from, to);
}

static int read_window(const struct api_request *request, struct window *window, struct error *err)
{
	window->to = request->now;
	if (api_param_time(request, "to", &window->to, err) < 0)
		return -EINVAL;
	window->from = request->now - DEFAULT_WINDOW;
	if (window->from >= window->to)
		window->from = window->to - DEFAULT_WINDOW;
	if (api_param_time(request, "from", &window->from, err) < 0)
		return -EINVAL;
	return params_check_window(*window, "from", "to", err);
}

int params_read_query(const struct api *api, const struct api_request *request, struct query *query,
		      struct error *err)
{
	const char *group_by = api_param(request, "group_by");
	const char *kind = api_param(request, "kind");
	int hide_idle = query->hide_idle;

	query->kind = KIND_CPU;
	query->budget = &request->budget;
	if (kind && source_find_kind(api->source, kind, &query->kind, err) < 0)
		return err->code == -EINVAL ? error_wrap(err, "bad 'kind'") : error_code(err->code);
	if (read_window(request, &query->window, err) < 0 ||
	    params_read_selector(request, "match", &query->selector, err) < 0 ||
	    params_read_filter(api, request, &query->filter, err) < 0 ||
	    api_param_choice(request, "idle", show_or_hide, &hide_idle, err) < 0)
		return error_code(err->code);
	query->hide_idle = hide_idle;
	if (group_by && query_group_by(query, group_by, err) < 0)
		return error_wrap(err, "bad 'group_by'");
	return 0;
}

int api_need_store(const struct api *api, struct error *err)
{
	if (api->store_unread) {
		error_fill(err, -ENOTSUP, "this daemon only reads the fleet");
		return error_hint(err,
				  "send it to a host's daemon, or give this one --ship-to too");
	}
	if (api->store)
		return 0;
	error_fill(err, -ENOTSUP, "this daemon has no store of its own to write to");
	return error_hint(err, "send it to the daemon of one host");
}
