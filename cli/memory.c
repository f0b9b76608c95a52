/* `memory`: resident memory by service or by process, with its limit and its trend. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "show.h"

#define SPARK_WIDTH 24

/* From the first step that has any of the selection, so that all rows have one scale of time. */
static void add_spark(struct table *table, const json_t *series, const json_t *all)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const json_t *values = json_object_get(series, "values");
	const json_t *totals = json_object_get(all, "values");
	size_t first = 0, end = json_array_size(totals), width;
	AUTO(buf) struct buf spark = {};

	while (first < end && !json_is_number(json_array_get(totals, first)))
		first++;
	while (first < end && !json_is_number(json_array_get(totals, end - 1)))
		end--;
	width = MIN(end - first, SPARK_WIDTH);
	for (size_t bar = 0; bar < width; bar++) {
		double most = 0;

		for (size_t i = (end - first) * bar / width; i < (end - first) * (bar + 1) / width;
		     i++)
			most = fmax(most, json_number_value(json_array_get(values, first + i)));
		buf_add_text(&spark,
			     most > 0 ? bars[lround(7 * most / number_of(series, "peak"))] : " ");
	}
	table_cell(table, "%s", buf_text(&spark));
}

static void add_row(struct table *table, const char *name, const json_t *series, const json_t *all)
{
	const json_t *growth = json_object_get(series, "growth");
	bool is_gone = number_of(series, "last_seen") < number_of(all, "last_seen");
	bool has_ended = is_gone || json_is_true(json_object_get(growth, "ended"));

	table_cell(table, "%s", name);
	table_styled(table, STYLE_BOLD, "%s",
		     show_bytes(is_gone ? NAN : number_of(series, "last")).text);
	table_cell(table, "%s", show_bytes(number_of(series, "peak")).text);
	table_cell(table, "%s", show_bytes(number_of(series, "limit")).text);
	add_spark(table, series, all);
	if (json_is_object(growth))
		table_styled(table, STYLE_WORSE, "%s", has_ended ? "grew" : "growing");
	else
		table_cell(table, "%s",
			   !is_gone && json_is_true(json_object_get(series, "warming_up")) ?
				   "warming up?" :
				   "");
}

static void print_growth(const char *name, const json_t *growth)
{
	const json_t *heap = json_object_get(growth, "heap");
	struct shell_word service = shell_word(text_of(heap, "service"));

	putchar('\n');
	print_line(STYLE_BOLD, "%s %s", name, text_of(growth, "summary"));
	if (*text_of(heap, "function"))
		print_line(STYLE_DIM,
			   "Its source: smolder source %s --kind inuse_space --service %s --from "
			   "%s --to %s",
			   shell_word(text_of(heap, "function")).text, service.text,
			   show_instant(number_of(json_object_get(heap, "after"), "from")).text,
			   show_instant(number_of(json_object_get(heap, "after"), "to")).text);
	else if (json_is_object(heap))
		print_line(STYLE_PLAIN,
			   "%s They are in: smolder top --kind inuse_space --service %s",
			   text_of(growth, "advice"), service.text);
	else if (*text_of(growth, "advice"))
		print_line(STYLE_DIM, "%s See docs/pyroscope.md.", text_of(growth, "advice"));
}

static void print_growths(const json_t *reply)
{
	const json_t *growth = json_object_get(json_object_get(reply, "all"), "growth");
	const char *label = text_of(reply, "grouped_by");
	json_t *series;
	size_t i;

	if (*text_of(growth, "service")) {
		print_growth(text_of(growth, "service"), growth);
		return;
	}
	json_array_foreach(json_object_get(reply, "series"), i, series) {
		AUTO_FREE char *name = xasprintf("%s %s", label, text_of(series, "name"));

		if (json_is_object(json_object_get(series, "growth")))
			print_growth(text_equal(label, "service") ? text_of(series, "name") : name,
				     json_object_get(series, "growth"));
	}
}

static void print_memory(const json_t *reply)
{
	const json_t *list = json_object_get(reply, "series"), *all = json_object_get(reply, "all");
	AUTO(table) struct table table = { .columns = "lrrrll" };
	AUTO_FREE char *label = xstrdup(text_of(reply, "grouped_by"));
	json_t *series;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	if (!json_array_size(list))
		return;
	for (char *at = label; *at; at++)
		*at = (char)toupper(*at);
	table_styled(&table, STYLE_BOLD, "%s", label);
	table_head(&table, "LAST|PEAK|LIMIT|OVER TIME|TREND");
	json_array_foreach(list, i, series)
		add_row(&table, text_of(series, "name"), series, all);
	if (i > 1)
		add_row(&table, "all", all, all);
	putchar('\n');
	table_print(&table);
	print_growths(reply);
}

int command_memory(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/memory");

	if (call_select(&call, invocation, err) < 0)
		return -EINVAL;
	return show_query(invocation, &call, print_memory, err);
}
