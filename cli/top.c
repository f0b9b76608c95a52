/* `top` and `function`: tables of functions. */
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "files.h"
#include "show.h"

#define TOP_ROWS "20"

static void add_function_row(struct table *table, const json_t *reply, const json_t *function)
{
	double whole = number_of(reply, "total");
	double self = number_of(function, "self");
	double total = number_of(function, "total");

	table_cell(table, "%s", show_weight(reply, self).text);
	table_cell(table, "%s", show_share(self, whole).text);
	table_styled(table, STYLE_DIM, "±%s",
		     show_share(number_of(function, "self_margin"), whole).text);
	table_cell(table, "%s", show_weight(reply, total).text);
	table_cell(table, "%s", show_share(total, whole).text);
	table_function(table, function);
}

static void print_hot_spot(const json_t *spot)
{
	if (!json_is_object(spot))
		return;
	putchar('\n');
	print_line(STYLE_BOLD, "Hot spot: %s", text_of(spot, "function"));
	print_line(STYLE_PLAIN, "%s", text_of(spot, "summary"));
	print_path(json_object_get(spot, "path"));
}

static void print_unlisted(const json_t *reply, const char *count_key, size_t listed)
{
	double unlisted = number_of(reply, count_key) - (double)listed;

	if (unlisted > 0)
		print_line(STYLE_DIM, "… and %s more; --limit lists them.",
			   show_count(unlisted).text);
}

static void print_groups(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rrl" };
	json_t *group, *value;
	size_t listed, i;

	table_styled(&table, STYLE_BOLD, "%s", weight_heading(reply));
	table_head(&table, "SHARE|GROUP");
	json_array_foreach(json_object_get(reply, "groups"), listed, group) {
		double total = number_of(group, "total");
		AUTO(buf) struct buf name = {};

		json_array_foreach(json_object_get(group, "values"), i, value)
			buf_printf(&name, "%s%s", i ? " → " : "", json_string_value(value) ?: "");
		table_cell(&table, "%s", show_weight(reply, total).text);
		table_cell(&table, "%s", show_share(total, number_of(reply, "total")).text);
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
	AUTO(table) struct table table = { .columns = "rrrrrl" };
	const json_t *functions = json_object_get(reply, "functions");
	json_t *function;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	if (json_array_size(functions) == 0)
		return;
	print_groups(reply);
	putchar('\n');
	table_head(&table, "SELF|SELF%|MARGIN|TOTAL|TOTAL%|FUNCTION");
	json_array_foreach(functions, i, function)
		add_function_row(&table, reply, function);
	table_print(&table);
	print_unlisted(reply, "function_count", i);
	print_hot_spot(json_object_get(reply, "hot_spot"));
}

static int top_of_file(const struct invocation *invocation, struct call *call, struct error *err)
{
	AUTO(profile_file) struct profile_file input = {};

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
	call_hide_idle(&call, invocation);
	if (call_select(&call, invocation, err) < 0)
		return error_code(err->code);
	if (invocation->arguments.count)
		return top_of_file(invocation, &call, err);
	return show_query(invocation, &call, print_top, err);
}

static void print_neighbours(const json_t *reply, const char *key, const char *headings)
{
	AUTO(table) struct table table = { .columns = "rrl" };
	double whole = number_of(json_object_get(reply, "function"), "total");
	json_t *neighbour;
	size_t i;

	if (json_array_size(json_object_get(reply, key)) == 0)
		return;
	table_styled(&table, STYLE_BOLD, "%s", weight_heading(reply));
	table_head(&table, headings);
	json_array_foreach(json_object_get(reply, key), i, neighbour) {
		table_cell(&table, "%s", show_weight(reply, number_of(neighbour, "total")).text);
		table_cell(&table, "%s", show_share(number_of(neighbour, "total"), whole).text);
		table_function(&table, neighbour);
	}
	putchar('\n');
	table_print(&table);
}

static void print_function(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rrrrrl" };
	const json_t *function = json_object_get(reply, "function");
	json_t *namesake;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	putchar('\n');
	table_head(&table, "SELF|SELF%|MARGIN|TOTAL|TOTAL%|FUNCTION");
	add_function_row(&table, reply, function);
	json_array_foreach(json_object_get(reply, "namesakes"), i, namesake)
		add_function_row(&table, reply, namesake);
	table_print(&table);
	if (i > 0)
		print_line(STYLE_DIM,
			   "%zu functions have this name, and the first row is their sum.", i);
	if (*text_of(function, "file"))
		print_line(STYLE_DIM, "Defined at %s:%.0f", text_of(function, "file"),
			   json_number_value(json_object_get(function, "line")));
	print_neighbours(reply, "callers", "SHARE|CALLED BY");
	print_neighbours(reply, "callees", "SHARE|CALLS");
}

int command_function(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/function");

	call_set(&call, "name", invocation->arguments.items[0]);
	call_hide_idle(&call, invocation);
	if (call_select(&call, invocation, err) < 0 || send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_function, err);
}
