#include <math.h>
#include <stdio.h>

#include "client.h"
#include "show.h"

#define SERIES_COLUMNS "6"

static void print_series(const json_t *reply)
{
	const json_t *all = json_object_get(reply, "series");
	AUTO(buf) struct buf columns = {};
	AUTO(table) struct table table = {};
	json_t *series, *time;
	size_t i, step;

	print_window(reply);
	print_caveats(reply);
	if (json_array_size(all) == 0)
		return;
	buf_add_char(&columns, 'l');
	table_styled(&table, STYLE_BOLD, "FROM");
	json_array_foreach(all, i, series) {
		buf_add_char(&columns, 'r');
		table_styled(&table, STYLE_BOLD, "%s", text_of(series, "name"));
	}
	table.columns = buf_text(&columns);
	json_array_foreach(json_object_get(reply, "times"), step, time) {
		table_cell(&table, "%s",
			   (number_of(reply, "step") < 1 ? show_instant :
							   show_time)(json_number_value(time))
				   .text);
		json_array_foreach(all, i, series) {
			json_t *value = json_array_get(json_object_get(series, "values"), step);
			double weight = json_is_number(value) ? json_number_value(value) : NAN;

			table_cell(&table, "%s", show_weight(reply, weight).text);
		}
	}
	putchar('\n');
	table_print(&table);
}

/* A step that gives about a screenful, where the API's own suits a chart. */
static void choose_step(struct call *call)
{
	static const int64_t steps[] = { MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY };
	struct window window = { call->request.now - 15 * MINUTE, call->request.now };
	struct error ignored;
	char text[24];
	size_t i = 0;

	if (api_param(&call->request, "step") ||
	    api_param_time(&call->request, "from", &window.from, &ignored) < 0 ||
	    api_param_time(&call->request, "to", &window.to, &ignored) < 0 ||
	    window.to - window.from <= 5 * MINUTE)
		return;
	while (i + 1 < ARRAY_SIZE(steps) && (window.to - window.from) / steps[i] > 30)
		i++;
	snprintf(text, sizeof(text), "%dm", (int)(steps[i] / MINUTE));
	call_set(call, "step", text);
}

int command_series(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/series");

	if (!flag_value(invocation, "json"))
		call_set(&call, "limit", SERIES_COLUMNS);
	call_hide_idle(&call, invocation);
	if (call_select(&call, invocation, err) < 0)
		return -EINVAL;
	choose_step(&call);
	return show_query(invocation, &call, print_series, err);
}
