/* `imports`: lists the stored imports, or deletes some. */
#include "base/text.h"
#include "client.h"
#include "show.h"

static void add_import(struct table *table, const json_t *import)
{
	AUTO(buf) struct buf amounts = {};
	AUTO(buf) struct buf labels = {};
	const char *name;
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(import, "kinds"), i, item)
		buf_printf(&amounts, "%s%s %s", i ? ", " : "", text_of(item, "kind"),
			   show_weight(item, number_of(item, "total")).text);
	json_object_foreach(json_object_get(import, "labels"), name, item)
		buf_printf(&labels, "%s%s=%s", labels.size ? " " : "", name,
			   json_string_value(item) ?: "");
	table_cell(table, "%.0f", number_of(import, "id"));
	table_cell(table, "%s", show_time(number_of(import, "time")).text);
	table_cell(table, "%s", buf_text(&amounts));
	table_cell(table, "%s", *text_of(import, "name") ? text_of(import, "name") : "-");
	table_cell(table, "%s", buf_text(&labels));
}

static void print_imports(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "lllll" };
	json_t *import;
	size_t i;

	table_head(&table, "ID|TIME|HOLDS|FILE|LABELS");
	json_array_foreach(json_object_get(reply, "imports"), i, import)
		add_import(&table, import);
	if (i > 0)
		table_print(&table);
	else
		print_line(STYLE_PLAIN, "No imports.");
	if (json_is_true(json_object_get(reply, "more")))
		print_line(STYLE_DIM, "There are more; raise --limit, or choose with --match.");
}

static void print_deleted(const json_t *reply)
{
	print_line(STYLE_PLAIN, "Deleted import %.0f.", number_of(reply, "deleted"));
}

static int delete_import(const struct invocation *invocation, struct client *client, const char *id,
			 struct error *err)
{
	AUTO_FREE char *path = xasprintf("/api/v1/imports/%s", id);
	AUTO(call) struct call call = call_new(API_DELETE, path);
	int64_t number;

	if (parse_integer(id, 1, INT64_MAX, &number, err) < 0)
		return error_wrap(err, "bad --delete");
	if (client_send(client, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_deleted, err);
}

static int delete_imports(const struct invocation *invocation, struct error *err)
{
	AUTO(client) struct client client = {};

	if (client_open(invocation, STORE_WRITE, &client, err) < 0)
		return error_code(err->code);
	vec_for_each(given, &invocation->flags)
		if (text_equal(given->flag->name, "delete") &&
		    delete_import(invocation, &client, given->value, err) < 0)
			return error_code(err->code);
	return EXIT_DONE;
}

int command_imports(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/imports");

	if (flag_value(invocation, "delete"))
		return delete_imports(invocation, err);
	if (call_select(&call, invocation, err) < 0 || send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_imports, err);
}
