/* `top`: the table of functions, and the hot spot. */
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "files.h"
#include "function.h"
#include "holders.h"
#include "languages/spelling.h"
#include "show.h"
#include "waiting.h"

#define TOP_ROWS "20"

static void print_hot_spot(const json_t *spot)
{
	AUTO(buf) struct buf name = {};

	if (!json_is_object(spot))
		return;
	putchar('\n');
	print_line(STYLE_BOLD, "Hot spot: %s", name_shorten(text_of(spot, "function"), &name));
	print_line(STYLE_PLAIN, "%s", text_of(spot, "summary"));
	print_line_doubt(spot);
	print_path(json_object_get(spot, "path"));
}

static void print_groups(const json_t *reply)
{
	bool has_events = *text_of(reply, "event");
	AUTO(table) struct table table = { .columns = has_events ? "rrrrl" : "rrl" };
	json_t *group, *value;
	size_t listed, i;

	table_styled(&table, STYLE_BOLD, "%s", weight_heading(reply));
	table_head(&table, "SHARE");
	table_events_head(&table, reply);
	table_head(&table, "GROUP");
	json_array_foreach(json_object_get(reply, "groups"), listed, group) {
		double total = number_of(group, "total");
		AUTO(buf) struct buf name = {};

		json_array_foreach(json_object_get(group, "values"), i, value)
			buf_printf(&name, "%s%s", i ? " → " : "", json_string_value(value) ?: "");
		table_cell(&table, "%s", show_weight(reply, total).text);
		table_cell(&table, "%s", show_share(total, number_of(reply, "total")).text);
		table_events(&table, reply, total, number_of(group, "events"));
		table_cell(&table, "%s", buf_text(&name));
	}
	if (listed == 0)
		return;
	putchar('\n');
	table_print(&table);
	print_unlisted(reply, "group_count", listed);
}

static void print_top(const json_t *reply)
{
	AUTO(table) struct table table = {};
	const json_t *functions = json_object_get(reply, "functions");
	json_t *function;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	if (json_array_size(functions) == 0)
		return;
	print_groups(reply);
	putchar('\n');
	table_function_head(&table, reply);
	json_array_foreach(functions, i, function)
		table_function_row(&table, reply, function);
	table_print(&table);
	print_unlisted(reply, "function_count", i);
	if (json_is_true(json_object_get(reply, "interpreter_hidden")))
		print_line(STYLE_DIM, "The interpreter's time counts towards the functions that it "
				      "ran; --interpreter lists its own.");
	print_hot_spot(json_object_get(reply, "hot_spot"));
}

static int top_of_file(const struct invocation *invocation, struct call *call, struct error *err)
{
	AUTO(profile_file) struct profile_file input = { .lines = true };

	if (read_profile_file(invocation, invocation->arguments.items[0], &input, err) < 0)
		return error_code(err->code);
	count_true_samples(&input, 1);
	if (api_file_top(&input.file, &call->request, &call->reply, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, call, print_top, err);
}

int command_top(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/top");

	if (!flag_value(invocation, "json"))
		call_set(&call, "limit", TOP_ROWS);
	call_set(&call, "lines", "true");
	call_hide_idle(&call, invocation);
	call_hide_interpreter(&call, invocation);
	/* All of a runtime's tasks park in one function of its own, which would head every table.
	 */
	if (text_equal(flag_value(invocation, "kind") ?: "", "await") &&
	    !flag_value(invocation, "code"))
		call_set(&call, "code", "own");
	if (call_select(&call, invocation, err) < 0)
		return error_code(err->code);
	if (invocation->arguments.count)
		return top_of_file(invocation, &call, err);
	if (lead_with_waiting(invocation, &call, err) < 0 ||
	    show_query(invocation, &call, print_top, err) < 0)
		return error_code(err->code);
	return show_main_holders(invocation, &call, err);
}
