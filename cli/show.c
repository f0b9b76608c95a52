#include "show.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "files.h"
#include "profile/source.h"
#include "progress.h"
#include "spelling.h"

#define PATH_HEAD 4
#define PATH_TAIL 16

static const struct short_text unknown = { "-" };

int show_reply(const struct invocation *invocation, struct call *call,
	       void (*print)(const json_t *reply), struct error *err)
{
	if (call_parse(call, err) < 0)
		return error_code(err->code);
	if (flag_value(invocation, "json"))
		return write_output(NULL, &call->reply.body, err);
	print(call->json);
	return 0;
}

int show_query(const struct invocation *invocation, struct call *call,
	       void (*print)(const json_t *reply), struct error *err)
{
	AUTO(client) struct client client = {};
	AUTO(progress) struct progress *progress = progress_begin(0, "Working");

	if (client_open(invocation, STORE_READ, &client, err) < 0 ||
	    client_send(&client, call, err) < 0)
		return error_code(err->code);
	progress_end(MOVE(progress));
	if (show_reply(invocation, call, print, err) < 0)
		return error_code(err->code);
	check_spelling(&client, call, !(number_of(call->json, "total") > 0));
	return 0;
}

struct shell_word shell_word(const char *text)
{
	AUTO(buf) struct buf quoted = {};
	struct shell_word word;

	add_shell_word(&quoted, text);
	snprintf(word.text, sizeof(word.text), "%s", buf_text(&quoted));
	return word;
}

struct short_text show_count(double count)
{
	struct short_text out = {};
	char digits[28];
	int length = snprintf(digits, sizeof(digits), "%.0f", count);

	if (isnan(count))
		return unknown;
	if (count != floor(count) || count < 0 || count >= 1e24) {
		snprintf(out.text, sizeof(out.text), "%.6g", count);
		return out;
	}
	for (int i = 0, at = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			out.text[at++] = ',';
		out.text[at++] = digits[i];
	}
	return out;
}

struct short_text show_counted(double count, const char *noun)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.26s %.10s%s", show_count(count).text, noun,
		 count == 1 ? "" : "s");
	return out;
}

struct short_text show_weight(const json_t *reply, double weight)
{
	const char *unit = text_of(reply, "unit");
	int64_t nanoseconds = unit_nanoseconds(unit);

	if (nanoseconds && !isnan(weight))
		return format_duration(weight * (double)nanoseconds);
	if (text_equal(unit, "bytes"))
		return show_bytes(weight);
	return show_count(weight >= 1000 ? round(weight) : weight);
}

struct short_text show_share(double part, double whole)
{
	struct short_text out;

	if (!isfinite(part / whole))
		return unknown;
	snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * part / whole);
	return out;
}

struct short_text show_time(double unix_seconds)
{
	if (!(fabs(unix_seconds) < 9e9))
		return unknown;
	return format_time((int64_t)unix_seconds * SECOND);
}

struct short_text show_instant(double unix_seconds)
{
	if (!(fabs(unix_seconds) < 9e9))
		return unknown;
	return format_time(llround(unix_seconds * 1000) * MILLISECOND);
}

struct short_text show_seconds(double seconds)
{
	return isnan(seconds) ? unknown : format_duration(seconds * SECOND);
}

struct short_text show_bytes(double bytes)
{
	return bytes >= 0 && bytes < 0x1p63 ? format_size((uint64_t)bytes) : unknown;
}

void table_function(struct table *table, const json_t *function)
{
	const char *kind = text_of(function, "kind"), *code = text_of(function, "code");
	const char *mark = *code && !text_equal(code, "own") ? code : kind;
	bool marked = *mark && *text_of(function, "name") != '[' && !text_equal(mark, "user") &&
		      !text_equal(mark, "jit");

	table_cell(table, "%s%s%s%s", text_of(function, "name"), marked ? " [" : "",
		   marked ? mark : "", marked ? "]" : "");
}

struct short_text show_each(const json_t *reply, double weight, double events)
{
	return events > 0 ? show_weight(reply, weight / events) : unknown;
}

void table_events_head(struct table *table, const json_t *reply)
{
	AUTO_FREE char *event = xstrdup(text_of(reply, "event"));

	if (!*event)
		return;
	for (char *at = event; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	table_styled(table, STYLE_BOLD, "%sS", event);
	table_styled(table, STYLE_BOLD, "A %s", event);
}

void table_events(struct table *table, const json_t *reply, double weight, double events)
{
	if (!*text_of(reply, "event"))
		return;
	table_cell(table, "%s", show_count(events).text);
	table_cell(table, "%s", show_each(reply, weight, events).text);
}

void table_function_head(struct table *table, const json_t *reply)
{
	table->columns = *text_of(reply, "event") ? "rrrrrrrl" : "rrrrrl";
	table_head(table, "SELF|SELF%|MARGIN|TOTAL|TOTAL%");
	table_events_head(table, reply);
	table_head(table, "FUNCTION");
}

void table_function_row(struct table *table, const json_t *reply, const json_t *function)
{
	double whole = number_of(reply, "total");
	double self = number_of(function, "self");
	double total = number_of(function, "total");

	table_cell(table, "%s", show_weight(reply, self).text);
	table_cell(table, "%s", show_share(self, whole).text);
	table_styled(table, STYLE_DIM, "±%s",
		     show_share(number_of(function, "self_margin"), whole).text);
	table_cell(table, "%s", show_weight(reply, total).text);
	table_cell(table, "%s", show_share(total, whole).text);
	table_events(table, reply, total, number_of(function, "total_events"));
	table_function(table, function);
}

void add_counts(struct buf *out, const json_t *counts)
{
	const char *cause;
	json_t *count;

	json_object_foreach((json_t *)counts, cause, count)
		if (json_number_value(count) > 0)
			buf_printf(out, "%s%s %s", out->size ? ", " : "",
				   show_count(json_number_value(count)).text, cause);
}

const char *weight_heading(const json_t *reply)
{
	return unit_nanoseconds(text_of(reply, "unit")) ? "TIME" : "AMOUNT";
}

void print_window(const json_t *reply)
{
	AUTO(buf) struct buf line = {};
	const char *unit = text_of(reply, "unit");
	double from = number_of(reply, "from");
	double to = number_of(reply, "to");
	const char *event = text_of(reply, "event");
	double events = number_of(reply, "events");
	const json_t *coverage = json_object_get(reply, "coverage");

	buf_printf(&line, "%s%s: %s", *text_of(reply, "title") ? text_of(reply, "title") : "Total",
		   text_equal(text_of(reply, "aggregation"), "mean") ? ", on average" : "",
		   show_weight(reply, number_of(reply, "total")).text);
	if (!unit_nanoseconds(unit) && !text_equal(unit, "bytes") && !text_equal(unit, UNIT_COUNT))
		buf_printf(&line, " %s", unit);
	if (events > 0)
		buf_printf(&line, " in %s, %s a %s", show_counted(events, event).text,
			   show_each(reply, number_of(reply, "total"), events).text, event);
	else if (!*event && !text_equal(text_of(reply, "kind"), KIND_REQUESTS->name))
		buf_printf(&line, " in %s",
			   show_counted(number_of(reply, "samples"), "sample").text);
	if (to > from && to - from < 10 &&
	    (json_is_true(json_object_get(coverage, "fine")) ||
	     json_is_true(json_object_get(coverage, "spread"))))
		buf_printf(&line, ", from %s to %s", show_instant(from).text,
			   show_instant(to).text);
	else if (to > from)
		buf_printf(&line, ", from %s to %s", show_time(from).text,
			   show_time(ceil(to)).text);
	print_line(STYLE_BOLD, "%s", buf_text(&line));
}

static void print_emptiness(const json_t *coverage)
{
	double oldest = number_of(coverage, "oldest");

	if (isnan(oldest))
		print_line(STYLE_WARNING, "The store holds no data yet.");
	else
		print_line(STYLE_WARNING, "Nothing here matches. The store has data from %s to %s.",
			   show_time(oldest).text, show_time(number_of(coverage, "newest")).text);
}

static void print_gaps(const json_t *gaps)
{
	double missing = 0;
	json_t *gap;
	size_t count;

	json_array_foreach(gaps, count, gap)
		missing += number_of(gap, "to") - number_of(gap, "from");
	if (missing >= 1)
		print_line(STYLE_DIM, "Nothing was sampled for %s of this window.",
			   show_seconds(missing).text);
}

static void print_folded(const json_t *labels, enum style style)
{
	json_t *name;
	size_t i;

	json_array_foreach(labels, i, name)
		print_line(
			style,
			"There were too many values of %s: the lightest were folded into %s, and "
			"cannot be selected.%s",
			json_string_value(name) ?: "", LABEL_FOLDED,
			text_equal(json_string_value(name) ?: "", "pid") ?
				" Hourly and daily rollups keep no pid at all." :
				"");
}

void print_caveats(const json_t *reply)
{
	const json_t *coverage = json_object_get(reply, "coverage");
	double idle = number_of(reply, "idle_hidden");
	AUTO(buf) struct buf lost = {};

	if (idle > 0)
		print_line(STYLE_DIM, "Left out: %s of idle threads' waiting; --idle includes it.",
			   show_weight(reply, idle).text);
	if (!json_is_object(coverage))
		return;
	if (number_of(reply, "total") > 0)
		print_gaps(json_object_get(coverage, "gaps"));
	else if (!(idle > 0))
		print_emptiness(coverage);
	if (*text_of(coverage, "blur"))
		print_line(STYLE_WARNING, "%s", text_of(coverage, "blur"));
	else if (json_is_true(json_object_get(coverage, "spread")) &&
		 number_of(reply, "step") < number_of(coverage, "step"))
		print_line(STYLE_DIM, "This kind is summed over each bucket, and spread evenly "
				      "over any shorter steps.");
	if (number_of(coverage, "evicted_until") > 0)
		print_line(STYLE_WARNING, "The size cap evicted what was collected before %s.",
			   show_time(number_of(coverage, "evicted_until")).text);
	if (number_of(coverage, "paused_seconds") > 0)
		print_line(STYLE_DIM,
			   "The collector was paused for %s; those samples are spread evenly.",
			   show_seconds(number_of(coverage, "paused_seconds")).text);
	add_counts(&lost, json_object_get(coverage, "lost"));
	if (lost.size)
		print_line(STYLE_WARNING, "Samples lost on the host: %s.", buf_text(&lost));
	print_folded(json_object_get(coverage, "folded"),
		     number_of(reply, "total") > 0 ? STYLE_DIM : STYLE_WARNING);
	if (number_of(coverage, "wrong_clocks") > 0)
		print_line(STYLE_WARNING, "Some hosts have a wrong clock, so their samples may be "
					  "missing here; smolder hosts says which.");
	if (json_is_true(json_object_get(coverage, "thinned")))
		print_line(STYLE_DIM, "This is old, thinned data: the total is exact, and small "
				      "functions are estimates.");
}

void print_warnings(const json_t *reply)
{
	json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(reply, "warnings"), i, warning)
		print_line(STYLE_WARNING, "Warning: %s", json_string_value(warning) ?: "");
}

void print_path(const json_t *names)
{
	size_t depth = json_array_size(names);

	for (size_t i = 0; i < depth; i++) {
		if (i == PATH_HEAD && depth > PATH_HEAD + PATH_TAIL + 1) {
			print_line(STYLE_DIM, "  … %zu more", depth - PATH_HEAD - PATH_TAIL);
			i = depth - PATH_TAIL;
		}
		print_line(i + 1 == depth ? STYLE_BOLD : STYLE_PLAIN, "  %s %s", i ? "→" : " ",
			   json_string_value(json_array_get(names, i)) ?: "");
	}
}

void print_unlisted(const json_t *reply, const char *count_key, size_t listed)
{
	double unlisted = number_of(reply, count_key) - (double)listed;

	if (unlisted > 0)
		print_line(STYLE_DIM, "… and %s more; --limit lists them.",
			   show_count(unlisted).text);
}

void add_shell_word(struct buf *out, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@";

	if (*text && !text[strspn(text, plain)]) {
		buf_add_text(out, text);
		return;
	}
	buf_add_char(out, '\'');
	for (; *text; text++)
		if (*text == '\'')
			buf_add_text(out, "'\\''");
		else
			buf_add_char(out, *text);
	buf_add_char(out, '\'');
}
