/* `heatmap` and `chart`: pictures of the fine times. */
#include "client.h"
#include "files.h"
#include "progress.h"
#include "query/selector.h"
#include "show.h"

static int download(const struct invocation *invocation, struct call *call,
		    const struct output *output, struct error *err)
{
	AUTO(client) struct client client = {};
	AUTO(progress) struct progress *progress = progress_begin(0, "Working");

	call_set(call, "format", output->format->name);
	if (client_open(invocation, STORE_READ, &client, err) < 0 ||
	    client_send(&client, call, err) < 0)
		return error_code(err->code);
	progress_end(MOVE(progress));
	if (write_output(output->path, &call->reply.body, err) < 0)
		return error_code(err->code);
	if (output->path)
		print_note("wrote %s", output->path);
	return 0;
}

int command_heatmap(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/heatmap");
	struct output output;

	call_hide_idle(&call, invocation);
	if (choose_output(invocation, "format", "heatmap.svg", &output, err) < 0 ||
	    call_select(&call, invocation, err) < 0)
		return error_code(err->code);
	return download(invocation, &call, &output, err);
}

int command_chart(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/chart");
	AUTO(selector) struct selector selector = {};
	AUTO(buf) struct buf match = {};
	const char *pid = flag_value(invocation, "pid");
	struct output output;

	if (choose_output(invocation, "format", "chart.html", &output, err) < 0 ||
	    call_select(&call, invocation, err) < 0 ||
	    selector_parse(&selector, api_param(&call.request, "match"), err) < 0)
		return error_code(err->code);
	if (pid) {
		selector_require(&selector, "pid", pid);
		selector_format(&selector, &match);
		call_set(&call, "match", buf_text(&match));
	}
	return download(invocation, &call, &output, err);
}
