/* Names frames in a model of a .NET process, in this process's own memory. */
#include "test.h"

#include <sys/mman.h>

#include "dotnet_model.h"
#include "runtimes/dotnet/bounds.h"
#include "runtimes/dotnet/packages.h"
#include "runtimes/dotnet/spelling.h"

static struct dotnet_model model;
static struct id_cache names = DOTNET_NAMES_EMPTY;
static struct dotnet_process clr;
static struct runtime_process process;
static struct profile *profile;

static int start(UNUSED void **state)
{
	model_make(&model);
	clr = (struct dotnet_process){ &names, .major = 8 };
	process = (struct runtime_process){ .pid = getpid(), .data = &clr };
	profile = profile_new(UNIT_COUNT);
	return 0;
}

static int stop(UNUSED void **state)
{
	id_cache_unpin();
	id_cache_free(&names);
	map_free(&clr.packages);
	profile_free(profile);
	return 0;
}

/* Its name is NULL if it has none. */
static struct frame frame_at(struct dotnet_code code, uint32_t offset, struct dotnet_traits *traits)
{
	__u64 extra = code.mark << 32 | offset;
	struct stack_frame frame = { WORD_RUNTIME, .value = code.head, &extra, .extra_count = 1 };

	dotnet_names_learn(&process, code);
	dotnet_names_name(&process, &frame, profile);
	if (traits)
		*traits = dotnet_names_traits(&process, &frame);
	return frame.named.count ? profile->frames.items[frame.named.frames[0]] : (struct frame){};
}

static void compiled_method_has_its_name_file_and_lines(UNUSED void **state)
{
	struct frame frame = frame_at(model_compiled(&model), 0, NULL);

	assert_string_equal(frame.name, "Shop.Cart.Pay");
	assert_string_equal(frame.module, "Shop.dll");
	assert_string_equal(frame.file, "C:/Cart.cs");
	assert_string_equal(frame_path(&frame), "Cart.cs");
	assert_int_equal(frame.twin, 2);
	assert_int_equal(frame.line, 20);
	assert_int_equal(frame.at, 22);
	assert_int_equal(frame_at(model_compiled(&model), 12, NULL).at, 22);
	assert_int_equal(frame_at(model_compiled(&model), 13, NULL).at, 20);
}

static void precompiled_async_body_and_its_handler_are_the_method(UNUSED void **state)
{
	for (uint32_t start = 0x1000; start <= 0x1040; start += 0x40) {
		struct dotnet_traits traits;
		struct frame frame = frame_at(model_precompiled(&model, start), 3, &traits);

		assert_string_equal(frame.name, "Shop.Cart.Total");
		assert_int_equal(frame.at, 30);
		assert_true(traits.is_resumable);
		assert_int_equal(traits.is_handler, start == 0x1040);
	}
}

static void code_whose_header_was_used_again_is_not_named(UNUSED void **state)
{
	struct dotnet_code code = model_compiled(&model);

	model.header.method = AT(model.chunk.methods[1]);
	assert_null(frame_at(code, 0, NULL).name);
}

static void pdb_of_another_build_gives_no_lines(UNUSED void **state)
{
	model.image[MODEL_PDB_NAME + 4]++;
	assert_string_equal(frame_at(model_compiled(&model), 0, NULL).name, "Shop.Cart.Pay");
	assert_null(frame_at(model_compiled(&model), 0, NULL).file);
}

/* Two entries of 2 + 3 + 4 bits: from 0 the IL's 1, and from 6 its 9. */
static void packed_bounds_are_read(UNUSED void **state)
{
	static const uint8_t info[] = { 0x05, 0x22, 0x03, 4 << 5, 6 << 3, 12 >> 2 };
	struct memory_window memory = { .process = &process };
	AUTO(buf) struct buf bounds = {};

	dotnet_read_bounds(&memory, AT(info), true, &bounds);
	assert_int_equal(dotnet_il_at(cursor_over(bounds.data, bounds.size), 5), 1);
	assert_int_equal(dotnet_il_at(cursor_over(bounds.data, bounds.size), 6), 9);
}

/* Each pair is a step in the code, and an offset in IL plus 3. 0 is an epilogue, and 2 is no IL. */
static void code_from_no_il_continues_its_statement_up_to_a_return(UNUSED void **state)
{
	static const uint8_t pairs[] = { 0, 1, 10, 3 + 7, 10, 2, 10, 0, 10, 2 };
	struct cursor bounds = cursor_over(pairs, sizeof(pairs));

	assert_int_equal(dotnet_il_at(bounds, 9), 0);
	assert_int_equal(dotnet_il_at(bounds, 25), 7);
	assert_int_equal(dotnet_il_at(bounds, 35), 7);
	assert_int_equal(dotnet_il_at(bounds, 45), DOTNET_NO_IL);
}

static void made_up_names_are_spelt_as_in_the_source(UNUSED void **state)
{
	static const struct {
		const char *inner, *method, *spelt;
		uint32_t twin;
	} cases[] = {
		{ "<Lines>d__7", "MoveNext", "Cart.Lines", 0 },
		{ "<Lines>d__7`1", "System.IDisposable.Dispose",
		  "Cart.Lines.System.IDisposable.Dispose", 0 },
		{ "<>c", "<Total>b__12_0", "Cart.Total.<lambda>", 0 },
		{ "<>c__DisplayClass5_0", "<Total>b__2", "Cart.Total.<lambda>", 2 },
		{ "<>c__DisplayClass5_0", "<Total>g__Round|1", "Cart.Total.Round", 0 },
		{ "<<Total>b__3_0>d", "MoveNext", "Cart.Total.<lambda>", 0 },
		{ "<<Main>$>d__0", "MoveNext", "Cart.Main", 0 },
		{ "<>c", "<<Main>$>b__0_1", "Cart.Main.<lambda>", 1 },
		{ "<>c", "<Main>", "Cart.<Main>", 0 },
		{ "<Cart>F0A1B__Shelf", ".ctor", "Cart.Shelf..ctor", 0 },
		{ "Pair`2", "MoveNext", "Cart.Pair.MoveNext", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct dotnet_spelling spelling = {};

		dotnet_spell_type(&spelling, "Cart", 0);
		dotnet_spell_type(&spelling, cases[i].inner, 0);
		dotnet_spell_method(&spelling, cases[i].method, 0);
		assert_string_equal(buf_text(&spelling.name), cases[i].spelt);
		assert_int_equal(spelling.twin, cases[i].twin);
		buf_free(&spelling.name);
	}
}

static void assembly_of_a_package_is_marked(UNUSED void **state)
{
	static const char text[] = "\xef\xbb\xbf{\"targets\": {\"net\": {"
				   "\"App/1\": {\"runtime\": {\"App.dll\": {}}},"
				   "\"Shop/1\": {\"runtime\": {\"lib/net8.0/Shop.dll\": {}}}}},"
				   "\"libraries\": {\"App/1\": {\"type\": \"project\"}, "
				   "\"Shop/1\": {\"type\": \"package\"}}}";
	AUTO_CLOSE int fd = memfd_create("deps", 0);
	AUTO(buf) struct buf reply = {};
	struct error err;

	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
	assert_int_equal(
		dotnet_parse_packages(cursor_over(NULL, 0), (int[]){ fd, -1, -1 }, &reply, &err),
		0);
	assert_int_equal(reply.size, sizeof(uint64_t));
	map_insert(&clr.packages, *(uint64_t *)reply.data, NULL);
	assert_string_equal(frame_at(model_compiled(&model), 0, NULL).module, "nuget:Shop.dll");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(compiled_method_has_its_name_file_and_lines),
		TEST(precompiled_async_body_and_its_handler_are_the_method),
		TEST(code_whose_header_was_used_again_is_not_named),
		TEST(pdb_of_another_build_gives_no_lines),
		TEST(packed_bounds_are_read),
		TEST(code_from_no_il_continues_its_statement_up_to_a_return),
		TEST(made_up_names_are_spelt_as_in_the_source),
		TEST(assembly_of_a_package_is_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
