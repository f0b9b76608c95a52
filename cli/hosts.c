#include <math.h>

#include "client.h"
#include "show.h"

static void add_host(struct table *table, const json_t *host)
{
	double offset = number_of(host, "clock_offset");

	table_cell(table, "%s", text_of(host, "host"));
	table_cell(table, "%s", show_time(number_of(host, "last_heard")).text);
	table_cell(table, "%s", show_time(number_of(host, "newest")).text);
	table_cell(table, "%s", text_of(host, "version"));
	if (json_is_true(json_object_get(host, "silent")))
		table_styled(table, STYLE_WORSE, "silent");
	else if (json_is_true(json_object_get(host, "clock_wrong")))
		table_styled(table, STYLE_WORSE, "clock %s %s",
			     show_seconds(round(fabs(offset))).text,
			     offset > 0 ? "ahead" : "behind");
	else if (number_of(host, "behind") > 0)
		table_styled(table, STYLE_WARNING, "records behind: %s",
			     show_count(number_of(host, "behind")).text);
	else
		table_cell(table, "up to date");
}

static void print_hosts(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "lllll" };
	json_t *host;
	size_t i;

	table_head(&table, "HOST|LAST HEARD|NEWEST DATA|VERSION|STATE");
	json_array_foreach(json_object_get(reply, "hosts"), i, host)
		add_host(&table, host);
	if (i > 0)
		table_print(&table);
	else
		print_line(STYLE_WARNING, "No host has shipped yet; start one with --ship-to.");
}

int command_hosts(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/hosts");

	if (send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_hosts, err);
}
