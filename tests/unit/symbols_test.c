/* The names that a file's own symbols give, against binutils. */
#include "naming_support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* The frame of the `nth` function of that name, in the order of their addresses. */
static struct frame static_frame(struct naming_bench *bench, const struct program *program, int nth)
{
	uint64_t address =
		strtoull(shell(bench, "nm -n app | grep ' t helper' | sed -n %dp", nth), NULL, 16);

	assert_string_equal(name_at(bench, program, address), "helper");
	return *frame_at(bench, 0);
}

static void static_namesakes_differ_and_stay_the_same_in_another_folder(void **state)
{
	/* How to compile, and the two paths that are left without the root. */
	static const char *const ways[][3] = {
		{ "gcc -g orders/util.c users/util.c main.c", "orders/util.c", "users/util.c" },
		{ "mkdir out; cd out; gcc -g ../orders/util.c $PWD/../users/util.c ../main.c",
		  "orders/util.c", "users/util.c" },
		{ "(cd orders; gcc -g -c util.c); (cd users; gcc -g -c util.c); gcc */util.o "
		  "main.c",
		  "orders/util.c", "users/util.c" },
		{ "cp users/util.c more.c; gcc orders/util.c more.c main.c", "util.c", "more.c" },
		{ "gcc orders/util.c users/util.c main.c", "util.c", "util.c" },
	};
	struct naming_bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t hashes[2][2];

		for (int build = 0; build < 2; build++) {
			struct program program;

			restart_naming(bench, 0);
			shell(bench,
			      "top=$PWD; rm -rf job*; mkdir job%c; cd job*; for x in orders users; "
			      "do "
			      "mkdir $x; echo \"static void helper(void) {} void $x(void) { "
			      "helper(); "
			      "}\" >$x/util.c; done; echo 'int main(void) {}' >main.c; %s -o "
			      "$top/app",
			      'a' + build, ways[i][0]);
			program = add_program(bench, "app");
			for (int nth = 0; nth < 2; nth++) {
				struct frame frame = static_frame(bench, &program, nth + 1);

				assert_string_equal(frame_path(&frame), ways[i][1 + nth]);
				hashes[build][nth] = frame_hash(&frame);
			}
		}
		assert_int_not_equal(hashes[0][0], hashes[0][1]);
		assert_memory_equal(hashes[0], hashes[1], sizeof(hashes[0]));
	}
}

static void a_gap_has_no_name(void **state)
{
	struct naming_bench *bench = *state;
	struct program program;
	uint64_t before;
	char expected[64];

	shell(bench, "gcc -O2 $W/named.c -o app");
	program = add_program(bench, "app");
	before = address_of(bench, "app", "before_gap");
	snprintf(expected, sizeof(expected), "app+%#lx", offset_of(&program, before + 2));
	assert_string_equal(name_at(bench, &program, before + 1), "before_gap");
	assert_string_equal(name_at(bench, &program, before + 2), expected);
	assert_string_equal(name_at(bench, &program, before + 9), expected);
	assert_int_equal(bench->named.naming, NAMING_GAP);
}

static void plt_stubs_agree_with_objdump(void **state)
{
	static const char *const flags[] = { "", "-Wl,-z,ibtplt", "-Wl,-z,now", "-fuse-ld=lld",
					     "-fuse-ld=gold" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		uint64_t stub = strtoull(shell(*state,
					       "gcc -O2 -s %s $W/named.c -o app; objdump -d app | "
					       "grep '<clock@plt>:'",
					       flags[i]),
					 NULL, 16);
		struct program program = add_program(*state, "app");

		assert_string_equal(name_at(*state, &program, stub + 3), "clock@plt");
	}
}

static void libc_has_its_public_names(void **state)
{
	static const char *const names[] = {
		"malloc", "free", "read", "write", "qsort", "nanosleep"
	};
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	struct naming_bench *bench = *state;
	struct program program;
	Dl_info place;

	assert_true(dladdr(dlsym(libc, "qsort"), &place));
	program = add_program(bench, place.dli_fname);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		name_at(bench, &program, (char *)dlsym(libc, names[i]) - (char *)place.dli_fbase);
		assert_string_equal(frame_at(bench, 0)->name, names[i]);
	}
}

static void the_remedy_names_the_package(void **state)
{
	struct naming_bench *bench = *state;
	struct program program = add_program(bench, "/usr/bin/xz");
	AUTO(buf) struct buf remedy = {};

	assert_contains(
		name_at(bench, &program,
			strtoull(
				shell(bench, "readelf -h /usr/bin/xz | awk '/Entry/ { print $4 }'"),
				NULL, 16)),
		"xz+0x");
	end_naming_bucket(bench);
	settle_naming(bench);
	symbols_remedy(bench->symbols, program.file, bench->named.naming, &remedy);
	assert_contains(buf_text(&remedy),
			shell(bench, "printf %%s-dbgsym $(dpkg -S /usr/bin/xz | cut -d: -f1)"));
}

static void the_vdso_has_names(void **state)
{
	struct naming_bench *bench = *state;
	char *function = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_time");
	const struct file_identity whole = { .segment_count = 1,
					     .segments = { { .size = MIB(1) } } };
	struct program vdso = add_open_program(bench, -1, "[vdso]", &whole);

	assert_string_equal(name_at(bench, &vdso, (uintptr_t)function - getauxval(AT_SYSINFO_EHDR)),
			    "__vdso_time");
}

static void a_corrupt_file_costs_only_its_own_names(void **state)
{
	struct naming_bench *bench = *state;
	AUTO(buf) struct buf sound = {};
	AUTO_FREE char *path = xasprintf("%s/app", bench->folder);
	struct program program;
	struct error err;
	uint64_t seed = 7;

	shell(bench, "gcc -O2 -g $W/named.c -o app");
	assert_ok(buf_read_file(&sound, path, MIB(1), &err), &err);
	for (int round = 0; round < 60; round++) {
		int fd = memfd_create("corrupt", 0);
		struct file_identity identity;

		assert_ok(buf_write_fd(&sound, fd, &err), &err);
		for (int i = 0; i < 100; i++)
			assert_int_equal(
				pwrite(fd, &seed, 1,
				       (off_t)(1024 + random_below(&seed, sound.size - 1024))),
				1);
		assert_ok(file_identify(fd, &identity, &err), &err);
		identity.key = round + 1;
		program = add_open_program(bench, fd, "/corrupt", &identity);
		assert_true(*name_at(bench, &program, identity.segments[0].address + 100));
	}
	assert_true(compare_with_addr2line(bench, "app", "app") > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NAMING_TEST(static_namesakes_differ_and_stay_the_same_in_another_folder),
		NAMING_TEST(a_gap_has_no_name),
		NAMING_TEST(plt_stubs_agree_with_objdump),
		NAMING_TEST(libc_has_its_public_names),
		NAMING_TEST(the_remedy_names_the_package),
		NAMING_TEST(the_vdso_has_names),
		NAMING_TEST(a_corrupt_file_costs_only_its_own_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
