/* The reading of JavaScript source, and of a heap that this process lays out as V8 would. */
#include "test.h"

#include "runtimes/v8/heap.h"
#include "runtimes/v8/source.h"

/* The class at each `(` that is listed, with a space after each. */
static void assert_classes(const char *text, const char *expected)
{
	AUTO(v8_source) struct v8_source source = {};
	AUTO(buf) struct buf found = {};

	for (const char *c = text; *c; c++)
		v8_source_add(&source, &(uint16_t){ *c }, 1);
	v8_source_finish(&source);
	vec_for_each(method, &source.methods) {
		assert_int_equal(text[method->position], '(');
		buf_printf(&found, "%s ", source.class_names.data + method->class_name);
	}
	assert_string_equal(buf_text(&found), expected);
}

static void methods_belong_to_the_class_that_they_are_directly_in(UNUSED void **state)
{
	assert_classes("class A { a() { f(); class B { b() {} } } c() { ({ d() {} }); } }",
		       "A B A ");
	assert_classes("class A extends mix({ m() {} }) { a() {} }", "A ");
	assert_classes("var A = class { a() {} }, B = class extends A { b() {} }", "A B ");
	assert_classes("x.A = class Own{a(){}}", "Own ");
	assert_classes("export default class { a() {} }; if (A == class { b() {} }) {}", "");
}

static void text_that_is_no_code_makes_no_class(UNUSED void **state)
{
	static const char *const decoys[] = {
		"#!/usr/bin/env node (\n",
		"'class N { \\' n() {';",
		"\"\\\\\"; \"a\\\r\n{\";",
		"// class N { n() {\n",
		"/*/ class N { n() { */",
		"`class N { ${ `${ { a: 1 }.a }` } \\${ n() {`;",
		"x = /[/{]class N {/g;",
		"function f() { return /[(]/; }",
		"x = a / (b / c) / d[0] / e++ / f.in / 2;",
		"x = { class: 1 }; x.class\n{ f(); }",
		"x = { class() { f(); } };",
	};

	for (size_t i = 0; i < ARRAY_SIZE(decoys); i++) {
		AUTO(buf) struct buf text = {};

		buf_printf(&text, "%s class A { a() {} }", decoys[i]);
		assert_classes(buf_text(&text), "A ");
	}
}

static void a_source_that_was_misread_has_no_classes(UNUSED void **state)
{
	AUTO(buf) struct buf deep = {};

	assert_classes("class A { a() { if (x) /{/.test(y); } b() {} }", "");
	assert_classes("class A { a() {} } `", "");
	buf_add_text(&deep, "class A { a() {} }");
	for (int i = 0; i < 2 * V8_SOURCE_MAX_DEPTH; i++)
		buf_add_char(&deep, '[');
	assert_classes(buf_text(&deep), "");
}

/* The mark of the function whose parameters start where `at` first comes in the text. */
static uint32_t mark_at(const char *text, const char *at)
{
	AUTO(v8_source) struct v8_source source = {};

	for (const char *c = text; *c; c++)
		v8_source_add(&source, &(uint16_t){ *c }, 1);
	v8_source_finish(&source);
	vec_for_each(start, &source.starts) {
		if (text + start->position == strstr(text, at))
			return start->mark;
	}
	return 0;
}

static void a_function_keeps_its_mark_when_others_are_added(UNUSED void **state)
{
	const char *before = "app.get('/a', (a) => 1); app.get('/b', async b => 2);"
			     "function f(c) { if (x) {} } class A { m(d) {} }";
	const char *after = "app.get('/new', () => 0);\nclass B { m() {} }\n"
			    "app.get('/a', (a) => 3); app.get('/b', async b => 2);"
			    "function f(c) { if (x) {} } class A { m(d) {} }";
	static const char *const starts[] = { "(a)", "b =>", "(c)", "(d)" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		assert_in_range(mark_at(before, starts[i]), 1, V8_HAS_TWIN - 1);
		assert_int_equal(mark_at(before, starts[i]), mark_at(after, starts[i]));
	}
	assert_int_equal(mark_at(before, "(x)"), 0);
}

static void functions_that_start_alike_have_different_marks(UNUSED void **state)
{
	const char *text = "{ function step(a) {} } { const step = (b) => 1; }";

	assert_true(mark_at(text, "(a)") & mark_at(text, "(b)") & V8_HAS_TWIN);
	assert_int_not_equal(mark_at(text, "(a)"), mark_at(text, "(b)"));
}

/* Types and offsets as Node 20's v8dbg_ constants give them. */
enum { TWO_BYTE = 32, CONS = 41, EXTERNAL = 42, SLICED = 43, THIN = 45, ONE_BYTE = 40 };

static const struct v8_file node_20 = {
	.description.layout = { .map_type = 12, .first_non_string = 128 },
	.constants = { .string_length = 12,
		       .string_characters = 16,
		       .string_resource = 16,
		       .string_first = 16,
		       .string_second = 24,
		       .string_actual = 16,
		       .string_offset = 24 },
};

struct string {
	uint64_t map;
	uint32_t hash, length;
	union {
		uint64_t words[2];
		char bytes[16];
		uint16_t units[8];
	};
};

static uint64_t tagged(const void *object)
{
	return (uintptr_t)object + V8_OBJECT_TAG;
}

static uint64_t map_of(uint16_t type)
{
	static uint64_t maps[64][2];

	maps[type][1] = (uint64_t)type << 32;
	return tagged(maps[type]);
}

/* NULL is for a reading that fails. */
static void assert_reads(const struct string *string, uint32_t limit, const char *expected)
{
	struct runtime_process self = { .pid = getpid() };
	struct v8_heap heap = { .process = &self, .file = &node_20 };
	AUTO(buf) struct buf text = {};

	v8_add_string(&heap, tagged(string), limit, &text);
	assert_int_equal(heap.failed, !expected);
	if (expected)
		assert_string_equal(buf_text(&text), expected);
}

static void each_shape_of_string_is_read(UNUSED void **state)
{
	struct string latin = { map_of(ONE_BYTE), .length = 5, .bytes = "gr\xf6\xdf\x65" };
	struct string wide = { map_of(TWO_BYTE), .length = 4, .units = { 0xd83d, 0xde00, 0xd800 } };
	struct string outside = { map_of(EXTERNAL), .length = 2, .words[1] = (uintptr_t) "fs!" };
	struct string thin = { map_of(THIN), .length = 5, .words = { tagged(&latin) } };
	struct string slice = { map_of(SLICED), .length = 2,
				.words = { tagged(&latin), 2ULL << 32 } };
	struct string both = { map_of(CONS), .length = 4,
			       .words = { tagged(&slice), tagged(&outside) } };
	struct string moved = latin;

	moved.map = (uintptr_t)&latin;
	assert_reads(&thin, 100, "größe");
	assert_reads(&moved, 100, "größe");
	assert_reads(&wide, 100, "😀\ufffd\ufffd");
	assert_reads(&both, 100, "ößfs");
	assert_reads(&both, 3, "ößf");
}

static void corrupt_strings_fail(UNUSED void **state)
{
	struct string plain = { map_of(ONE_BYTE), .length = 4, .bytes = "cart" };
	struct string cons = { map_of(CONS), .length = 4,
			       .words = { tagged(&cons), tagged(&cons) } };
	struct string thin = { map_of(THIN), .length = 4, .words = { tagged(&thin) } };
	struct string past = { map_of(SLICED), .length = 4,
			       .words = { tagged(&plain), 1ULL << 32 } };
	struct string nowhere = { map_of(EXTERNAL), .length = UINT32_MAX, .words[1] = 8 };

	assert_reads(&cons, 100, NULL);
	assert_reads(&thin, 100, NULL);
	assert_reads(&past, 100, NULL);
	assert_reads(&nowhere, 100, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(methods_belong_to_the_class_that_they_are_directly_in),
		cmocka_unit_test(text_that_is_no_code_makes_no_class),
		cmocka_unit_test(a_function_keeps_its_mark_when_others_are_added),
		cmocka_unit_test(functions_that_start_alike_have_different_marks),
		cmocka_unit_test(a_source_that_was_misread_has_no_classes),
		cmocka_unit_test(each_shape_of_string_is_read),
		cmocka_unit_test(corrupt_strings_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
