/* `capture` and `captures`: time-ordered recordings. */
#include <stdio.h>

#include "client.h"
#include "files.h"
#include "progress.h"
#include "show.h"

#define POLL_INTERVAL (200 * MILLISECOND)

/* Waits while it is still being recorded. */
static int download(struct client *client, const struct invocation *invocation, int64_t id,
		    const struct output *output, int64_t expected, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/api/v1/captures/%lld", (long long)id);
	AUTO(call) struct call call = call_new(API_GET, path);
	AUTO(progress) struct progress *progress = progress_begin(expected, "Recording");
	struct timespec interval = to_timespec(POLL_INTERVAL);

	call_set(&call, "format", output->format->name);
	if (invocation->arguments.count)
		call_forward_flags(&call, invocation);
	hide_interpreter_in(output, &call, invocation);
	do {
		if (client_send(client, &call, err) < 0)
			return error_code(err->code);
	} while (call.reply.pending && nanosleep(&interval, NULL) == 0);
	progress_end(MOVE(progress));
	if (write_output(output->path, &call.reply.body, err) < 0)
		return error_code(err->code);
	if (output->path)
		print_note("wrote capture %lld to %s", (long long)id, output->path);
	return 0;
}

int command_capture(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_POST, "/api/v1/captures");
	AUTO(client) struct client client = {};
	struct output output;
	double seconds = 0;

	if (!flag_value(invocation, "pid")) {
		error_fill(err, -EINVAL, "'capture' needs --pid PID");
		return error_hint(err, "'smolder labels pid' lists the busiest processes");
	}
	call_forward_flags(&call, invocation);
	call_set(&call, "frequency", flag_value(invocation, "frequency"));
	if (choose_output(invocation, "format", "capture.html", &output, err) < 0 ||
	    api_param_number(&call.request, "seconds", &seconds, err) < 0 ||
	    client_open(invocation, STORE_READ, &client, err) < 0 ||
	    client_send(&client, &call, err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	return download(&client, invocation, (int64_t)number_of(call.json, "id"), &output,
			(int64_t)(seconds * SECOND), err);
}

static void print_captures(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rllrrl" };
	json_t *capture;
	size_t i;

	table_head(&table, "ID|STATE|START|LENGTH|SAMPLES|LABELS");
	json_array_foreach(json_object_get(reply, "captures"), i, capture) {
		AUTO(buf) struct buf labels = {};
		const char *name;
		json_t *value;

		json_object_foreach(json_object_get(capture, "labels"), name, value)
			buf_printf(&labels, "%s%s=%s", labels.size ? " " : "", name,
				   json_string_value(value) ?: "");
		table_cell(&table, "%.0f", number_of(capture, "id"));
		table_cell(&table, "%s", text_of(capture, "state"));
		table_cell(&table, "%s", show_time(number_of(capture, "start")).text);
		table_cell(&table, "%s", show_seconds(number_of(capture, "seconds")).text);
		table_cell(&table, "%s", show_count(number_of(capture, "samples")).text);
		table_cell(&table, "%s", buf_text(&labels));
	}
	if (i > 0)
		table_print(&table);
	else
		print_line(STYLE_WARNING, "There are no captures; 'smolder capture' records one.");
}

int command_captures(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/captures");
	AUTO(client) struct client client = {};
	struct output output;
	int64_t id;

	if (invocation->arguments.count == 0) {
		if (send_once(invocation, &call, err) < 0)
			return error_code(err->code);
		return show_reply(invocation, &call, print_captures, err);
	}
	if (parse_integer(invocation->arguments.items[0], 0, INT64_MAX, &id, err) < 0)
		return error_wrap(err, "bad capture ID");
	if (choose_output(invocation, "format", NULL, &output, err) < 0 ||
	    client_open(invocation, STORE_READ, &client, err) < 0)
		return error_code(err->code);
	return download(&client, invocation, id, &output, 0, err);
}
