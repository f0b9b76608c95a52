#include "runtimes/v8/scan.h"

#include "base/text.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/places.h"
#include "runtimes/v8/source.h"
#include "runtimes/v8/source_map.h"

#define LAST_LINES 8 /* in which a script may name its map */

struct script_text {
	const char *path;
	uint16_t *units;
	uint32_t length;
	VEC(uint32_t) lines; /* where each starts, and then the end */
};

static void find_lines(struct script_text *text)
{
	vec_push(&text->lines, 0);
	for (uint32_t i = 0; i < text->length; i++) {
		uint16_t c = text->units[i];

		if (c == '\n' || c == 0x2028 || c == 0x2029 ||
		    (c == '\r' && text->units[i + 1] != '\n'))
			vec_push(&text->lines, i + 1);
	}
	vec_push(&text->lines, text->length + 1);
}

static void add_lines(const struct script_text *text, struct buf *reply)
{
	AUTO(v8_places_writer) struct v8_places_writer writer = {};
	AUTO(buf) struct buf table = {};

	for (uint32_t i = 0; i + 1 < text->lines.count; i++)
		v8_places_add(&writer, text->lines.items[i], 0, i + 1);
	v8_places_write(&writer, &table);
	buf_add_blob(reply, table.data, table.size);
}

/* It is in a comment on a line of its own, with no code after it. */
static const char *find_map_url(const struct script_text *text, struct buf *line)
{
	for (size_t i = text->lines.count - 1; i-- > 0 && text->lines.count - i <= LAST_LINES;) {
		const uint16_t *at = text->units + text->lines.items[i];
		const uint16_t *end = text->units + text->lines.items[i + 1] - 1;

		while (at < end && *at <= ' ')
			at++;
		while (at < end && end[-1] <= ' ')
			end--;
		if (at < end && *at != '/')
			break;
		line->size = 0;
		v8_add_utf16(line, at, end - at);

		const char *url = text_after(buf_text(line), "//# sourceMappingURL=");

		if (url)
			return url;
	}
	return NULL;
}

static void add_outline(const struct script_text *text, const struct v8_source *source,
			const char *base, struct buf *out)
{
	buf_add_string(out, base);
	buf_add_blob(out, text->lines.items, text->lines.count * sizeof(uint32_t));
	buf_add_blob(out, source->definitions.items,
		     source->definitions.count * sizeof(struct v8_definition));
}

/* Only a file is read. A map that is on the web is not fetched. */
static void add_map(const struct script_text *text, const struct v8_source *source,
		    struct buf *reply)
{
	AUTO(buf) struct buf line = {};
	AUTO(buf) struct buf found = {};
	AUTO(buf) struct buf outline = {};
	AUTO(buf) struct buf table = {};
	const char *url = find_map_url(text, &line);
	struct error ignored;

	if (url && v8_add_url_data(&found, url)) {
		add_outline(text, source, text->path, &outline);
		if (v8_source_map_read(cursor_over(found.data, found.size),
				       cursor_over(outline.data, outline.size), &table,
				       &ignored) < 0)
			table.size = 0;
		outline.size = 0;
	} else if (url) {
		v8_add_url_path(&found, text->path, url);
		if (*buf_text(&found) == '/')
			add_outline(text, source, found.data, &outline);
	}
	buf_add_blob(reply, table.data, table.size);
	buf_add_blob(reply, outline.data, outline.size);
}

int v8_scan_script(struct cursor request, UNUSED int files[WORKER_FILES], struct buf *reply,
		   UNUSED struct error *err)
{
	AUTO(v8_source) struct v8_source source = {};
	struct script_text text = { .path = cursor_string(&request) };
	bool wide = cursor_u8(&request) == sizeof(uint16_t);

	text.units = xcalloc(cursor_left(&request) / (1 + wide) + 2, sizeof(*text.units));
	while (cursor_left(&request))
		text.units[text.length++] = wide ? cursor_u16(&request) : cursor_u8(&request);
	find_lines(&text);
	v8_source_add(&source, text.units, text.length);
	v8_source_finish(&source);
	buf_add_blob(reply, source.methods.items, source.methods.count * sizeof(struct v8_method));
	buf_add_blob(reply, source.starts.items, source.starts.count * sizeof(struct v8_start));
	buf_add_blob(reply, source.class_names.data, source.class_names.size);
	add_lines(&text, reply);
	add_map(&text, &source, reply);
	vec_free(&text.lines);
	free(text.units);
	return 0;
}

int v8_scan_map(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		struct error *err)
{
	AUTO(buf) struct buf json = {};

	cursor_u64(&request);
	if (buf_read_fd(&json, files[0], V8_MAX_MAP_BYTES, err) < 0)
		return error_code(err->code);
	return v8_source_map_read(cursor_over(json.data, json.size), request, reply, err);
}
