/* `source`: a function's source from the user's checkout, with the time on each line. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "checkout.h"
#include "files.h"
#include "function.h"
#include "show.h"

#define CONTEXT	  4 /* lines that are shown on each side of one with time */
#define TAB_WIDTH 4
#define HOT_SHARE 0.1

/* The lines of a reply that are in one file, and that file's text. */
struct listing {
	const json_t *reply;
	size_t first, end; /* in the reply's `lines` */
	char *path;
	bool of_release; /* git gave the text of the very release that the lines are of */
	struct buf text;
	VEC(char *) lines;
};

static void listing_free(struct listing *listing)
{
	free(listing->path);
	buf_free(&listing->text);
	vec_free(&listing->lines);
}
DEFINE_AUTO_VALUE(listing, listing_free);

static const json_t *line_at(const json_t *reply, size_t index)
{
	return json_array_get(json_object_get(reply, "lines"), index);
}

/* "" unless the lines are all of one named release. */
static const char *release_of(const json_t *reply)
{
	const char *release = NULL;
	json_t *build;
	size_t i;

	json_array_foreach(json_object_get(reply, "releases"), i, build)
		if (json_is_true(json_object_get(build, "lines")))
			release = !release || text_equal(release, text_of(build, "release")) ?
					  text_of(build, "release") :
					  "";
	return release ?: "";
}

static int split_lines(struct listing *listing, const struct buf *bytes, struct error *err)
{
	const char *encoding = text_marked_encoding(bytes->data, bytes->size);
	char *at;

	if (!encoding)
		buf_add(&listing->text, bytes->data ?: "", bytes->size);
	else if (text_decode(encoding, bytes->data, bytes->size, &listing->text, err) < 0)
		return error_wrap(err, "%s", listing->path);
	at = buf_text(&listing->text);
	for (at += text_after(at, "\xef\xbb\xbf") ? 3 : 0; *at;) {
		char *end = at + strcspn(at, "\r\n");

		vec_push(&listing->lines, at);
		at = end + (text_after(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
	}
	return 0;
}

/* With no --root, a file that the checkout lacks may still be on this host, as a library's is. */
static int read_listing(const char *root, struct listing *listing, struct error *err)
{
	const json_t *line = line_at(listing->reply, listing->first);
	struct recorded_file wanted = { text_of(line, "file"), text_of(line, "path") };
	bool own = text_equal(text_of(json_object_get(listing->reply, "function"), "code"), "own");
	AUTO(buf) struct buf bytes = {};
	struct stat st;
	bool here = !root && *wanted.file == '/' && !stat(wanted.file, &st) && S_ISREG(st.st_mode);

	if ((own || !here) && checkout_find(root ?: ".", wanted, &listing->path, err) < 0 && !here)
		return error_code(err->code);
	listing->path = listing->path ?: xstrdup(wanted.file);
	listing->of_release =
		own && checkout_read_release(listing->path, release_of(listing->reply), &bytes);
	if (!listing->of_release && read_input(listing->path, &bytes, err) < 0)
		return error_code(err->code);
	return split_lines(listing, &bytes, err);
}

/* `costs` is NULL for a line with no time. */
static void add_row(struct table *table, const struct listing *listing, size_t number,
		    const json_t *costs)
{
	const json_t *reply = listing->reply;
	double whole = number_of(reply, "lines_total");
	double self = number_of(costs, "self"), total = number_of(costs, "total");
	enum style look = !costs		     ? STYLE_DIM :
			  total >= HOT_SHARE * whole ? STYLE_BOLD :
						       STYLE_PLAIN;
	const char *text = number <= listing->lines.count ? listing->lines.items[number - 1] : "";
	AUTO(buf) struct buf shown = {};

	for (; *text; text++) {
		if (*text == '\t')
			buf_printf(&shown, "%*s", (int)(TAB_WIDTH - shown.size % TAB_WIDTH), "");
		else
			buf_add_char(&shown, *text);
	}
	table_styled(table, look, "%s", self > 0 ? show_weight(reply, self).text : "");
	table_styled(table, look, "%s", costs ? show_weight(reply, total).text : "");
	table_styled(table, look, "%s", costs ? show_share(total, whole).text : "");
	table_styled(table, STYLE_DIM, "%zu", number);
	table_styled(table, look, "%s", buf_text(&shown));
}

/* Adds the lines with no time between two that have some; 0 stands for no such line. */
static void add_between(struct table *table, const struct listing *listing, size_t after,
			size_t before)
{
	size_t last = MIN(before ? before - 1 : after + CONTEXT, listing->lines.count);
	size_t number = after ? after + 1 : MAX(before, CONTEXT + 1U) - CONTEXT;

	for (; number <= last; number++) {
		if (after && number > after + CONTEXT && number + CONTEXT + 1 < before) {
			table_head(table, "||||…");
			number = before - CONTEXT - 1;
			continue;
		}
		add_row(table, listing, number, NULL);
	}
}

static size_t number_at(const json_t *object, const char *key)
{
	double number = number_of(object, key);

	return number >= 1 && number <= UINT32_MAX ? (size_t)number : 0;
}

static void print_listing(const struct listing *listing)
{
	AUTO(table) struct table table = { .columns = "rrrrl" };
	size_t start = number_at(json_object_get(listing->reply, "function"), "line");
	size_t previous = 0;

	table_head(&table, "SELF|TOTAL|SHARE|LINE|SOURCE");
	if (start && start < number_at(line_at(listing->reply, listing->first), "line") &&
	    start <= listing->lines.count)
		add_row(&table, listing, previous = start, NULL);
	for (size_t i = listing->first; i < listing->end; i++) {
		size_t number = MAX(number_at(line_at(listing->reply, i), "line"), 1U);

		add_between(&table, listing, previous, number);
		add_row(&table, listing, previous = number, line_at(listing->reply, i));
	}
	add_between(&table, listing, previous, 0);
	table_print(&table);
	if (previous > listing->lines.count)
		print_line(STYLE_WARNING, "This is not the source that ran: it has only %s.",
			   show_counted((double)listing->lines.count, "line").text);
}

static void print_origin(const struct listing *listing)
{
	const char *release = release_of(listing->reply);

	putchar('\n');
	if (listing->of_release)
		print_line(STYLE_PLAIN, "%s, as git has it at release %s:", listing->path, release);
	else if (*release)
		print_line(STYLE_WARNING,
			   "%s, as it is now. Its lines may have moved since release %s, which git "
			   "does not have:",
			   listing->path, release);
	else
		print_line(
			STYLE_WARNING,
			"%s, as it is now. Its lines may have moved since the profile was taken:",
			listing->path);
}

static int print_source(const struct invocation *invocation, const json_t *reply, struct error *err)
{
	const json_t *function = json_object_get(reply, "function");
	size_t count = json_array_size(json_object_get(reply, "lines"));

	print_window(reply);
	print_caveats(reply);
	print_line(STYLE_BOLD, "%s: %s, %s of the total", text_of(function, "name"),
		   show_weight(reply, number_of(function, "total")).text,
		   show_share(number_of(function, "total"), number_of(reply, "total")).text);
	print_line_releases(reply);
	for (size_t next = 0; next < count;) {
		AUTO(listing) struct listing listing = { .reply = reply, .first = next };
		const char *file = text_of(line_at(reply, next), "file");

		while (next < count && text_equal(text_of(line_at(reply, next), "file"), file))
			listing.end = ++next;
		if (read_listing(flag_value(invocation, "root"), &listing, err) < 0)
			return error_code(err->code);
		print_origin(&listing);
		print_listing(&listing);
	}
	print_line_doubt(line_at(reply, 0));
	if (count)
		return 0;
	error_fill(err, -ENOENT, "this selection has no lines of %.200s",
		   text_of(function, "name"));
	return error_hint(err, "compiled code needs its debug information: build it with -g");
}

int command_source(const struct invocation *invocation, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/function");

	if (function_fetch(invocation, &call, err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	if (flag_value(invocation, "json"))
		return write_output(NULL, &call.reply.body, err);
	return print_source(invocation, call.json, err);
}
