/* `holders`: who held the locks that a selection waited for. */
#include "holders.h"

#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "show.h"

/* Under a table of functions, the holders are listed if they caused this much of its total. */
#define WORTH_LISTING 0.05
#define BRIEF_ROWS    "3"

/* Returns how many rows it printed: those with at least this share of the total. */
static size_t print_table(const json_t *reply, double least_share)
{
	AUTO(table) struct table table = { .columns = "rrll" };
	json_t *holder;
	size_t i;

	table_head(&table, "WAITED|SHARE|WAITER|LOCK RELEASED BY");
	json_array_foreach(json_object_get(reply, "holders"), i, holder) {
		const char *service = text_of(holder, "service");
		const char *waiting = text_of(holder, "waiter_service");
		double total = number_of(holder, "total");

		if (i > 0 && total < least_share * number_of(reply, "total"))
			break;
		table_cell(&table, "%s", show_weight(reply, total).text);
		table_cell(&table, "%s", show_share(total, number_of(reply, "total")).text);
		table_cell(&table, "%s: %.80s", waiting, text_of(holder, "waiter"));
		if (text_equal(service, waiting))
			table_cell(&table, "%s", text_of(holder, "place"));
		else
			table_cell(&table, "%s: %s", service, text_of(holder, "place"));
	}
	table_print(&table);
	return i;
}

static void print_holders(const json_t *reply)
{
	print_window(reply);
	print_caveats(reply);
	if (!json_array_size(json_object_get(reply, "holders")))
		return;
	putchar('\n');
	print_unlisted(reply, "holder_count", print_table(reply, 0));
	print_line(STYLE_DIM, "'smolder flame --kind holder' draws their stacks.");
}

int command_holders(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/holders");

	if (call_select(&call, invocation, err) < 0)
		return error_code(err->code);
	return show_query(invocation, &call, print_holders, err);
}

int show_main_holders(const struct invocation *invocation, const struct call *top,
		      struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/holders");
	const char *kind = text_of(top->json, "kind");

	if (!text_lists("wall,offcpu", ',', kind) || flag_value(invocation, "json") ||
	    flag_value(invocation, "focus") || flag_value(invocation, "ignore"))
		return 0;
	call_inherit(&call, top, "from to match own_code library_code");
	call_set(&call, "limit", BRIEF_ROWS);
	if (send_once(invocation, &call, err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	if (number_of(call.json, "total") <= WORTH_LISTING * number_of(top->json, "total"))
		return 0;
	putchar('\n');
	print_line(STYLE_BOLD, "Who held the locks");
	print_table(call.json, WORTH_LISTING);
	return 0;
}
