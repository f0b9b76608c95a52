/* `function`: one function's callers, callees and lines. */
#include "function.h"

#include <stdio.h>

#include "base/text.h"
#include "client.h"
#include "files.h"
#include "show.h"

static int ask_file(const struct invocation *invocation, struct call *call, struct error *err)
{
	AUTO(profile_file) struct profile_file input = { .lines = true };

	if (read_profile_file(invocation, invocation->arguments.items[1], &input, err) < 0)
		return error_code(err->code);
	count_true_samples(&input, 1);
	return api_file_function(&input.file, &call->request, &call->reply, err);
}

static int ask(const struct invocation *invocation, struct call *call, struct error *err)
{
	return invocation->arguments.count > 1 ? ask_file(invocation, call, err) :
						 send_once(invocation, call, err);
}

int function_fetch(const struct invocation *invocation, struct call *call, struct error *err)
{
	int result;

	call_set(call, "name", invocation->arguments.items[0]);
	call_hide_idle(call, invocation);
	call_hide_interpreter(call, invocation);
	if (call_select(call, invocation, err) < 0)
		return error_code(err->code);
	result = ask(invocation, call, err);
	/* It may be one of the interpreter's own. Standard input cannot be read again. */
	if (result == -ENOENT && api_param(&call->request, "interpreter") &&
	    !text_equal(vec_last(&invocation->arguments), "-")) {
		call_set(call, "interpreter", "show");
		result = ask(invocation, call, err);
	}
	return result;
}

void print_line_releases(const json_t *reply)
{
	json_t *build;
	size_t i;

	if (json_array_size(json_object_get(reply, "lines")) == 0)
		return;
	json_array_foreach(json_object_get(reply, "releases"), i, build) {
		const char *release = text_of(build, "release");
		bool counted = json_is_true(json_object_get(build, "lines"));

		if (!counted && *release)
			print_line(
				STYLE_WARNING,
				"The lines and their shares leave out %s in an older release, %s; "
				"-m '{release=\"%s\"}' shows that one's.",
				show_weight(reply, number_of(build, "total")).text, release,
				release);
		else if (!counted)
			print_line(STYLE_DIM,
				   "The lines and their shares leave out %s whose release is not "
				   "known, as in an interpreter's first second.",
				   show_weight(reply, number_of(build, "total")).text);
		else if (*release)
			print_line(STYLE_DIM, "The lines are those of %s, release %s.",
				   *text_of(build, "service") ? text_of(build, "service") :
								"the service",
				   release);
	}
}

void print_line_doubt(const json_t *line)
{
	const char *extension = strrchr(text_of(line, "file"), '.');

	if (number_of(line, "line") > 0 && extension &&
	    text_lists(".java .kt .scala .clj .groovy", ' ', extension))
		print_line(STYLE_WARNING,
			   "The JVM keeps lines only at calls and safepoints, so a loop's time may "
			   "show on its first line. They are exact if it runs with "
			   "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}

static void print_lines(const json_t *reply)
{
	AUTO(table) struct table table = { .columns = "rrrl" };
	double whole = number_of(reply, "lines_total");
	json_t *line;
	size_t i;

	table_head(&table, "SELF|TOTAL|SHARE|LINE");
	json_array_foreach(json_object_get(reply, "lines"), i, line) {
		table_cell(&table, "%s", show_weight(reply, number_of(line, "self")).text);
		table_cell(&table, "%s", show_weight(reply, number_of(line, "total")).text);
		table_cell(&table, "%s", show_share(number_of(line, "total"), whole).text);
		table_cell(&table, "%s:%.0f", text_of(line, "path"), number_of(line, "line"));
	}
	if (i > 0) {
		putchar('\n');
		table_print(&table);
	}
	print_line_releases(reply);
	print_line_doubt(json_array_get(json_object_get(reply, "lines"), 0));
}

static void print_neighbours(const json_t *reply, const char *key, const char *headings)
{
	AUTO(table) struct table table = { .columns = "rrl" };
	double whole = number_of(json_object_get(reply, "function"), "total");
	json_t *neighbour;
	size_t i;

	if (json_array_size(json_object_get(reply, key)) == 0)
		return;
	table_styled(&table, STYLE_BOLD, "%s", weight_heading(reply));
	table_head(&table, headings);
	json_array_foreach(json_object_get(reply, key), i, neighbour) {
		table_cell(&table, "%s", show_weight(reply, number_of(neighbour, "total")).text);
		table_cell(&table, "%s", show_share(number_of(neighbour, "total"), whole).text);
		table_function(&table, neighbour);
	}
	putchar('\n');
	table_print(&table);
}

static void print_function(const json_t *reply)
{
	AUTO(table) struct table table = {};
	const json_t *function = json_object_get(reply, "function");
	json_t *namesake;
	size_t i;

	print_window(reply);
	print_caveats(reply);
	putchar('\n');
	table_function_head(&table, reply);
	table_function_row(&table, reply, function);
	json_array_foreach(json_object_get(reply, "namesakes"), i, namesake)
		table_function_row(&table, reply, namesake);
	table_print(&table);
	if (i > 0)
		print_line(STYLE_DIM,
			   "%zu functions have this name, and the first row is their sum.", i);
	if (number_of(function, "line") > 0)
		print_line(STYLE_DIM, "Defined at %s:%.0f", text_of(function, "file"),
			   number_of(function, "line"));
	else if (*text_of(function, "file"))
		print_line(STYLE_DIM, "Defined in %s", text_of(function, "file"));
	print_lines(reply);
	print_neighbours(reply, "callers", "SHARE|CALLED BY");
	print_neighbours(reply, "callees", "SHARE|CALLS");
}

int command_function(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/function");

	return function_fetch(invocation, &call, err) ?:
		       show_reply(invocation, &call, print_function, err);
}
