/* Files, lines and inlined calls, against addr2line and llvm-symbolizer. */
#include "naming_support.h"

static void every_layout_agrees_with_addr2line(void **state)
{
	static const char *const builds[] = {
		"gcc -pie -fPIE",
		"gcc -no-pie",
		"gcc -static",
		"gcc -fuse-ld=gold",
		"gcc -gdwarf-4 -gz -Wl,--build-id=none",
		"clang -fuse-ld=lld -gdwarf-4",
		"gcc -Wl,--section-start=.far=0x900000",
	};

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		shell(*state, "%s -O2 -g $W/named.c -o app", builds[i]);
		assert_true(compare_with_addr2line(*state, "app", "app") > 0);
	}
	assert_true(add_program(*state, "app").identity.segment_count > 1);
}

static void a_function_has_its_file_and_line(void **state)
{
	struct naming_bench *bench = *state;
	static const char *const compilers[] = { "gcc", "clang -gdwarf-5" };

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		struct program program;
		const struct frame *frame;

		shell(bench, "cp $W/named.c .; %s -O2 -g named.c -o app", compilers[i]);
		program = add_program(bench, "app");
		name_at(bench, &program, address_of(bench, "app", "main"));
		frame = frame_at(bench, 0);
		assert_string_equal(frame->module, "app");
		assert_string_equal(frame->file, shell(bench, "printf $PWD/named.c"));
		assert_int_equal(frame->line, atoi(shell(bench, "grep -n '^int main' named.c")));
	}
}

static void what_gcc_inlines_has_its_scopes(void **state)
{
	static const char *const names[] = {
		"shop::(anonymous namespace)::Tax::run",
		"shop::(anonymous namespace)::Ship::run",
		"shop::round_up",
		"shop::checkout::{lambda#2}::operator()",
		"shop::checkout::{lambda#1}::operator()",
	};
	struct naming_bench *bench = *state;
	struct program program;
	uint64_t address;

	shell(bench, "g++ -O2 -g $W/scopes.cc -o app");
	program = add_program(bench, "app");
	address = address_of(bench, "app", "_ZN4shop8checkoutEv");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *expected = xasprintf("%s shop::checkout", names[i]);

		for (int skipped = 0;
		     skipped < 32 && !text_equal(name_at(bench, &program, address), expected);
		     skipped++)
			address++;
		assert_string_equal(name_at(bench, &program, address), expected);
	}
}

/* Compares every `step`th byte of the functions whose symbols match, by their depth and lines.
 * Gives the greatest depth. */
static uint32_t compare_lines(struct naming_bench *bench, const char *name, const char *oracle,
			      const char *pattern, int step)
{
	struct program program = add_program(bench, name);
	char *rest = shell(bench,
			   "nm -S -t d %s | awk '/ [tT] %s/ { for (i = 0; i < $2; i += %d) printf "
			   "\"0x%%x\\n\", $1 + i }' | llvm-addr2line -ai -e %s",
			   oracle, pattern, step, oracle);
	uint32_t deepest = 0, depth = 0, places = 0, in_other_files = 0;

	for (char *line; *(line = strsep(&rest, "\n"));) {
		const char *file = strsep(&line, ":");
		const struct frame *frame;

		if (!line) {
			assert_int_equal(depth, 0);
			name_at(bench, &program, strtoull(file, NULL, 16));
			depth = bench->named.count;
			deepest = MAX(deepest, depth);
			continue;
		}
		assert_true(depth > 0);
		frame = frame_at(bench, --depth);
		if (text_equal(path_base(file), path_base(frame->file ?: "")))
			assert_int_equal(frame->at, atoi(line));
		else
			assert_int_equal(frame->at, 0);
		places++;
		in_other_files += atoi(line) && !frame->at;
	}
	assert_true(in_other_files < places / 20);
	return deepest;
}

static void cxx_and_rust_have_lines(void **state)
{
	shell(*state, "g++ -O2 -g $W/scopes.cc -o app");
	assert_true(compare_lines(*state, "app", "app", "_ZN4shop", 1) > 1);
	for (int level = 1; level <= 2; level++) {
		shell(*state, "MAKEFLAGS= rustc -O -C debuginfo=%d $W/lines.rs -o app", level);
		assert_true(compare_lines(*state, "app", "app", ".*5lines.*total", 1) > 2);
	}
}

static void line_tables_alone_give_files_and_lines(void **state)
{
	shell(*state, "clang -O2 -gline-tables-only $W/named.c -o app");
	assert_int_equal(compare_lines(*state, "app", "app", "(main|hot_function)$", 1), 3);
	assert_string_equal(path_base(frame_at(*state, 0)->file), "named.c");
}

static void a_line_of_another_file_is_not_given_to_a_function(void **state)
{
	struct program program;
	uint64_t start;
	bool seen[8] = {};

	shell(*state,
	      "echo 'sink = 1;' >part.inc; printf 'volatile int sink;\\nint main(void)\\n{\\n"
	      "#include \"part.inc\"\\nsink = 2;\\n}\\n' >app.c; gcc -g app.c -o app");
	program = add_program(*state, "app");
	start = address_of(*state, "app", "main");
	for (uint64_t at = start; text_equal(name_at(*state, &program, at), "main"); at++)
		seen[frame_at(*state, 0)->at % 8] = true;
	assert_true(seen[0] && seen[5]);
	assert_false(seen[1]);
}

/* The oracle is the same program with its DWARF whole, which has the same code. */
static void split_dwarf_gives_inlined_calls(void **state)
{
	static const char *const compilers[] = { "gcc -gdwarf-5", "gcc -gdwarf-4",
						 "clang -gdwarf-5", "clang -gdwarf-4" };
	static const char *const deployments[] = {
		"true",
		"mv out/*.dwo .",
		"llvm-dwp out/*.dwo -o app.dwp; rm out/*.dwo",
	};

	shell(*state, "echo 'int before(int a) { return a * 3; }' >before.c");
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		shell(*state,
		      "%s -O2 before.c $W/named.c -o whole; rm -rf built; mkdir -p built out; cd "
		      "out; "
		      "%s -O2 -gsplit-dwarf -c ../before.c $W/named.c; gcc before.o named.o -o "
		      "../app; "
		      "cp *.dwo ../built",
		      compilers[i], compilers[i]);
		for (size_t j = 0; j < ARRAY_SIZE(deployments); j++) {
			shell(*state, "rm -f *.dwo app.dwp; cp built/* out; %s", deployments[j]);
			restart_naming(*state, 0);
			assert_int_equal(
				compare_lines(*state, "app", "whole", "(main|hot_function)$", 1),
				3);
		}
	}
}

/* Before Rust 1.65 the option was unstable. */
static void rusts_packed_dwarf_gives_inlined_calls(void **state)
{
	shell(*state, "MAKEFLAGS= RUSTC_BOOTSTRAP=1 rustc -Z unstable-options -O -g -C "
		      "split-debuginfo=packed $W/lines.rs -o app");
	assert_true(compare_lines(*state, "app", "app", ".*5lines.*total", 1) > 2);
}

static void split_dwarf_of_another_build_or_user_is_not_read(void **state)
{
	static const char *const changes[] = {
		"gcc -O2 -g -gsplit-dwarf -DHOT=other -c $W/named.c",
		"chown 1002 named.dwo",
		"chmod 600 named.dwo",
		"true",
	};
	struct naming_bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct program program;
		uint32_t deepest = 0;
		uint64_t hot;

		restart_naming(bench, 0);
		shell(bench,
		      "chmod 755 .; rm -f named.dwo; gcc -O2 -g -gsplit-dwarf -c $W/named.c; "
		      "gcc named.o -o app; chmod 644 named.dwo; %s",
		      changes[i]);
		bench->user = (struct process_ids){ .uid = 1001, .gid = 1001 };
		program = add_program(bench, "app");
		hot = address_of(bench, "app", "hot_function");
		for (uint64_t at = hot; strstr(name_at(bench, &program, at), "hot_function"); at++)
			deepest = MAX(deepest, bench->named.count);
		assert_int_equal(deepest, text_equal(changes[i], "true") ? 3 : 1);
		name_at(bench, &program, hot);
		assert_int_not_equal(frame_at(bench, 0)->at, 0);
	}
}

/* The oracle reads the DWARF of the unstripped program. */
static void stripped_go_has_names_lines_and_inlined_calls(void **state)
{
	static const char *const modes[] = { "", "-ldflags=-linkmode=external", "-buildmode=pie" };
	struct naming_bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct program program;

		restart_naming(bench, 0);
		shell(bench,
		      "GOCACHE=$W/../../build/go-cache go build %s -o full $W/named.go 2>&1; strip "
		      "full -o app",
		      modes[i]);
		assert_true(compare_lines(bench, "app", "full", "runtime.(mallocgc|selectgo)$", 3) >
			    2);
		program = add_program(bench, "app");
		assert_string_equal(name_at(bench, &program,
					    address_of(bench, "full", "main.(*Cart).Total") + 4),
				    "main.(*Cart).Total");
		assert_string_equal(path_base(frame_at(bench, 0)->file), "named.go");
		assert_in_range(frame_at(bench, 0)->line -
					atoi(shell(bench, "grep -n '^func (cart' $W/named.go")),
				0, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMING_TEST(every_layout_agrees_with_addr2line),
		NAMING_TEST(a_function_has_its_file_and_line),
		NAMING_TEST(what_gcc_inlines_has_its_scopes),
		NAMING_TEST(cxx_and_rust_have_lines),
		NAMING_TEST(line_tables_alone_give_files_and_lines),
		NAMING_TEST(a_line_of_another_file_is_not_given_to_a_function),
		NAMING_TEST(split_dwarf_gives_inlined_calls),
		NAMING_TEST(rusts_packed_dwarf_gives_inlined_calls),
		NAMING_TEST(split_dwarf_of_another_build_or_user_is_not_read),
		NAMING_TEST(stripped_go_has_names_lines_and_inlined_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
