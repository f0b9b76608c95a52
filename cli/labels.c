#include <stdio.h>

#include "client.h"
#include "show.h"
#include "spelling.h"

#define SAMPLE_VALUES 6

static int ask_values(struct client *client, const struct invocation *invocation, const char *name,
		      struct call *call, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/api/v1/labels/%s/values", name);

	*call = call_new(API_GET, NULL);
	call->request.path = arena_strdup(&call->strings, path);
	if (label_check_name(name, err) < 0 || call_select(call, invocation, err) < 0 ||
	    client_send(client, call, err) < 0)
		return error_code(err->code);
	return call_parse(call, err);
}

static void print_values(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rrl" };
	json_t *value;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	table_styled(&table, STYLE_BOLD, "%s", weight_heading(reply));
	table_head(&table, "SHARE|VALUE");
	json_array_foreach(json_object_get(reply, "values"), i, value) {
		double total =
			json_number_value(json_array_get(json_object_get(reply, "totals"), i));

		table_cell(&table, "%s", show_weight(reply, total).text);
		table_cell(&table, "%s", show_share(total, number_of(reply, "total")).text);
		table_cell(&table, "%s", json_string_value(value) ?: "");
	}
	putchar('\n');
	if (i > 0)
		table_print(&table);
	else
		print_line(STYLE_WARNING, "Nothing here has the label %s.", text_of(reply, "name"));
}

static void add_label_row(struct table *table, const json_t *reply)
{
	const json_t *values = json_object_get(reply, "values");
	size_t count = json_array_size(values);
	AUTO(buf) struct buf heaviest = {};

	for (size_t i = 0; i < MIN(count, SAMPLE_VALUES); i++)
		buf_printf(&heaviest, "%s%s", i ? ", " : "",
			   json_string_value(json_array_get(values, i)) ?: "");
	table_cell(table, "%s", text_of(reply, "name"));
	table_cell(table, "%zu", count);
	table_cell(table, "%s%s", buf_text(&heaviest), count > SAMPLE_VALUES ? ", …" : "");
}

static int list_labels(struct client *client, const struct invocation *invocation,
		       struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/labels");
	AUTO(table) struct table table = { .columns = "lrl" };
	json_t *name;
	size_t i;

	if (call_select(&call, invocation, err) < 0 || client_send(client, &call, err) < 0 ||
	    show_reply(invocation, &call, print_caveats, err) < 0)
		return error_code(err->code);
	if (flag_value(invocation, "json"))
		return 0;
	table_head(&table, "LABEL|VALUES|HEAVIEST");
	json_array_foreach(json_object_get(call.json, "labels"), i, name) {
		AUTO(call) struct call values = {};

		if (ask_values(client, invocation, json_string_value(name) ?: "", &values, err) < 0)
			return error_code(err->code);
		add_label_row(&table, values.json);
	}
	if (i > 0)
		table_print(&table);
	return 0;
}

int command_labels(const struct invocation *invocation, struct error *err)
{
	AUTO(client) struct client client = {};
	AUTO(call) struct call call = {};

	if (client_open(invocation, STORE_READ, &client, err) < 0)
		return error_code(err->code);
	if (invocation->arguments.count == 0)
		return list_labels(&client, invocation, err);
	if (ask_values(&client, invocation, invocation->arguments.items[0], &call, err) < 0 ||
	    show_reply(invocation, &call, print_values, err) < 0)
		return error_code(err->code);
	if (json_array_size(json_object_get(call.json, "values")) == 0) {
		suggest_label(&client, &call, invocation->arguments.items[0]);
		check_spelling(&client, &call, !(number_of(call.json, "total") > 0));
	}
	return 0;
}
