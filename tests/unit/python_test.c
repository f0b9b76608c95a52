/* What the collector makes of Python's names, and of its source. */
#include "test.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "bpf/runtimes/python/line_table.h"
#include "runtimes/homes.h"
#include "runtimes/python/names.h"
#include "runtimes/python/source.h"

/* Prints the file, line, name and qualified name of each definition in a few of its modules. */
static const char oracle[] =
	"/usr/bin/python3 -IS -c '\n"
	"import dataclasses, enum, functools, asyncio.base_events as loop\n"
	"def show(code):\n"
	"  if code.co_name[0] != \"<\":\n"
	"    print(code.co_filename, code.co_firstlineno, code.co_name,\n"
	"          code.co_qualname)\n"
	"  for inner in code.co_consts:\n"
	"    if type(inner) is type(code): show(inner)\n"
	"for module in dataclasses, enum, functools, loop:\n"
	"  show(compile(open(module.__file__, \"rb\").read(), module.__file__,\n"
	"               \"exec\"))'";

static void source_gives_the_qualified_names_that_python_does(void **state UNUSED)
{
	FILE *lines = popen(oracle, "r"); /* NOLINT(cert-env33-c) */
	char path[256], line[16], name[256], qualified[256];
	size_t count = 0;

	assert_non_null(lines);
	for (; fscanf(lines, "%255s %15s %255s %255s", path, line, name, qualified) == 4; count++) {
		AUTO_CLOSE int fd = open(path, O_RDONLY);
		AUTO(buf) struct buf source = {};
		AUTO(buf) struct buf found = {};
		struct error err = {};

		assert_ok(buf_read_fd(&source, fd, MIB(1), &err), &err);
		assert_true(python_source_find(cursor_over(source.data, source.size),
					       strtoul(line, NULL, 10), name, &found,
					       &(uint32_t){ 0 }));
		buf_add_text(&found, name);
		assert_string_equal(buf_text(&found), qualified);
	}
	assert_int_equal(pclose(lines), 0);
	assert_true(count > 200);
}

/* Prints each table of lines in a module, and then the ranges that Python reads from it. */
static const char line_oracle[] =
	"/usr/bin/python3 -IS -c '\n"
	"import argparse\n"
	"def show(code):\n"
	"  ranges = [x for x in code.co_lines() if x[2]]\n"
	"  print(code.co_linetable.hex(), len(ranges))\n"
	"  for start, end, line in ranges: print(start, end, line - code.co_firstlineno)\n"
	"  for inner in code.co_consts:\n"
	"    if type(inner) is type(code): show(inner)\n"
	"show(compile(open(argparse.__file__).read(), \"\", \"exec\"))'";

static long next_number(FILE *file)
{
	char text[16];

	assert_int_equal(fscanf(file, "%15s", text), 1);
	return strtol(text, NULL, 10);
}

static int32_t line_in(const char *hex, int32_t offset)
{
	struct python_line_search search = { .ahead = offset };

	while (*hex && !python_take_line_byte(&search, PYTHON_LINES_BY_LOCATION,
					      strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16)))
		hex += 2;
	return search.line;
}

static void each_instruction_has_the_line_that_python_gives_it(void **state UNUSED)
{
	FILE *lines = popen(line_oracle, "r"); /* NOLINT(cert-env33-c) */
	static char table[1 << 16];
	size_t count = 0;

	assert_non_null(lines);
	while (fscanf(lines, "%65535s", table) == 1) {
		for (long left = next_number(lines); left > 0; left--, count++) {
			long start = next_number(lines), end = next_number(lines),
			     line = next_number(lines);

			assert_int_equal(line_in(table, (int32_t)start), line);
			assert_int_equal(line_in(table, (int32_t)end - PYTHON_CODE_UNIT), line);
		}
	}
	assert_int_equal(pclose(lines), 0);
	assert_true(count > 1000);
}

static void source_that_has_changed_qualifies_nothing(void **state UNUSED)
{
	static const char source[] = "class Cart:\n    def weight(self): pass\n";
	AUTO(buf) struct buf found = {};

	for (size_t size = 0; size < sizeof(source); size++)
		assert_false(python_source_find(cursor_over(source, size), 2, "total", &found,
						&(uint32_t){ 0 }));
	assert_int_equal(found.size, 0);
}

static void namesakes_in_one_scope_are_numbered(void **state UNUSED)
{
	static const char source[] = "class Cart:\n"
				     "    @property\n"
				     "    def size(self): pass\n"
				     "    @size.setter\n"
				     "    def size(self, n):\n"
				     "        f(lambda: 'lambda', [x for x in n])\n"
				     "        for y in n: g(lambda: y)\n"
				     "def size(): pass\n"
				     "first = lambda: 0\n";
	static const struct {
		uint32_t line;
		const char *name;
		uint32_t twin;
	} cases[] = {
		{ 2, "size", 1 },     { 4, "size", 2 },	    { 8, "size", 0 },
		{ 6, "<lambda>", 1 }, { 7, "<lambda>", 2 }, { 6, "<listcomp>", 0 },
		{ 9, "<lambda>", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buf) struct buf scope = {};
		uint32_t twin;

		assert_true(python_source_find(cursor_over(source, strlen(source)), cases[i].line,
					       cases[i].name, &scope, &twin));
		assert_int_equal(twin, cases[i].twin);
	}
}

static void two_files_of_a_program_never_share_a_path(void **state UNUSED)
{
	struct script_homes homes = { .folders = { xstrdup("/"), xstrdup("/srv/app/bin/") } };
	static const char *const cases[][2] = {
		{ "/srv/app/bin/util.py", "util.py" },
		{ "/srv/app/orders/views.py", "orders/views.py" },
		{ "/srv/app/util.py", "app/util.py" },
		{ "/srv/app/bin/util.py", "util.py" },
		{ "/srv/app/.venv/lib/python3.11/site-packages/flask/app.py", "flask/app.py" },
		{ "<string>", "<string>" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct frame frame = { .file = cases[i][0] };

		script_homes_place(&homes, &frame);
		assert_string_equal(frame_path(&frame), cases[i][1]);
	}
	script_homes_free(&homes);
}

static void a_name_that_is_not_text_is_made_valid(void **state UNUSED)
{
	struct python_names names = PYTHON_NAMES_EMPTY;
	const struct python_function function = {
		.id = 1,
		.name = { 16, 4, { 0xd800ULL << 32 | 'a', 0xe9ULL << 32 | 0x110000 } },
		.file = { 1, 0, { 'f' } },
	};

	python_names_add(&names, &(struct python_sender){}, &function, 0);
	assert_string_equal(python_names_use(&names, 1, 0)->name, "a\ufffd\ufffd\u00e9 (f)");
	id_cache_free(&names.cache);
}

static void a_process_that_makes_endless_functions_leaves_room(void **state UNUSED)
{
	struct python_names names = PYTHON_NAMES_EMPTY;
	struct python_function function = { .name = { UINT32_MAX, 1 } };
	struct python_sender greedy = {}, modest = {};

	for (function.id = 1; function.id < 10000; function.id++)
		python_names_add(&names, &greedy, &function, 0);
	assert_null(python_names_use(&names, function.id - 1, 0));
	python_names_add(&names, &modest, &function, 0);
	assert_non_null(python_names_use(&names, function.id, 0));
	id_cache_free(&names.cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(source_gives_the_qualified_names_that_python_does),
		cmocka_unit_test(each_instruction_has_the_line_that_python_gives_it),
		cmocka_unit_test(source_that_has_changed_qualifies_nothing),
		cmocka_unit_test(namesakes_in_one_scope_are_numbered),
		cmocka_unit_test(two_files_of_a_program_never_share_a_path),
		cmocka_unit_test(a_name_that_is_not_text_is_made_valid),
		cmocka_unit_test(a_process_that_makes_endless_functions_leaves_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
