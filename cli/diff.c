#include <math.h>
#include <stdio.h>

#include "around.h"
#include "base/text.h"
#include "client.h"
#include "files.h"
#include "show.h"

/* What is compared: two files, or else selections from `client`. */
struct sides {
	struct profile_file files[2];
	struct client client;
};

static void sides_free(struct sides *sides)
{
	profile_file_free(&sides->files[0]);
	profile_file_free(&sides->files[1]);
	client_close(&sides->client);
}
DEFINE_AUTO_VALUE(sides, sides_free);

static int open_sides(const struct invocation *invocation, struct sides *sides, struct error *err)
{
	if (invocation->arguments.count == 0)
		return client_open(invocation, STORE_READ, &sides->client, err);
	if (invocation->arguments.count == 1)
		return error_set(err, -EINVAL, "'diff' compares two files, and was given one");
	for (size_t i = 0; i < 2; i++)
		if (read_profile_file(invocation, invocation->arguments.items[i], &sides->files[i],
				      err) < 0)
			return error_code(err->code);
	count_true_samples(sides->files, 2);
	return 0;
}

static int compare(struct sides *sides, struct call *call, const char *format, struct error *err)
{
	call_set(call, "format", format);
	if (!sides->files[0].file.profile)
		return client_send(&sides->client, call, err);
	api_reply_free(&call->reply);
	return api_file_diff(&sides->files[0].file, &sides->files[1].file, &call->request,
			     &call->reply, err);
}

static int set_limit(struct call *call, const char *text, struct error *err)
{
	AUTO_FREE char *digits = xstrndup(text, strcspn(text, "%"));
	AUTO(buf) struct buf fraction = {};
	double percent;

	/* A bare 0.05 could mean either 5% or 0.05%, and a gate must not guess. */
	if (!text_equal(text + strlen(digits), "%") || parse_number(digits, &percent, err) < 0) {
		error_fill(err, -EINVAL, "bad --fail-over: '%.80s' is not a percentage", text);
		return error_hint(err, "write it as 5%%");
	}
	buf_add_number(&fraction, percent / 100);
	call_set(call, "fail_over", buf_text(&fraction));
	return 0;
}

static int build_call(struct call *call, const struct invocation *invocation, struct error *err)
{
	const char *limit = flag_value(invocation, "fail-over");
	bool chosen = invocation->arguments.count || flag_value(invocation, "base") ||
		      flag_value(invocation, "target") || flag_value(invocation, "around") ||
		      flag_value(invocation, "base-from") || flag_value(invocation, "base-to");

	if (!chosen && !flag_value(invocation, "service")) {
		error_fill(err, -EINVAL, "'diff' needs two sides");
		return error_hint(err, "give --service, or --base and --target, or --base-from and "
				       "--base-to, or two files");
	}
	if (!chosen)
		call_set(call, "service", flag_value(invocation, "service"));
	if (flag_value(invocation, "equal-work")) {
		call_set(call, "base_work", "1");
		call_set(call, "target_work", "1");
	}
	if (flag_value(invocation, "around")) {
		call_set(call, "view", "absolute");
		call_set(call, "code", "own");
	}
	call_set(call, "frequency", flag_value(invocation, "frequency"));
	call_hide_idle(call, invocation);
	if (limit && set_limit(call, limit, err) < 0)
		return -EINVAL;
	return call_select(call, invocation, err);
}

/* Sets *ret to NULL where only the table is wanted. */
static int choose_format(const struct invocation *invocation, const char **ret, struct error *err)
{
	static const char *const endings[][2] = {
		{ ".svg", "svg" },   { ".md", "markdown" },   { ".markdown", "markdown" },
		{ ".json", "json" }, { ".folded", "folded" }, { ".txt", "folded" },
	};
	const char *path = flag_value(invocation, "output");

	*ret = flag_value(invocation, "markdown") ? "markdown" : flag_value(invocation, "format");
	for (size_t i = 0; path && !*ret && i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(path, endings[i][0]))
			*ret = endings[i][1];
	if (path && !*ret) {
		error_fill(err, -EINVAL, "the ending of %s names no format that a diff has", path);
		return error_hint(err, "use .svg, .md, .json or .folded, or give --format");
	}
	return check_writable(path, err);
}

static void describe_finding(const json_t *finding, struct buf *out)
{
	const char *function = text_of(finding, "function"),
		   *own = text_of(finding, "own_function");
	double before = number_of(finding, "base_per_request");
	double after = number_of(finding, "target_per_request");

	buf_add_text(out, function);
	if (text_equal(text_of(finding, "measure"), "calls"))
		buf_printf(out, ": calls to %s, from %.3g to %.3g a request",
			   text_of(finding, "peer"), before, after);
	else if (text_equal(text_of(finding, "measure"), "lock_time"))
		buf_printf(out, ": waiting for locks, from %s to %s a request",
			   format_duration(before).text, format_duration(after).text);
	else if (text_equal(text_of(finding, "scope"), "subtree") && *function != '[')
		buf_add_text(out, " and what it calls");
	if (*own && !text_equal(own, function))
		buf_printf(out, ", under %s", own);
	if (number_of(finding, "line") > 0)
		buf_printf(out, ", at %s:%.0f", text_of(finding, "file"),
			   number_of(finding, "line"));
}

static void add_finding(struct table *table, const json_t *side, const json_t *finding,
			bool certain)
{
	bool regressed = text_equal(text_of(finding, "direction"), "regressed");
	enum style colour = regressed ? STYLE_WORSE : STYLE_BETTER;
	double change = number_of(finding, "change");
	double cost = number_of(finding, "cost_cores");
	AUTO(buf) struct buf what = {};

	table_styled(table, certain ? colour : STYLE_PLAIN, "%s", text_of(finding, "direction"));
	if (isnan(change)) {
		table_cell(table, "%s", text_of(finding, "status"));
		table_cell(table, "%s", "");
	} else {
		table_cell(table, "%+.1f%%", 100 * change);
		table_styled(table, STYLE_DIM, "%+.1f%% to %+.1f%%",
			     100 * number_of(finding, "low"), 100 * number_of(finding, "high"));
	}
	if (!text_equal(text_of(finding, "measure"), "weight"))
		table_cell(table, "-");
	else if (isnan(cost))
		table_cell(table, "%s%s", regressed ? "+" : "-",
			   show_weight(side, fabs(number_of(finding, "cost"))).text);
	else
		table_cell(table, "%+.3f", cost);
	describe_finding(finding, &what);
	table_cell(table, "%s", buf_text(&what));
}

static void print_findings(const json_t *reply, const char *rate, bool certain)
{
	const json_t *findings = json_object_get(reply, certain ? "findings" : "shifts");
	AUTO_FREE char *headings =
		xasprintf("%s|CHANGE|INTERVAL|%s|FUNCTION%s", certain ? "FINDING" : "SHIFT", rate,
			  certain ? "" : " (maybe only noise, or a new mix of requests)");
	AUTO(table) struct table table = { .columns = "lrrrl" };
	json_t *finding;
	size_t i;

	if (json_array_size(findings) == 0)
		return;
	table_head(&table, headings);
	json_array_foreach(findings, i, finding)
		add_finding(&table, json_object_get(reply, "target"), finding, certain);
	putchar('\n');
	table_print(&table);
}

static void add_side(struct table *table, const char *name, const json_t *side)
{
	double cores = number_of(side, "cores");
	double from = number_of(side, "from");

	table_cell(table, "%s", name);
	table_cell(table, "%s", show_weight(side, number_of(side, "total")).text);
	table_cell(table, "%s", show_count(number_of(side, "samples")).text);
	if (isnan(cores))
		table_cell(table, "-");
	else
		table_cell(table, "%.3f", cores);
	if (number_of(side, "to") > from)
		table_cell(table, "%s %s to %s", text_of(side, "selector"), show_time(from).text,
			   show_time(number_of(side, "to")).text);
	else
		table_cell(table, "%s", text_of(side, "selector"));
}

static void print_diff(const json_t *reply)
{
	const json_t *base = json_object_get(reply, "base");
	const char *rate = text_equal(text_of(base, "rate"), "threads") ? "THREADS" : "CORES";
	const char *cost = isnan(number_of(base, "cores")) ? "COST" : rate;
	AUTO_FREE char *headings = xasprintf("|TOTAL|SAMPLES|%s|SELECTION", rate);
	AUTO(table) struct table sides = { .columns = "lrrrl" };
	const json_t *gate = json_object_get(reply, "gate");
	double load = number_of(reply, "load_ratio");
	double detectable = number_of(reply, "detectable");

	print_line(STYLE_BOLD, "Verdict: %s", text_of(reply, "verdict"));
	print_line(STYLE_PLAIN, "%s", text_of(reply, "summary"));
	putchar('\n');
	table_head(&sides, headings);
	add_side(&sides, "base", base);
	add_side(&sides, "target", json_object_get(reply, "target"));
	table_print(&sides);
	if (text_equal(text_of(reply, "requests"), "counted"))
		print_line(STYLE_PLAIN, "Requests: %s and %s; each costs %+.1f%%",
			   show_count(number_of(base, "work")).text,
			   show_count(number_of(json_object_get(reply, "target"), "work")).text,
			   100 * number_of(reply, "total_change"));
	if (!isnan(load))
		print_line(STYLE_PLAIN, "Load ratio: %.2f", load);
	if (!isnan(detectable))
		print_line(STYLE_PLAIN, "Smallest change that this data could show: %s",
			   show_share(detectable, 1).text);
	print_findings(reply, cost, true);
	print_findings(reply, cost, false);
	if (json_array_size(json_object_get(reply, "warnings")) || json_is_object(gate))
		putchar('\n');
	print_warnings(reply);
	if (json_is_object(gate))
		print_line(STYLE_BOLD, "Gate: %s. %s", text_of(gate, "result"),
			   text_of(gate, "reason"));
}

static int exit_status(const json_t *reply)
{
	const char *result = text_of(json_object_get(reply, "gate"), "result");

	if (text_equal(result, "regression"))
		return EXIT_REGRESSION;
	if (*result)
		return text_equal(result, "pass") ? EXIT_DONE : EXIT_UNDECIDED;
	return text_equal(text_of(reply, "verdict"), "inconclusive") ? EXIT_UNDECIDED : EXIT_DONE;
}

int command_diff(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/diff");
	AUTO(sides) struct sides sides = {};
	const char *path = flag_value(invocation, "output");
	const char *format;

	call_hide_interpreter(&call, invocation);
	if (choose_format(invocation, &format, err) < 0 || build_call(&call, invocation, err) < 0 ||
	    open_sides(invocation, &sides, err) < 0)
		return error_code(err->code);
	if (format && (compare(&sides, &call, format, err) < 0 ||
		       write_output(path, &call.reply.body, err) < 0))
		return error_code(err->code);
	if (compare(&sides, &call, "json", err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	if ((!format || (path && !text_equal(path, "-"))) &&
	    show_reply(invocation, &call,
		       flag_value(invocation, "around") ? print_around : print_diff, err) < 0)
		return error_code(err->code);
	if (flag_value(invocation, "around") && !flag_value(invocation, "fail-over"))
		return EXIT_DONE;
	return exit_status(call.json);
}
