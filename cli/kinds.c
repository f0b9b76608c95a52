/* `kinds`: what has been measured in a window. */
#include <stdio.h>

#include "client.h"
#include "show.h"

static void print_kinds(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "lrlll" };
	json_t *kind;
	size_t i;

	table_head(&table, "KIND|AMOUNT|UNIT|OVER TIME|WHAT IT IS");
	json_array_foreach(json_object_get(reply, "kinds"), i, kind) {
		table_cell(&table, "%s", text_of(kind, "name"));
		table_cell(&table, "%s", show_weight(kind, number_of(kind, "total")).text);
		table_cell(&table, "%s", text_of(kind, "unit"));
		table_cell(&table, "%s", text_of(kind, "aggregation"));
		table_cell(&table, "%s", text_of(kind, "title"));
	}
	if (i > 0)
		table_print(&table);
	else
		print_caveats(reply);
}

int command_kinds(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/kinds");

	if (call_select(&call, invocation, err) < 0 || send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_kinds, err);
}
