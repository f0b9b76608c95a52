#include "flame.h"

#include "base/text.h"
#include "progress.h"
#include "show.h"
#include "spelling.h"

#define MAX_BUILDS "1000"

static bool selects(const char *param)
{
	static const char *const names[] = { "kind", "from", "to", "match", "idle" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equal(param, names[i]))
			return true;
	return false;
}

/* A file cannot be asked what it holds, so a route that reads no stack is. */
static bool ask_about(struct client *client, const struct call *profile, struct call *call)
{
	struct error ignored;

	vec_for_each(param, &profile->request.params)
		if (selects(param->name))
			call_set(call, param->name, param->value);
	return client_send(client, call, &ignored) >= 0 && call_parse(call, &ignored) >= 0;
}

static void warn_of_releases(struct client *client, const struct call *profile)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/series");
	AUTO(map) struct map services = {};
	bool first = true;
	json_t *series;
	size_t i;

	call_set(&call, "group_by", "service,release");
	call_set(&call, "limit", MAX_BUILDS);
	if (!ask_about(client, profile, &call))
		return;
	json_array_foreach(json_object_get(call.json, "series"), i, series) {
		const json_t *labels = json_object_get(series, "labels");

		if (*text_of(labels, "release"))
			map_insert(&services, hash_string(text_of(labels, "service"), 0), &first);
		if (first)
			continue;
		print_note("the selection has several releases of '%s', and a function has lines "
			   "only from its newest; -m '{release=\"...\"}' selects one",
			   text_of(labels, "service"));
		return;
	}
}

static void describe(struct client *client, const struct call *profile, const char *path)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/labels");
	double idle;

	if (!ask_about(client, profile, &call))
		return;
	idle = number_of(call.json, "idle_hidden");
	if (!(number_of(call.json, "total") > 0))
		print_note("warning: the selection holds no samples");
	else if (path)
		print_note("wrote %s: %s in %s", path,
			   show_weight(call.json, number_of(call.json, "total")).text,
			   show_counted(number_of(call.json, "samples"), "sample").text);
	if (idle > 0)
		print_note("left out %s of idle threads' waiting; --idle includes it",
			   show_weight(call.json, idle).text);
	check_spelling(client, profile, !(number_of(call.json, "total") > 0));
}

int write_selection(struct client *client, const struct invocation *invocation, struct call *call,
		    const struct output *output, struct error *err)
{
	AUTO(progress) struct progress *progress = progress_begin(0, "Working");

	call_set(call, "format", output->format->name);
	if (is_picture(output->format))
		call_hide_idle(call, invocation);
	hide_interpreter_in(output, call, invocation);
	if (call_select(call, invocation, err) < 0 || client_send(client, call, err) < 0)
		return error_code(err->code);
	progress_end(MOVE(progress));
	if (write_output(output->path, &call->reply.body, err) < 0)
		return error_code(err->code);
	describe(client, call, output->path);
	if (output->format->detailed)
		warn_of_releases(client, call);
	return 0;
}

static int write_file(const struct invocation *invocation, struct call *call,
		      const struct output *output, struct error *err)
{
	AUTO(profile_file) struct profile_file input = {};

	call_set(call, "format", output->format->name);
	call_forward_flags(call, invocation);
	hide_interpreter_in(output, call, invocation);
	input.lines = format_has_lines(output->format) && !flag_value(invocation, "invert") &&
		      !flag_value(invocation, "fold-recursion");
	if (read_profile_file(invocation, invocation->arguments.items[0], &input, err) < 0 ||
	    api_file_profile(&input.file, &call->request, &call->reply, err) < 0)
		return error_code(err->code);
	return write_output(output->path, &call->reply.body, err);
}

int command_flame(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/profile");
	AUTO(client) struct client client = {};
	struct output output;

	if (choose_output(invocation, "format", NULL, &output, err) < 0)
		return error_code(err->code);
	if (invocation->arguments.count)
		return write_file(invocation, &call, &output, err);
	if (client_open(invocation, STORE_READ, &client, err) < 0)
		return error_code(err->code);
	return write_selection(&client, invocation, &call, &output, err);
}
