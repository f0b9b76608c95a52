/* `stalls`: the longest waits and busy stretches of a selection, with repeats in groups. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "show.h"
#include "stalls/find.h"

#define USUAL_GROUPS "10"
#define EXPLAINED    3 /* groups whose stacks are shown */
#define CALLERS	     5
#define CALLEES	     2

static void print_table(const json_t *groups)
{
	AUTO(table) struct table table = { .columns = "rlllll" };
	json_t *group;
	size_t i;

	table_head(&table, "LONGEST|AT|SERVICE|THREAD|CAUSE|STALLS");
	json_array_foreach(groups, i, group) {
		const json_t *longest = json_object_get(group, "longest");
		const json_t *labels = json_object_get(longest, "labels");

		table_styled(&table, STYLE_BOLD, "%s%s",
			     show_seconds(number_of(longest, "duration")).text,
			     json_is_true(json_object_get(longest, "ongoing")) ? " so far" : "");
		table_cell(&table, "%s", show_instant(number_of(longest, "start")).text);
		table_cell(&table, "%s", text_of(labels, "service"));
		table_cell(&table, "%s", text_of(labels, "thread"));
		table_cell(&table, "%s", text_of(longest, "cause"));
		table_cell(&table, "%s", text_of(group, "summary"));
	}
	table_print(&table);
}

/* The frames beneath the function that a stack goes by are a runtime's, a library's or the
 * kernel's. The nearest few say enough. */
static void print_stack(const json_t *stall, const char *stack_key, const char *function_key)
{
	const json_t *stack = json_object_get(stall, stack_key);
	size_t end = json_array_size(stack);
	json_auto_t *path = json_array();

	while (end &&
	       !json_equal(json_array_get(stack, end - 1), json_object_get(stall, function_key)))
		end--;
	for (size_t i = end - MIN(end, CALLERS + 1); i < MIN(end + CALLEES, json_array_size(stack));
	     i++)
		json_array_append(path, json_array_get(stack, i));
	print_path(path);
}

static void print_explanation(const json_t *group)
{
	const json_t *longest = json_object_get(group, "longest");

	putchar('\n');
	print_line(STYLE_BOLD, "%s: %s", text_of(json_object_get(longest, "labels"), "service"),
		   text_of(group, "summary"));
	print_line(STYLE_PLAIN, "%s", text_of(group, "explanation"));
	if (!text_equal(text_of(json_object_get(longest, "labels"), "wait"), "runqueue"))
		print_stack(longest, "stack", "function");
	if (*text_of(longest, "other_function")) {
		print_line(STYLE_PLAIN, "Meanwhile:");
		print_stack(longest, "other_stack", "other_function");
	}
}

static void print_next_step(const json_t *stall)
{
	const json_t *labels = json_object_get(stall, "labels");
	const char *chosen = *text_of(labels, "pid") ? "pid" : "service";
	double start = number_of(stall, "start");

	print_line(STYLE_DIM,
		   "The longest, thread by thread: smolder chart --%s %s --from %s --to %s", chosen,
		   text_of(labels, chosen), show_instant(start - 1).text,
		   show_instant(start + fmin(number_of(stall, "duration"), 58) + 1).text);
}

static void print_unseen(const json_t *reply)
{
	double threshold = number_of(reply, "threshold"), parked = number_of(reply, "parked");

	if (threshold > to_seconds(STALL_MIN_LENGTH))
		print_line(STYLE_WARNING,
			   "There were so many waits that some under %s were only sampled: shorter "
			   "stalls may be missing.",
			   show_seconds(threshold).text);
	if (parked >= to_seconds(STALL_MIN_LENGTH))
		print_line(STYLE_PLAIN,
			   "Goroutines or async tasks waited %s in all, which stalls no thread: "
			   "smolder top --kind await shows where.",
			   show_seconds(parked).text);
}

static void print_stalls(const json_t *reply)
{
	const json_t *groups = json_object_get(reply, "groups");
	const json_t *coverage = json_object_get(reply, "coverage");
	const json_t *longest = json_object_get(json_array_get(groups, 0), "longest");
	double more = number_of(reply, "group_count") - (double)json_array_size(groups);

	print_line(STYLE_BOLD, "%s from %s to %s", longest ? "Stalls" : "No stalls",
		   show_time(number_of(coverage, "requested_from")).text,
		   show_time(number_of(coverage, "requested_to")).text);
	if (!(number_of(coverage, "covered_seconds") > 0))
		print_line(STYLE_WARNING, "Nothing was collected in that time.");
	print_unseen(reply);
	if (!longest)
		return;
	putchar('\n');
	print_table(groups);
	if (more > 0)
		print_line(STYLE_DIM, "… and %.0f shorter; --limit shows more", more);
	for (size_t i = 0; i < MIN(json_array_size(groups), EXPLAINED); i++)
		print_explanation(json_array_get(groups, i));
	putchar('\n');
	print_next_step(longest);
}

int command_stalls(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/stalls");

	if (!flag_value(invocation, "json"))
		call_set(&call, "limit", USUAL_GROUPS);
	if (call_select(&call, invocation, err) < 0)
		return -EINVAL;
	return show_query(invocation, &call, print_stalls, err);
}
