#include "base/text.h"
#include "client.h"
#include "show.h"

static void add_verdict(struct table *table, const json_t *verdict)
{
	const json_t *first = json_array_get(json_object_get(verdict, "findings"), 0);
	bool regressed =
		text_equal(text_of(first, "direction"), "regressed") ||
		json_is_true(json_object_get(json_object_get(verdict, "memory"), "is_worse"));

	if (!json_is_object(verdict))
		table_styled(table, STYLE_DIM, "-");
	else
		table_styled(table, regressed ? STYLE_WORSE : STYLE_PLAIN, "%s, against %s: %s",
			     text_of(verdict, "verdict"), text_of(verdict, "base"),
			     text_of(verdict, "summary"));
}

static void print_releases(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "llllrl" };
	json_t *release;
	size_t i;

	table_head(&table, "SERVICE|RELEASE|FIRST SEEN|LAST SEEN|CPU|VERDICT");
	json_array_foreach(json_object_get(reply, "releases"), i, release) {
		table_cell(&table, "%s", text_of(release, "service"));
		table_cell(&table, "%s", text_of(release, "release"));
		table_cell(&table, "%s", show_time(number_of(release, "first_seen")).text);
		table_cell(&table, "%s", show_time(number_of(release, "last_seen")).text);
		table_cell(&table, "%s", show_seconds(number_of(release, "cpu") / SECOND).text);
		add_verdict(&table, json_object_get(release, "verdict"));
	}
	if (i > 0)
		table_print(&table);
	else
		print_line(STYLE_WARNING, "No release has been seen or announced.");
}

int command_releases(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/releases");

	call_forward_flags(&call, invocation);
	call_set(&call, "service", flag_value(invocation, "service"));
	if (invocation->arguments.count)
		call_set(&call, "service", invocation->arguments.items[0]);
	if (send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_releases, err);
}

static void print_announcement(const json_t *reply)
{
	print_line(STYLE_PLAIN, "Processes of %s that start from now on are release %s.",
		   text_of(reply, "service"), text_of(reply, "release"));
}

int command_release(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_POST, "/api/v1/releases");

	call_set(&call, "service", invocation->arguments.items[0]);
	call_set(&call, "release", invocation->arguments.items[1]);
	if (send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_announcement, err);
}
