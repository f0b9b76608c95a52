/* The input is a script, a NUL, and a source map. Each is read as a worker would, and every table
 * that comes of it is searched. So is the input itself, as a worker that was taken over may send
 * it. */
#include "runtimes/v8/places.h"
#include "runtimes/v8/scan.h"
#include "runtimes/v8/source_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void search(struct cursor table, size_t size)
{
	for (uint32_t position = 0; position <= MIN(size, 256); position++) {
		const char *texts[] = { v8_places_find(table, position).file,
					v8_places_only_file(table),
					v8_places_original_name(table, position, "a") };

		for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
			if (texts[i] && (!*texts[i] || strlen(texts[i]) > V8_MAX_PATH))
				abort();
		}
	}
}

/* A fuzzer would seldom find its way through the JSON, so the input is also tried as the mappings.
 */
static void read_map(struct cursor map, struct cursor outline, size_t size)
{
	AUTO(buf) struct buf wrapped = {};
	AUTO(buf) struct buf table = {};
	struct error err;

	buf_printf(&wrapped,
		   "{\"sources\":[\"a\",\"../b\",null],\"names\":[\"n\"],\"mappings\":\"%.*s\"}",
		   (int)cursor_left(&map), map.at);
	if (v8_source_map_read(map, outline, &table, &err) == 0 ||
	    v8_source_map_read(cursor_over(wrapped.data, wrapped.size), outline, &table, &err) == 0)
		search(cursor_over(table.data, table.size), size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t length = strnlen((const char *)data, size);
	struct cursor map =
		cursor_over(data + length + (length < size), size - length - (length < size));
	struct cursor parts[V8_SCANNED_COUNT];
	AUTO(buf) struct buf request = {};
	AUTO(buf) struct buf reply = {};
	struct error err;

	buf_add_string(&request, "/srv/a.js");
	buf_add_char(&request, 1);
	buf_add(&request, data, length);
	buf_printf(&request, "\n//# sourceMappingURL=%s", size % 2 ? "a.map" : "data:;base64,");
	buf_add(&request, map.at, size % 2 ? 0 : cursor_left(&map));
	v8_scan_script(cursor_over(request.data, request.size), (int[]){ -1, -1, -1 }, &reply,
		       &err);

	struct cursor blobs = cursor_over(reply.data, reply.size);

	for (size_t i = 0; i < V8_SCANNED_COUNT; i++)
		parts[i] = cursor_blob(&blobs);
	search(parts[V8_SCANNED_LINES], length);
	search(parts[V8_SCANNED_MAP], length);
	search(cursor_over(data, size), size);
	read_map(map, parts[V8_SCANNED_OUTLINE], length);
	return 0;
}
