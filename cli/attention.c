/* `attention`: what to look at first, and the command that shows more of each. */
#include <stdio.h>

#include "base/text.h"
#include "show.h"

static const struct {
	const char *topic, *command;
	bool takes_window;
} next_steps[] = {
	{ "death", "events", true },  { "regression", "diff", false },
	{ "memory", "memory", true }, { "waiting", "waiting", true },
	{ "stall", "stalls", true },
};

/* The window is given in full, so that the command shows the same thing when it is run later. */
static void print_next_step(const json_t *concern, const json_t *coverage)
{
	const char *release = text_of(json_object_get(concern, "detail"), "release");

	for (size_t i = 0; i < ARRAY_SIZE(next_steps); i++) {
		AUTO(buf) struct buf line = {};

		if (!text_equal(next_steps[i].topic, text_of(concern, "topic")))
			continue;
		buf_printf(&line, "smolder %s --service ", next_steps[i].command);
		add_shell_word(&line, text_of(concern, "service"));
		if (next_steps[i].takes_window) {
			buf_printf(&line, " --from %s --to %s",
				   show_time(number_of(coverage, "requested_from")).text,
				   show_time(number_of(coverage, "requested_to") + 1).text);
		} else {
			buf_add_text(&line, " --target-release ");
			add_shell_word(&line, release);
		}
		print_line(STYLE_DIM, "  %s", buf_text(&line));
	}
}

static void print_attention(const json_t *reply)
{
	const json_t *concerns = json_object_get(reply, "concerns");
	const json_t *coverage = json_object_get(reply, "coverage");
	json_t *concern;
	size_t i;

	print_line(STYLE_BOLD, "%s from %s to %s",
		   json_array_size(concerns) ? "What needs attention" : "Nothing stands out",
		   show_time(number_of(coverage, "requested_from")).text,
		   show_time(number_of(coverage, "requested_to")).text);
	if (!(number_of(coverage, "covered_seconds") > 0))
		print_line(STYLE_WARNING, "Nothing was collected in that time.");
	else if (!json_array_size(concerns))
		print_line(STYLE_DIM, "smolder top shows where the time went.");
	json_array_foreach(concerns, i, concern) {
		putchar('\n');
		print_line(STYLE_PLAIN, "%s", text_of(concern, "summary"));
		print_next_step(concern, coverage);
	}
	if (number_of(reply, "unlisted") > 0)
		print_line(STYLE_DIM, "… and %.0f more; --service narrows the list",
			   number_of(reply, "unlisted"));
}

int command_attention(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/attention");

	if (call_select(&call, invocation, err) < 0)
		return -EINVAL;
	return show_query(invocation, &call, print_attention, err);
}
