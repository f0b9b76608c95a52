/* Finding the right debug file for a stripped program. */
#include "naming_support.h"

#define SPLIT                                                                                     \
	"gcc -O2 -g %s $W/named.c -o full; objcopy --only-keep-debug full app.debug; strip full " \
	"-o app; "
#define BY_BUILD_ID                                                                                \
	"id=$(readelf -n app | awk '/Build ID/ { print substr($3, 1, 2) \"/\" substr($3, 3) }'); " \
	"install -D app.debug debug/.build-id/$id.debug"
#define LINK "objcopy --add-gnu-debuglink=app.debug app; "

static void debug_files_are_found(void **state)
{
	static const char *const ways[][2] = {
		{ "", BY_BUILD_ID },
		{ "", LINK },
		{ "-Wl,--build-id=none", LINK "mkdir .debug; mv app.debug .debug" },
		{ "-Wl,--build-id=none",
		  LINK "install -D app.debug debug$PWD/app.debug; rm app.debug" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		shell(*state, "rm -rf debug .debug; " SPLIT "%s", ways[i][0], ways[i][1]);
		restart_naming(*state, 0);
		assert_true(compare_with_addr2line(*state, "app", "full") > 0);
	}
}

static void another_builds_debug_file_is_refused(void **state)
{
	static const char *const flags[] = { "", "-Wl,--build-id=none" };
	struct naming_bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct program program;

		shell(bench, SPLIT LINK "gcc -O2 -g -DHOT=wrong %s $W/named.c -o app.debug",
		      flags[i], flags[i]);
		program = add_program(bench, "app");
		assert_contains(name_at(bench, &program, address_of(bench, "full", "hot_function")),
				"app+0x");
	}
}

static void a_debug_file_that_is_installed_later_is_found(void **state)
{
	struct program program;

	shell(*state, SPLIT, "");
	program = add_program(*state, "app");
	shell(*state, BY_BUILD_ID);
	await_name(*state, &program, address_of(*state, "full", "far_function"), "far_function");
}

static void mini_debug_info_names_functions(void **state)
{
	struct program program;

	shell(*state,
	      SPLIT "strip --strip-debug app.debug; xz app.debug; objcopy --add-section "
		    ".gnu_debugdata=app.debug.xz app",
	      "");
	program = add_program(*state, "app");
	assert_string_equal(
		name_at(*state, &program, address_of(*state, "full", "hot_function") + 9),
		"hot_function");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMING_TEST(debug_files_are_found),
		NAMING_TEST(another_builds_debug_file_is_refused),
		NAMING_TEST(a_debug_file_that_is_installed_later_is_found),
		NAMING_TEST(mini_debug_info_names_functions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
