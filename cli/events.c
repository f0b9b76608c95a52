/* `events`: a selection's crashes and OOM kills. */
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "show.h"

#define USUAL_EVENTS "20"
#define EXPLAINED    3 /* events whose stacks are shown */

static const char *service_of(const json_t *event)
{
	return text_of(json_object_get(event, "labels"), "service");
}

/* The caller frees it. */
static char *cause_of(const json_t *event)
{
	const json_t *sender = json_object_get(event, "sender");

	if (!json_is_object(sender))
		return xstrdup(text_of(event, "cause"));
	return xasprintf("%s from %s", text_of(event, "cause"),
			 *text_of(sender, "name") ? text_of(sender, "name") : "outside");
}

static void print_table(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "lllrll" };
	double listed = 0;
	json_t *event;
	size_t i;

	table_head(&table, "TIME|EVENT|SERVICE|PID|CAUSE|IN");
	json_array_foreach(json_object_get(reply, "events"), i, event) {
		AUTO_FREE char *cause = cause_of(event);
		double count = number_of(event, "count");

		listed += count;
		table_cell(&table, "%s", show_instant(number_of(event, "time")).text);
		table_styled(&table, STYLE_WORSE, "%s%s%s", text_of(event, "event"),
			     count > 1 ? " ×" : "", count > 1 ? show_count(count).text : "");
		table_cell(&table, "%s", service_of(event));
		table_cell(&table, "%s", text_of(json_object_get(event, "labels"), "pid"));
		table_cell(&table, "%s", cause);
		table_cell(&table, "%s", text_of(event, "function"));
	}
	table_print(&table);
	print_unlisted(reply, "event_count", (size_t)listed);
}

static bool is_repeat(const json_t *events, size_t index)
{
	const json_t *event = json_array_get(events, index);

	for (size_t i = 0; i < index; i++) {
		const json_t *other = json_array_get(events, i);

		if (text_equal(service_of(event), service_of(other)) &&
		    text_equal(text_of(event, "cause"), text_of(other, "cause")) &&
		    text_equal(text_of(event, "function"), text_of(other, "function")))
			return true;
	}
	return false;
}

static void print_explanation(const json_t *event)
{
	const json_t *before = json_object_get(event, "before");

	putchar('\n');
	print_line(STYLE_BOLD, "%s, at %s", service_of(event),
		   show_instant(number_of(event, "time")).text);
	print_line(STYLE_PLAIN, "%s", text_of(event, "summary"));
	print_path(json_object_get(event, "stack"));
	print_line(STYLE_DIM, "Its last seconds: smolder chart --match %s --from %s --to %s",
		   shell_word(text_of(before, "match")).text,
		   show_instant(number_of(before, "from")).text,
		   show_instant(number_of(before, "to")).text);
	if (text_equal(text_of(event, "event"), "oom_kill"))
		print_line(STYLE_DIM, "How it grew: smolder memory --service %s",
			   shell_word(service_of(event)).text);
}

static void print_events(const json_t *reply)
{
	const json_t *events = json_object_get(reply, "events");
	const json_t *coverage = json_object_get(reply, "coverage");

	print_line(STYLE_BOLD, "%s from %s to %s",
		   json_array_size(events) ? "Crashes and OOM kills" : "No crashes or OOM kills",
		   show_time(number_of(coverage, "requested_from")).text,
		   show_time(number_of(coverage, "requested_to")).text);
	if (!(number_of(coverage, "covered_seconds") > 0))
		print_line(STYLE_WARNING, "Nothing was collected in that time.");
	if (!json_array_size(events))
		return;
	putchar('\n');
	print_table(reply);
	for (size_t i = 0, shown = 0; i < json_array_size(events) && shown < EXPLAINED; i++) {
		if (is_repeat(events, i))
			continue;
		print_explanation(json_array_get(events, i));
		shown++;
	}
}

int command_events(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/events");

	if (!flag_value(invocation, "json")) {
		call_set(&call, "limit", USUAL_EVENTS);
		call_hide_interpreter(&call, invocation);
	}
	if (call_select(&call, invocation, err) < 0)
		return -EINVAL;
	return show_query(invocation, &call, print_events, err);
}
