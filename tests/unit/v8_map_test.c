/* A script's lines, and its places through a source map. The mappings here are as in ECMA-426: each
 * segment is the change in column, source, line, its column and name, where A is 0, C is 1, D is
 * -1, E is 2 and so on. */
#include "test.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/v8/places.h"
#include "runtimes/v8/scan.h"
#include "runtimes/v8/source_map.h"

#define SCRIPT	"helper();\nfunction a(){}\nb();c();\n"
#define SOURCES "\"sources\":[\"../src/a.ts\",\"b.ts\"],\"names\":[\"total\"]"
/* The second line is a.ts:3, with `total` at its column 9. The third is a.ts:1 and then b.ts:2. */
#define MAP "{" SOURCES ",\"mappings\":\";AAEA,SAAAA;AAFA,ICCA\"}"

static struct buf reply;
static struct cursor parts[V8_SCANNED_COUNT];

static void scan(const char *script, const char *url)
{
	AUTO(buf) struct buf request = {};
	struct error err = {};

	buf_add_string(&request, "/srv/dist/a.js");
	buf_printf(&request, "\1%s%s%s", script, url ? "//# sourceMappingURL=" : "", url ?: "");
	reply.size = 0;
	assert_ok(v8_scan_script(cursor_over(request.data, request.size), (int[]){ -1, -1, -1 },
				 &reply, &err),
		  &err);

	struct cursor blobs = cursor_over(reply.data, reply.size);

	for (size_t i = 0; i < V8_SCANNED_COUNT; i++)
		parts[i] = cursor_blob(&blobs);
}

/* The place of each of the script's four statements. */
static const char *describe(struct cursor table)
{
	static const char *const statements[] = { "helper", "(){}", "b()", "c()" };
	static char text[256];
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		struct v8_place place =
			v8_places_find(table, strstr(SCRIPT, statements[i]) - SCRIPT);

		size += snprintf(text + size, sizeof(text) - size, "%s:%u ", place.file ?: "",
				 place.line);
	}
	return text;
}

static const char *mapped(const char *map)
{
	AUTO(buf) struct buf table = {};
	struct error err = {};

	scan(SCRIPT, "a.js.map");
	if (v8_source_map_read(cursor_over(map, strlen(map)), parts[V8_SCANNED_OUTLINE], &table,
			       &err) < 0)
		return "refused";
	return describe(cursor_over(table.data, table.size));
}

#define PLACES ":0 /srv/src/a.ts:3 /srv/src/a.ts:1 /srv/dist/b.ts:2 "

static void a_map_gives_each_statement_its_file_and_line(UNUSED void **state)
{
	assert_string_equal(mapped(MAP), PLACES);
	assert_string_equal(mapped("\xef\xbb\xbf" MAP "\r\n"), PLACES);
	assert_string_equal(mapped(")]}'\n" MAP), PLACES);
	assert_string_equal(describe(parts[V8_SCANNED_LINES]), ":1 :2 :3 :3 ");
}

static void an_index_is_read_by_its_sections(UNUSED void **state)
{
	assert_string_equal(
		mapped("{\"sections\":[{\"offset\":{\"line\":1,\"column\":0},\"map\":{" SOURCES
		       ",\"mappings\":\"AAEA;AAFA\"}},{\"offset\":{\"line\":2,\"column\":4},"
		       "\"map\":{"
		       "\"sourceRoot\":\"/lib\",\"sources\":[\"c.ts\"],\"mappings\":\"AAGA\"}}]}"),
		":0 /srv/src/a.ts:3 /srv/src/a.ts:1 /lib/c.ts:4 ");
}

static void a_map_of_another_script_is_refused(UNUSED void **state)
{
	assert_string_equal(mapped("{" SOURCES ",\"mappings\":\"AAAA;;;;;AACA\"}"), "refused");
	assert_string_equal(mapped("{" SOURCES ",\"mappings\":\"AAAA,gCACA\"}"), "refused");
	assert_string_equal(mapped("{" SOURCES ",\"mappings\":\"AA?A\"}"), "refused");
	assert_string_equal(mapped("{" SOURCES "}"), "refused");
	assert_string_equal(mapped("root:x:0:0"), "refused");
}

static void a_map_within_the_script_renames_only_what_it_names(UNUSED void **state)
{
	uint32_t parameters = strstr(SCRIPT, "(){}") - SCRIPT;

	scan(SCRIPT, "data:application/json," MAP "\r\n\n");
	assert_string_equal(describe(parts[V8_SCANNED_MAP]), PLACES);
	assert_string_equal(v8_places_original_name(parts[V8_SCANNED_MAP], parameters, "a"),
			    "total");
	assert_null(v8_places_original_name(parts[V8_SCANNED_MAP], parameters, "b"));
	assert_null(v8_places_original_name(parts[V8_SCANNED_MAP], parameters + 1, "a"));
}

static void only_a_file_that_the_last_comment_names_is_asked_for(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "../maps/a%20b.map?v=1", "/srv/maps/a b.map" },
		{ "file:///opt/a.map\n//# sourceURL=a.js\n", "/opt/a.map" },
		{ "https://example.com/a.map", "" },
		{ "a.map\nmore();\n", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scan(SCRIPT, cases[i][0]);
		assert_string_equal(cursor_string(&parts[V8_SCANNED_OUTLINE]), cases[i][1]);
	}
}

static void a_bundlers_paths_are_the_projects(UNUSED void **state)
{
	AUTO(buf) struct buf path = {};

	v8_add_url_path(&path, "/srv/dist/main.js.map", "webpack://shop/./src/cart.ts");
	assert_string_equal(buf_text(&path), "src/cart.ts");
}

static void every_position_of_a_long_script_has_its_line(UNUSED void **state)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };
	AUTO(buf) struct buf script = {};
	uint32_t starts[500];

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		starts[i] = script.size;
		buf_printf(&script, "%*s;%s", (int)(i * 7 % 200), "", ends[i % ARRAY_SIZE(ends)]);
	}
	scan(buf_text(&script), NULL);
	for (uint32_t i = 1; i < ARRAY_SIZE(starts); i++) {
		assert_int_equal(v8_places_find(parts[V8_SCANNED_LINES], starts[i] - 1).line, i);
		assert_int_equal(v8_places_find(parts[V8_SCANNED_LINES], starts[i]).line, i + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_gives_each_statement_its_file_and_line),
		cmocka_unit_test(an_index_is_read_by_its_sections),
		cmocka_unit_test(a_map_of_another_script_is_refused),
		cmocka_unit_test(a_map_within_the_script_renames_only_what_it_names),
		cmocka_unit_test(only_a_file_that_the_last_comment_names_is_asked_for),
		cmocka_unit_test(a_bundlers_paths_are_the_projects),
		cmocka_unit_test(every_position_of_a_long_script_has_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
