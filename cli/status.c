#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "show.h"

#define EXECUTABLE_ROWS 20
#define LEAST_SHARE	0.0005 /* a rarer problem would print as 0.0% */

#define add_row(table, name, ...) \
	(table_styled(table, STYLE_BOLD, name), table_cell(table, __VA_ARGS__))

static void add_sampling(struct table *table, const json_t *status)
{
	const json_t *settings = json_object_get(status, "settings");
	const json_t *sampling = json_object_get(status, "sampling");
	const json_t *offcpu = json_object_get(status, "offcpu");
	AUTO(buf) struct buf scope = {};
	double lost = number_of(sampling, "ticks") - number_of(sampling, "stored");
	json_t *part;
	size_t i;

	json_array_foreach(json_object_get(settings, "scope"), i, part)
		buf_printf(&scope, "%s%s", i ? ", " : "", json_string_value(part) ?: "");
	add_row(table, "Sampling", "%s Hz, in buckets of %.0f s: %s",
		show_count(number_of(settings, "frequency")).text, number_of(settings, "bucket"),
		scope.size ? buf_text(&scope) : "the whole system");
	if (!json_is_object(sampling))
		return;
	add_row(table, "Samples", "%s stored from %s CPUs; lost: %s",
		show_count(number_of(sampling, "stored")).text,
		show_count(number_of(sampling, "cpus")).text,
		lost ? show_count(lost).text : "none");
	if (json_is_object(offcpu))
		add_row(table, "Off-CPU", "waits over %s are exact, shorter ones sampled; by %s",
			format_duration(number_of(offcpu, "threshold")).text,
			text_of(offcpu, "hook"));
	else
		add_row(table, "Off-CPU", "off");
}

static void add_tasks(struct table *table, const json_t *await)
{
	json_t *unread;
	size_t i;

	if (number_of(await, "processes") > 0)
		add_row(table, "Await", "processes whose parked tasks are read: %s",
			show_count(number_of(await, "processes")).text);
	json_array_foreach(json_object_get(await, "unread"), i, unread)
		add_row(table, "Await", "the %s of process %.0f (%s) are not read: %s",
			text_of(unread, "tasks"), number_of(unread, "pid"),
			path_base(text_of(unread, "file")), text_of(unread, "reason"));
}

static void add_sample_labels(struct table *table, const json_t *labels)
{
	json_t *unread;
	size_t i;

	if (json_is_object(labels))
		add_row(table, "Labels", "processes whose own labels are read: %s",
			show_count(number_of(labels, "processes")).text);
	json_array_foreach(json_object_get(labels, "unread"), i, unread)
		add_row(table, "Labels", "those of process %.0f are not read: %s",
			number_of(unread, "pid"), text_of(unread, "reason"));
}

static void add_costs(struct table *table, const json_t *status)
{
	const json_t *overhead = json_object_get(status, "overhead");
	const json_t *unwinding = json_object_get(status, "unwinding");
	const json_t *symbols = json_object_get(status, "symbols");

	if (!isnan(number_of(overhead, "cpu_cores")))
		add_row(table, "Overhead", "%.2f%% of one core, %s of memory",
			100 * number_of(overhead, "cpu_cores"),
			show_bytes(number_of(overhead, "memory_bytes")).text);
	if (json_is_object(unwinding))
		add_row(table, "Budgets", "unwind tables %s of %s, symbols %s of %s",
			show_bytes(number_of(unwinding, "table_bytes")).text,
			show_bytes(number_of(unwinding, "table_budget")).text,
			show_bytes(number_of(symbols, "bytes")).text,
			show_bytes(number_of(symbols, "budget")).text);
}

static void add_store(struct table *table, const json_t *status)
{
	const json_t *settings = json_object_get(status, "settings");
	const json_t *store = json_object_get(status, "store");

	if (!json_is_object(store))
		return;
	add_row(table, "Store", "%s", text_of(store, "path"));
	add_row(table, "Size", "%s of %s; keeps %s; %s rollups pending",
		show_bytes(number_of(store, "bytes")).text,
		show_bytes(number_of(settings, "max_size")).text,
		show_seconds(number_of(settings, "retention")).text,
		show_count(number_of(status, "rollups_pending")).text);
	if (!isnan(number_of(store, "oldest")))
		add_row(table, "Data", "%s to %s", show_time(number_of(store, "oldest")).text,
			show_time(number_of(store, "newest")).text);
	else if (!json_is_object(json_object_get(status, "fleet")))
		add_row(table, "Data", "none yet");
	if (*text_of(store, "error"))
		add_row(table, "Error", "%s", text_of(store, "error"));
}

static void add_fleet(struct table *table, const json_t *status)
{
	const json_t *shipping = json_object_get(status, "shipping");
	const json_t *fleet = json_object_get(status, "fleet");

	if (number_of(shipping, "behind") > 0)
		add_row(table, "Shipping", "to %s; records behind: %s, lag: %s",
			text_of(shipping, "url"), show_count(number_of(shipping, "behind")).text,
			show_seconds(number_of(shipping, "lag")).text);
	else if (json_is_object(shipping))
		add_row(table, "Shipping", "to %s; nothing waits", text_of(shipping, "url"));
	if (json_is_object(fleet))
		add_row(table, "Fleet", "queries read the database %s at %s",
			text_of(fleet, "database"), text_of(fleet, "url"));
}

static void add_pushes(struct table *table, const json_t *status)
{
	const json_t *pushes = json_object_get(status, "pushes");
	double now = number_of(status, "now");
	json_t *item, *kind;
	size_t i, j;

	if (number_of(pushes, "accepted") + number_of(pushes, "refused") > 0)
		add_row(table, "Pushes", "%s accepted, %s refused",
			show_count(number_of(pushes, "accepted")).text,
			show_count(number_of(pushes, "refused")).text);
	json_array_foreach(json_object_get(pushes, "services"), i, item) {
		AUTO(buf) struct buf kinds = {};

		json_array_foreach(json_object_get(item, "kinds"), j, kind)
			buf_printf(&kinds, "%s%s", j ? ", " : "", json_string_value(kind) ?: "");
		if (i < EXECUTABLE_ROWS)
			add_row(table, " ", "%s, %s ago: %s", text_of(item, "service"),
				show_seconds(fmax(round(now - number_of(item, "last")), 0)).text,
				buf_text(&kinds));
		else if (i == EXECUTABLE_ROWS)
			add_row(table, " ", "… and more; --json lists them");
	}
	json_array_foreach(json_object_get(status, "scrapes"), i, item)
		add_row(table, i ? " " : "Scrapes", "%s from %s: %s fetched, %s failed",
			text_of(item, "service"), text_of(item, "url"),
			show_count(number_of(item, "successes")).text,
			show_count(number_of(item, "failures")).text);
}

static void print_notes(const json_t *executable)
{
	const char *runtime = text_of(json_object_get(executable, "runtime"), "note");
	json_t *problem;
	size_t i;

	if (*runtime)
		print_line(STYLE_PLAIN, "%s: %s", text_of(executable, "name"), runtime);
	json_array_foreach(json_object_get(executable, "problems"), i, problem) {
		const char *remedy = text_of(problem, "remedy");

		if (number_of(problem, "share") < LEAST_SHARE)
			continue;
		print_line(STYLE_PLAIN, "%s: %s %s%s%s", text_of(executable, "name"),
			   show_share(number_of(problem, "share"), 1).text,
			   text_of(problem, "cause"), *remedy ? "; " : "", remedy);
	}
}

static void print_quality(const json_t *executables)
{
	AUTO(table) struct table table = { .columns = "rrrl" };
	size_t count = json_array_size(executables);

	if (count == 0)
		return;
	table_head(&table, "SAMPLES|WHOLE|NAMED|EXECUTABLE");
	for (size_t i = 0; i < MIN(count, EXECUTABLE_ROWS); i++) {
		const json_t *executable = json_array_get(executables, i);

		table_cell(&table, "%s", show_count(number_of(executable, "samples")).text);
		table_cell(&table, "%s", show_share(number_of(executable, "whole"), 1).text);
		table_cell(&table, "%s", show_share(number_of(executable, "named"), 1).text);
		table_cell(&table, "%s%s", text_of(executable, "name"),
			   json_is_false(json_object_get(json_object_get(executable, "runtime"),
							 "supported")) ?
				   " (native frames only)" :
				   "");
	}
	putchar('\n');
	table_print(&table);
	if (count > EXECUTABLE_ROWS)
		print_line(STYLE_DIM, "… and %zu more; --json lists them.",
			   count - EXECUTABLE_ROWS);
	putchar('\n');
	for (size_t i = 0; i < MIN(count, EXECUTABLE_ROWS); i++)
		print_notes(json_array_get(executables, i));
}

static void print_losses(const json_t *losses)
{
	json_t *loss;
	size_t i;

	json_array_foreach(losses, i, loss) {
		print_line(STYLE_WARNING, "%s: %s %s. %s", text_of(loss, "cause"),
			   show_count(number_of(loss, "count")).text, text_of(loss, "unit"),
			   text_of(loss, "meaning"));
		print_line(STYLE_PLAIN, "  %s", text_of(loss, "remedy"));
	}
}

static void print_status(const json_t *status)
{
	AUTO(table) struct table table = { .columns = "ll" };
	double uptime = number_of(status, "now") - number_of(status, "started");

	if (!isnan(uptime))
		add_row(&table, "Daemon", "version %s, up for %s", text_of(status, "version"),
			show_seconds(uptime).text);
	if (json_is_true(json_object_get(status, "collecting")))
		add_sampling(&table, status);
	else if (!isnan(uptime))
		add_row(&table, "Sampling", "off");
	add_tasks(&table, json_object_get(status, "await"));
	add_sample_labels(&table, json_object_get(status, "sample_labels"));
	add_costs(&table, status);
	add_store(&table, status);
	add_fleet(&table, status);
	add_pushes(&table, status);
	table_print(&table);
	print_warnings(status);
	print_losses(json_object_get(status, "losses"));
	print_quality(json_object_get(status, "executables"));
}

int command_status(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/status");

	if (send_once(invocation, &call, err) < 0)
		return error_code(err->code);
	return show_reply(invocation, &call, print_status, err);
}
