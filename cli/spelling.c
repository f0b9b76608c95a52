#include "spelling.h"

#include "base/text.h"
#include "query/selector.h"
#include "terminal.h"

/* Looks for `typed` in one list of a labels route. Returns whether it is known to be missing. */
static bool suggest(struct client *client, const struct call *query, const char *path,
		    const char *member, const char *what, const char *typed)
{
	static const char *const window[] = { "kind", "from", "to" };
	AUTO(call) struct call call = call_new(API_GET, path);
	struct suggestion suggestion = { .typed = typed };
	struct error ignored;
	json_t *known;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(window); i++)
		call_set(&call, window[i], api_param(&query->request, window[i]));
	if (client_send(client, &call, &ignored) < 0 || call_parse(&call, &ignored) < 0)
		return false;
	json_array_foreach(json_object_get(call.json, member), i, known) {
		const char *text = json_string_value(known) ?: "";

		if (text_equal(text, typed))
			return false;
		suggestion_offer(&suggestion, text);
	}
	if (suggestion.best)
		print_note("this window has no %s '%s'; did you mean '%s'?", what, typed,
			   suggestion.best);
	return true;
}

bool suggest_label(struct client *client, const struct call *query, const char *name)
{
	return suggest(client, query, "/api/v1/labels", "labels", "label", name);
}

/* A value that a cap folded is missing, but not mistyped. */
static bool is_folded(const struct call *query, const char *label)
{
	json_t *name;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(query->json, "coverage"), "folded"), i,
			   name)
		if (text_equal(json_string_value(name) ?: "", label))
			return true;
	return false;
}

/* Returns whether the selection has data after all, of other kinds. */
static bool suggest_kinds(struct client *client, const struct call *query)
{
	static const char *const selection[] = { "from", "to", "match" };
	const char *asked = api_param(&query->request, "kind") ?: KIND_CPU->name;
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/kinds");
	AUTO(buf) struct buf names = {};
	struct error ignored;
	json_t *kind;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(selection); i++)
		call_set(&call, selection[i], api_param(&query->request, selection[i]));
	if (client_send(client, &call, &ignored) < 0 || call_parse(&call, &ignored) < 0)
		return false;
	json_array_foreach(json_object_get(call.json, "kinds"), i, kind) {
		if (text_equal(text_of(kind, "name"), asked))
			return false;
		buf_printf(&names, "%s%s", i ? ", " : "", text_of(kind, "name"));
	}
	if (i > 0)
		print_note("this selection has no %s, but has %s; choose one with --kind", asked,
			   buf_text(&names));
	return i > 0;
}

static void check_selector(struct client *client, const struct call *query)
{
	AUTO(selector) struct selector selector = {};
	struct error ignored;

	if (selector_parse(&selector, api_param(&query->request, "match"), &ignored) < 0)
		return;
	vec_for_each(matcher, &selector.matchers) {
		AUTO_FREE char *path = xasprintf("/api/v1/labels/%s/values", matcher->name);

		if (!is_folded(query, matcher->name) &&
		    !suggest_label(client, query, matcher->name) &&
		    matcher->relation == MATCH_EQUAL && *matcher->value)
			suggest(client, query, path, "values", matcher->name, matcher->value);
	}
}

void check_spelling(struct client *client, const struct call *query, bool found_nothing)
{
	AUTO_FREE char *groups = xstrdup(api_param(&query->request, "group_by") ?: "");
	char *rest = NULL;

	for (char *name = strtok_r(groups, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
		suggest_label(client, query, name);
	if (found_nothing && !suggest_kinds(client, query))
		check_selector(client, query);
}
