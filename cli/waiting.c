/* `waiting`: what a selection mainly waits for, and the peers that it calls. */
#include "waiting.h"

#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "profile/kind.h"
#include "show.h"

static void print_answer(const json_t *answer)
{
	const json_t *stacks = json_object_get(answer, "stacks");
	AUTO(buf) struct buf match = {};
	AUTO(buf) struct buf service = {};

	add_shell_word(&match, text_of(stacks, "match"));
	add_shell_word(&service, text_of(answer, "peer_service"));
	print_line(STYLE_BOLD, "%s", text_of(answer, "summary"));
	print_line(STYLE_DIM, "  Its stacks: smolder top --kind %s --match %s",
		   text_of(stacks, "kind"), buf_text(&match));
	if (*text_of(answer, "peer_service"))
		print_line(STYLE_DIM, "  The peer:   smolder top --kind wall --service %s",
			   buf_text(&service));
}

static void print_peers(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rrrll" };
	json_t *peer;
	size_t i;

	table_head(&table, "TIME|CALLS|A CALL|SERVICE|PEER");
	json_array_foreach(json_object_get(reply, "peers"), i, peer) {
		const char *bound = json_is_true(json_object_get(peer, "overlapping")) ? "≥ " : "";
		const char *service = text_of(peer, "peer_service");
		double time = number_of(peer, "total"), calls = number_of(peer, "events");

		table_cell(&table, "%s%s", bound, show_weight(reply, time).text);
		table_cell(&table, "%s", show_count(calls).text);
		table_cell(&table, "%s%s", bound, show_each(reply, time, calls).text);
		table_cell(&table, "%s", text_of(peer, "service"));
		table_cell(&table, "%s%s%s%s", text_of(peer, "peer"), *service ? " (" : "", service,
			   *service ? ")" : "");
	}
	putchar('\n');
	table_print(&table);
	print_unlisted(reply, "peer_count", i);
}

static void print_waiting(const json_t *reply)
{
	const json_t *answer = json_object_get(reply, "answer");
	double requests = number_of(json_is_object(answer) ? answer : reply, "requests");

	if (json_is_object(answer))
		print_answer(answer);
	else
		print_line(STYLE_BOLD, "Nothing in this selection waited, but for work.");
	if (requests > 0)
		print_line(STYLE_PLAIN, "It served %s.", show_counted(requests, "request").text);
	if (json_is_object(answer) && !json_array_size(json_object_get(reply, "peers")))
		return;
	putchar('\n');
	print_window(reply);
	print_caveats(reply);
	if (json_array_size(json_object_get(reply, "peers")))
		print_peers(reply);
}

int command_waiting(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/waiting");

	if (call_select(&call, invocation, err) < 0 || send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_waiting, err);
}

int lead_with_waiting(const struct invocation *invocation, const struct call *top,
		      struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/waiting");
	const struct kind *kind = kind_known(api_param(&top->request, "kind") ?: "");
	const json_t *answer;

	if ((kind != KIND_WALL && kind != KIND_OFFCPU) || flag_value(invocation, "json"))
		return 0;
	call_inherit(&call, top, "from to match focus ignore hide own_code library_code");
	if (send_once(invocation, &call, err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	answer = json_object_get(call.json, "answer");
	if (json_is_object(answer)) {
		print_answer(answer);
		putchar('\n');
	}
	return 0;
}
