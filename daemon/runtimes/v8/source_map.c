#include "runtimes/v8/source_map.h"

#include <curl/curl.h>
#include <jansson.h>

#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "base/vec.h"
#include "runtimes/v8/places.h"

#define MAX_NAME       240
#define MAX_FIELDS     5
#define MOST_MISPLACED 50 /* one segment in so many may lie outside the script */

#define VLQ_MORE 32 /* in a digit, above its five bits */

/* The numbers of a segment. Each is given as the change since the last segment. */
enum { FIELD_COLUMN, FIELD_SOURCE, FIELD_LINE, FIELD_ITS_COLUMN, FIELD_NAME };

struct map_reading {
	const char *base;
	struct cursor lines;
	struct map names_at; /* for the position of each definition, its name in the map, or NULL */
	struct v8_places_writer places;
	uint64_t segments, misplaced;
};

/* A whole map, or one section of an index of maps. */
struct map_section {
	const json_t *json;
	uint64_t line,
		column; /* where it has got to in the script, and where that line's part starts */
	uint32_t fields[MAX_FIELDS];
	VEC(uint32_t) files; /* by source, once it has been used: its number in the table */
};

/* Of base 64; -1 for any other character. */
static int digit_of(char c)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const char *found = memchr(digits, c, sizeof(digits) - 1);

	return found ? (int)(found - digits) : -1;
}

static void add_unescaped(struct buf *out, const char *text, size_t length)
{
	char *plain = length ? curl_easy_unescape(NULL, text, (int)length, NULL) : NULL;

	buf_add_text(out, plain ?: "");
	curl_free(plain);
}

bool v8_add_url_data(struct buf *out, const char *url)
{
	const char *comma = text_after(url, "data:") ? strchr(url, ',') : NULL;
	uint32_t bits = 0, count = 0;

	if (!comma)
		return false;
	if (!memmem(url, comma + 1 - url, ";base64,", strlen(";base64,"))) {
		add_unescaped(out, comma + 1, strlen(comma + 1));
		return true;
	}
	for (int digit; (digit = digit_of(*++comma)) >= 0;) {
		bits = bits << 6 | digit;
		count += 6;
		if (count >= 8)
			buf_add_char(out, (char)(bits >> (count -= 8)));
	}
	return true;
}

void v8_add_url_path(struct buf *out, const char *base, const char *url)
{
	const char *host = strstr(url, "://");
	const char *path = host ? strchrnul(host + strlen("://"), '/') : url;
	AUTO(buf) struct buf joined = {};

	if (host && !text_after(url, "file:"))
		path += strspn(path, "/");
	else if (*path != '/')
		buf_add(&joined, base, path_base(base) - base);
	add_unescaped(&joined, path, strcspn(path, "?#"));
	path_add_tidy(out, buf_text(&joined));
}

/* 0 if the map does not name it. */
static uint32_t file_of(struct map_reading *reading, struct map_section *section, uint32_t source)
{
	const char *url = json_string_value(
		json_array_get(json_object_get(section->json, "sources"), source));

	if (!url || !*url || section->files.items[source])
		return url ? section->files.items[source] : 0;

	const char *root = json_string_value(json_object_get(section->json, "sourceRoot")) ?: "";
	bool is_rooted = *root && *url != '/' && !strstr(url, "://");
	AUTO_FREE char *whole =
		xasprintf("%.*s%s%s", is_rooted ? V8_MAX_PATH : 0, root, is_rooted ? "/" : "", url);
	AUTO(buf) struct buf path = {};

	v8_add_url_path(&path, reading->base, whole);
	return section->files.items[source] = v8_places_add_text(&reading->places, buf_text(&path));
}

/* Gives UINT32_MAX if the script has no such line or column. */
static uint32_t position_of(const struct map_reading *reading, uint64_t line, uint64_t column)
{
	struct cursor lines = reading->lines;

	cursor_seek(&lines, line * sizeof(uint32_t));

	uint64_t position = cursor_u32(&lines) + column;

	return position <= cursor_u32(&lines) && !lines.failed ? position : UINT32_MAX;
}

static void take_segment(struct map_reading *reading, struct map_section *section, size_t count)
{
	const uint32_t *fields = section->fields;
	uint32_t position =
		position_of(reading, section->line, section->column + fields[FIELD_COLUMN]);
	uint32_t file = count > FIELD_LINE ? file_of(reading, section, fields[FIELD_SOURCE]) : 0;
	struct map_entry *name = count > FIELD_NAME ? map_find(&reading->names_at, position) : NULL;

	reading->segments++;
	reading->misplaced += position == UINT32_MAX;
	if (position != UINT32_MAX)
		v8_places_add(&reading->places, position, file, file ? fields[FIELD_LINE] + 1 : 0);
	if (name)
		name->pointer =
			json_array_get(json_object_get(section->json, "names"), fields[FIELD_NAME]);
}

/* Adds the numbers of the segment at *text to the section's, and gives how many it has. */
static size_t read_segment(const char **text, uint32_t fields[MAX_FIELDS])
{
	uint64_t number = 0;
	size_t count = 0;

	for (int digit, shift = 0; count < MAX_FIELDS && (digit = digit_of(**text)) >= 0; ++*text) {
		number |= (uint64_t)(digit % VLQ_MORE) << MIN(shift, 32);
		shift += shift < 32 ? 5 : 0;
		if (digit & VLQ_MORE)
			continue;
		fields[count++] += number & 1 ? -(number >> 1) : number >> 1;
		number = shift = 0;
	}
	return count;
}

/* A line with no segment is the compiler's own, as its helpers are. */
static bool read_mappings(struct map_reading *reading, const json_t *json, const json_t *offset)
{
	const char *text = json_string_value(json_object_get(json, "mappings"));
	struct map_section section = {
		json,
		.line = (uint32_t)json_integer_value(json_object_get(offset, "line")),
		.column = (uint32_t)json_integer_value(json_object_get(offset, "column")),
	};

	vec_resize(&section.files, json_array_size(json_object_get(json, "sources")));
	for (bool is_empty = true; text && *text; text++) {
		size_t count = read_segment(&text, section.fields);
		uint32_t start = position_of(reading, section.line, section.column);

		if (count)
			take_segment(reading, &section, count);
		else if (is_empty && start != UINT32_MAX)
			v8_places_add(&reading->places, start, 0, 0);
		is_empty = *text == ';';
		if (!is_empty && *text != ',')
			break;
		if (is_empty) {
			section.line++;
			section.column = section.fields[FIELD_COLUMN] = 0;
		}
	}
	vec_free(&section.files);
	return text && !*text;
}

static bool read_sections(struct map_reading *reading, const json_t *json)
{
	const json_t *sections = json_object_get(json, "sections");

	for (size_t i = 0; i < json_array_size(sections); i++) {
		const json_t *section = json_array_get(sections, i);

		if (!read_mappings(reading, json_object_get(section, "map"),
				   json_object_get(section, "offset")))
			return false;
	}
	return sections || read_mappings(reading, json, NULL);
}

static void add_renames(struct map_reading *reading, struct cursor definitions)
{
	for (struct v8_definition definition; cursor_left(&definitions);) {
		cursor_read(&definitions, &definition, sizeof(definition));

		const char *name =
			json_string_value(map_pointer(&reading->names_at, definition.position));

		if (name && strlen(name) <= MAX_NAME && v8_name_hash_text(name) != definition.hash)
			v8_places_add_rename(&reading->places, definition.what, definition.hash,
					     v8_places_add_text(&reading->places, name));
	}
}

/* A byte-order mark may come first, and so may a line that keeps browsers from running the file. */
static json_t *load(struct cursor json, json_error_t *problem)
{
	const uint8_t *start = memchr(json.at, '{', MIN(cursor_left(&json), 16)) ?: json.at;

	json_object_seed(1); /* or it would open /dev/urandom, which a worker cannot */
	return json_loadb((const char *)start, json.end - start, JSON_ALLOW_NUL, problem);
}

int v8_source_map_read(struct cursor json, struct cursor outline, struct buf *out,
		       struct error *err)
{
	struct map_reading reading = { .base = cursor_string(&outline) };
	json_error_t problem;
	json_auto_t *root = load(json, &problem);

	if (!root)
		return error_set(err, -EBADMSG, "the source map is not JSON: %s", problem.text);
	reading.lines = cursor_blob(&outline);

	struct cursor definitions = cursor_blob(&outline);

	for (struct cursor each = definitions; cursor_left(&each);) {
		struct v8_definition definition;

		cursor_read(&each, &definition, sizeof(definition));
		map_insert(&reading.names_at, definition.position, NULL);
	}

	/* A file that a later deploy has replaced is for another script. */
	bool fits = read_sections(&reading, root) &&
		    reading.misplaced <= reading.segments / MOST_MISPLACED;

	if (fits) {
		add_renames(&reading, definitions);
		v8_places_write(&reading.places, out);
	}
	map_free(&reading.names_at);
	v8_places_writer_free(&reading.places);
	return fits ? 0 : error_set(err, -EBADMSG, "the source map is not this script's");
}
