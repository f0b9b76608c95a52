/* Which files share a table of names, and how long a table is kept. */
#include "naming_support.h"

#include <stdio.h>

static void a_stripped_function_is_one_frame_until_a_better_copy_comes(void **state)
{
	struct naming_bench *bench = *state;
	AUTO(buf) struct buf remedy = {};
	struct program stripped;
	uint64_t hot;
	char expected[64];

	shell(bench, "gcc -O2 -no-pie $W/named.c -o full; strip full -o app; strip --strip-debug "
		     "full -o other");
	stripped = add_program(bench, "app");
	hot = address_of(bench, "full", "hot_function");
	snprintf(expected, sizeof(expected), "app+%#lx", offset_of(&stripped, hot));
	assert_string_equal(name_at(bench, &stripped, hot + 20), expected);
	assert_int_equal(bench->named.naming, NAMING_STRIPPED);
	symbols_remedy(bench->symbols, stripped.file, NAMING_STRIPPED, &remedy);
	assert_contains(buf_text(&remedy),
			shell(bench, "readelf -n app | awk '/Build ID/ { printf substr($3, 3) }'"));

	add_program(bench, "full");
	assert_string_equal(name_at(bench, &stripped, hot + 20), "hot_function");
	add_program(bench, "app");
	assert_string_equal(name_at(bench, &stripped, hot + 20), "hot_function");
}

/* The forgery has the same build id and code, and other names. */
static void only_root_or_its_owner_can_name_a_stripped_program(void **state)
{
	static const struct {
		const char *owners, *expected;
	} cases[] = {
		{ "chown 1001 app; chown 1002 forged", "app+0x" },
		{ "chown 0 app; chown 1002 forged", "app+0x" },
		{ "chown 1001 app forged; chmod o+w forged", "app+0x" },
		{ "chown 1001 app forged", "forged_name" },
		{ "chown 1001 app; chown 0 forged", "forged_name" },
	};
	struct naming_bench *bench = *state;

	shell(bench, "gcc -O2 $W/named.c -o full");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		bool as_debug_file = i % 2;
		struct program program;

		restart_naming(bench, 0);
		shell(bench,
		      "rm -f app forged; strip full -o app; objcopy "
		      "--redefine-sym hot_function=forged_name full forged; %s %s",
		      as_debug_file ? "objcopy --add-gnu-debuglink=forged app;" : "",
		      cases[i / 2].owners);
		if (!as_debug_file)
			add_program(bench, "forged");
		program = add_program(bench, "app");
		assert_contains(name_at(bench, &program, address_of(bench, "full", "hot_function")),
				cases[i / 2].expected);
	}
}

static void equal_copies_share_a_table_and_keep_their_own_module(void **state)
{
	struct naming_bench *bench = *state;
	struct program copy;

	shell(bench, "gcc -O2 $W/named.c -o full; strip full -o app; cp app copy");
	add_program(bench, "app");
	copy = add_program(bench, "copy");
	assert_contains(name_at(bench, &copy, address_of(bench, "full", "hot_function")),
			"copy+0x");
	assert_int_equal(naming_status(bench, "reads"), 1);
}

static void builds_that_differ_only_in_names_keep_their_own(void **state)
{
	struct program one, two;
	uint64_t hot;

	shell(*state, "for n in one two; do gcc -O2 -Wl,--build-id=0x1234 -DHOT=hot_$n $W/named.c "
		      "-o $n; done");
	hot = address_of(*state, "one", "hot_one");
	one = add_program(*state, "one");
	two = add_program(*state, "two");
	assert_string_equal(name_at(*state, &one, hot), "hot_one");
	assert_string_equal(name_at(*state, &two, hot), "hot_two");
}

static void a_user_who_fills_the_budget_gives_way_to_another(void **state)
{
	struct naming_bench *bench = *state;
	struct program program;
	uint64_t hot;

	restart_naming(bench, KIB(96));
	shell(bench, "gcc -O2 -static -Wl,--build-id=none $W/named.c -o app; for i in $(seq 0 11); "
		     "do { cat app; echo $i; } >app$i; done");
	hot = address_of(bench, "app", "hot_function");
	bench->payer = 1;
	for (int i = 0; i < 12; i++) {
		AUTO_FREE char *name = xasprintf("app%d", i);

		program = add_program(bench, name);
	}
	assert_string_equal(name_at(bench, &program, hot), "[app11]");
	bench->payer = 2;
	program = add_program(bench, "app");
	assert_string_equal(name_at(bench, &program, hot), "hot_function");
}

static void tables_stay_in_budget_and_come_back(void **state)
{
	struct naming_bench *bench = *state;
	struct program programs[12];
	uint64_t hot;

	restart_naming(bench, KIB(96));
	shell(bench, "gcc -O2 -static -Wl,--build-id=none $W/named.c -o app; for i in $(seq 0 11); "
		     "do { cat app; echo $i; } >app$i; done");
	hot = address_of(bench, "app", "hot_function");
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		AUTO_FREE char *name = xasprintf("app%zu", i);

		programs[i] = add_program(bench, name);
		assert_string_equal(name_at(bench, &programs[i], hot), "hot_function");
		assert_in_range(naming_status(bench, "bytes"), 1, KIB(96));
		end_naming_bucket(bench);
	}
	assert_string_equal(name_at(bench, &programs[0], hot), "[app0]");
	await_name(bench, &programs[0], hot, "hot_function");

	restart_naming(bench, KIB(8));
	programs[0] = add_program(bench, "app");
	assert_string_equal(name_at(bench, &programs[0], hot), "[app]");
	assert_int_equal(bench->named.naming, NAMING_OVER_BUDGET);
}

static void a_file_is_let_go_once_read(void **state)
{
	struct program program;
	uint64_t hot;

	shell(*state, "gcc -O2 $W/named.c -o app");
	hot = address_of(*state, "app", "hot_function");
	program = add_program(*state, "app");
	assert_string_equal(
		shell(*state, "rm app; ls -l /proc/%d/fd | grep -c $PWD/app || true", getpid()),
		"0\n");
	assert_string_equal(name_at(*state, &program, hot), "hot_function");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMING_TEST(a_stripped_function_is_one_frame_until_a_better_copy_comes),
		NAMING_TEST(only_root_or_its_owner_can_name_a_stripped_program),
		NAMING_TEST(equal_copies_share_a_table_and_keep_their_own_module),
		NAMING_TEST(builds_that_differ_only_in_names_keep_their_own),
		NAMING_TEST(a_user_who_fills_the_budget_gives_way_to_another),
		NAMING_TEST(tables_stay_in_budget_and_come_back),
		NAMING_TEST(a_file_is_let_go_once_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
