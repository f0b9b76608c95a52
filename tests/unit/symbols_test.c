/* Builds real programs, and checks their names against binutils. */
#include "test.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "naming/symbols.h"

struct bench {
	char folder[64];
	char *debug_dir;
	struct symbols *symbols;
	struct worker_pool *workers;
	struct files files;
	struct buf output, chain;
	struct profile *profile;
	struct named_offset named;
};

struct program {
	struct mapped_file *file;
	struct file_identity identity;
};

/* Runs in the test's folder, with $W for the workloads. It must succeed. */
static PRINTF(2, 3) char *shell(struct bench *bench, const char *format, ...)
{
	AUTO_FREE char *command = NULL;
	char script[2048];
	va_list arguments;
	struct error err;
	FILE *pipe;

	va_start(arguments, format);
	vsnprintf(script, sizeof(script), format, arguments);
	va_end(arguments);
	command = xasprintf("set -e; W=$PWD/tests/workloads; cd %s; %s", bench->folder, script);
	pipe = popen(command, "r");
	bench->output.size = 0;
	assert_ok(buf_read_fd(&bench->output, fileno(pipe), MIB(16), &err), &err);
	if (pclose(pipe) != 0)
		fail_msg("failed: %s", script);
	return buf_text(&bench->output);
}

static void forget(void *bench, struct mapped_file *file)
{
	symbols_forget(((struct bench *)bench)->symbols, file);
}

static void stop(struct bench *bench)
{
	jobs_free(bench->files.jobs);
	files_free(&bench->files);
	symbols_free(bench->symbols);
	workers_free(bench->workers);
}

static void restart(struct bench *bench, uint64_t budget)
{
	struct symbols_options options = { .budget = budget,
					   .debug_dirs = &bench->debug_dir,
					   .debug_dir_count = 1 };
	struct error err;

	stop(bench);
	assert_ok(workers_new(&bench->workers, &err), &err);
	bench->files = (struct files){ jobs_new(), .hooks = { bench, .forget = forget } };
	bench->symbols = symbols_new(&options, &bench->files, bench->workers);
}

static void end_bucket(struct bench *bench)
{
	HOLD(jobs_lock(bench->files.jobs));
	symbols_end_bucket(bench->symbols);
}

static int set_up(void **state)
{
	struct bench *bench = *state = xcalloc(1, sizeof(*bench));

	strcpy(bench->folder, "/tmp/smolder-symbols-XXXXXX");
	assert_non_null(mkdtemp(bench->folder));
	bench->debug_dir = xasprintf("%s/debug", bench->folder);
	restart(bench, 0);
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	shell(bench, "rm -r $PWD");
	stop(bench);
	profile_free(bench->profile);
	buf_free(&bench->output);
	buf_free(&bench->chain);
	free(bench->debug_dir);
	free(bench);
	return 0;
}

static int64_t status_of(struct bench *bench, const char *name)
{
	AUTO(buf) struct buf text = {};
	AUTO_FREE char *key = xasprintf("\"%s\":", name);
	HOLD(jobs_lock(bench->files.jobs));

	symbols_status(bench->symbols, &(struct json_writer){ .out = &text });
	return atoll(strstr(buf_text(&text), key) + strlen(key));
}

static void settle(struct bench *bench)
{
	while (status_of(bench, "pending") > 0)
		usleep(1000);
}

/* Takes the descriptor over. The vDSO has none, and is known by its key. */
static struct program add_open(struct bench *bench, int fd, const char *path,
			       const struct file_identity *identity)
{
	uint32_t id = bench->files.by_id.count + 1;
	struct program program = { NULL, *identity };

	{
		HOLD(jobs_lock(bench->files.jobs));
		program.file = files_meet(&bench->files, id, fd < 0 ? VDSO_KEY : VDSO_KEY + id);
		program.file->path = xstrdup(path);
		program.file->user = (struct process_ids){ getpid(), geteuid(), getegid() };
		program.file->identity = *identity;
		if (fd >= 0) {
			program.file->stamp = mapped_stamp(NULL, fd);
			file_debug_links(fd, &program.file->links);
		}
		symbols_add(bench->symbols, program.file, fd);
	}
	settle(bench);
	return program;
}

static struct program add(struct bench *bench, const char *name)
{
	AUTO_FREE char *path =
		*name == '/' ? xstrdup(name) : xasprintf("%s/%s", bench->folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct file_identity identity;
	struct error err;

	assert_ok(file_identify(fd, &identity, &err), &err);
	return add_open(bench, fd, path, &identity);
}

static uint64_t offset_of(const struct program *program, uint64_t address)
{
	for (uint32_t i = 0; i < program->identity.segment_count; i++) {
		const struct code_segment *segment = &program->identity.segments[i];

		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	}
	fail_msg("%#lx is in no code segment", address);
	return 0;
}

/* Innermost first, as addr2line has them, and parted by spaces. */
static const char *name_at(struct bench *bench, const struct program *program, uint64_t address)
{
	uint64_t offset = offset_of(program, address);
	HOLD(jobs_lock(bench->files.jobs));

	profile_free(bench->profile);
	bench->profile = profile_new(UNIT_COUNT);
	symbols_name(bench->symbols, program->file, offset, bench->profile, &bench->named);
	bench->chain.size = 0;
	for (uint32_t i = bench->named.count; i-- > 0;)
		buf_printf(&bench->chain, "%s%s",
			   bench->profile->frames.items[bench->named.frames[i]].name, i ? " " : "");
	return buf_text(&bench->chain);
}

static uint64_t address_of(struct bench *bench, const char *file, const char *symbol)
{
	uint64_t address = strtoull(shell(bench, "nm %s | grep -F ' %s'", file, symbol), NULL, 16);

	assert_true(address > 0);
	return address;
}

/* Goes on with buckets until the name is as expected. */
static void await_name(struct bench *bench, const struct program *program, uint64_t address,
		       const char *expected)
{
	int64_t deadline = clock_monotonic() + MINUTE;

	while (!strstr(name_at(bench, program, address), expected) &&
	       clock_monotonic() < deadline) {
		end_bucket(bench);
		usleep(20000);
	}
	assert_contains(name_at(bench, program, address), expected);
}

/* Checks every byte of the workload's functions, and returns how many are two levels deep. */
static size_t compare_with_addr2line(struct bench *bench, const char *name, const char *oracle)
{
	struct program program = add(bench, name);
	AUTO_FREE char *lines =
		xstrdup(shell(bench,
			      "nm -S -t d %s | awk '/ (main|hot_function|far_function)$/ { for (i "
			      "= 0; i < $2; i++) printf \"%%x\\n\", $1 + i }' |"
			      "addr2line -afi -e %s | awk '/^0x/ { printf \"\\n%%s\", $0; n = 0; "
			      "next } n++ %% 2 == 0 { printf \" %%s\", $0 }'",
			      oracle, oracle));
	size_t deep = 0;

	for (char *rest = lines + 1, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);

		assert_string_equal(name_at(bench, &program, address), line + 1);
		deep += text_equal(line + 1, "inner_inlined outer_inlined hot_function");
	}
	return deep;
}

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
	assert_true(add(*state, "app").identity.segment_count > 1);
}

static void a_function_has_its_file_and_line(void **state)
{
	struct bench *bench = *state;
	static const char *const compilers[] = { "gcc", "clang -gdwarf-5" };

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		struct program program;
		const struct frame *frame;

		shell(bench, "cp $W/named.c .; %s -O2 -g named.c -o app", compilers[i]);
		program = add(bench, "app");
		name_at(bench, &program, address_of(bench, "app", "main"));
		frame = &bench->profile->frames.items[bench->named.frames[0]];
		assert_string_equal(frame->module, "app");
		assert_string_equal(frame->file, shell(bench, "printf $PWD/named.c"));
		assert_int_equal(frame->line, atoi(shell(bench, "grep -n '^int main' named.c")));
	}
}

/* The frame of the `nth` function of that name, in the order of their addresses. */
static struct frame static_frame(struct bench *bench, const struct program *program, int nth)
{
	uint64_t address =
		strtoull(shell(bench, "nm -n app | grep ' t helper' | sed -n %dp", nth), NULL, 16);

	assert_string_equal(name_at(bench, program, address), "helper");
	return bench->profile->frames.items[bench->named.frames[0]];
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
	struct bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t hashes[2][2];

		for (int build = 0; build < 2; build++) {
			struct program program;

			restart(bench, 0);
			shell(bench,
			      "top=$PWD; rm -rf job*; mkdir job%c; cd job*; for x in orders users; "
			      "do "
			      "mkdir $x; echo \"static void helper(void) {} void $x(void) { "
			      "helper(); "
			      "}\" >$x/util.c; done; echo 'int main(void) {}' >main.c; %s -o "
			      "$top/app",
			      'a' + build, ways[i][0]);
			program = add(bench, "app");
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

static void what_gcc_inlines_has_its_scopes(void **state)
{
	static const char *const names[] = {
		"shop::(anonymous namespace)::Tax::run",
		"shop::(anonymous namespace)::Ship::run",
		"shop::round_up",
		"shop::checkout::{lambda#2}::operator()",
		"shop::checkout::{lambda#1}::operator()",
	};
	struct bench *bench = *state;
	struct program program;
	uint64_t address;

	shell(bench, "g++ -O2 -g $W/scopes.cc -o app");
	program = add(bench, "app");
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

static void a_gap_has_no_name(void **state)
{
	struct bench *bench = *state;
	struct program program;
	uint64_t before;
	char expected[64];

	shell(bench, "gcc -O2 $W/named.c -o app");
	program = add(bench, "app");
	before = address_of(bench, "app", "before_gap");
	snprintf(expected, sizeof(expected), "app+%#lx", offset_of(&program, before + 2));
	assert_string_equal(name_at(bench, &program, before + 1), "before_gap");
	assert_string_equal(name_at(bench, &program, before + 2), expected);
	assert_string_equal(name_at(bench, &program, before + 9), expected);
	assert_int_equal(bench->named.naming, NAMING_GAP);
}

static void a_stripped_function_is_one_frame_until_a_better_copy_comes(void **state)
{
	struct bench *bench = *state;
	AUTO(buf) struct buf remedy = {};
	struct program stripped;
	uint64_t hot;
	char expected[64];

	shell(bench, "gcc -O2 -no-pie $W/named.c -o full; strip full -o app; strip --strip-debug "
		     "full -o other");
	stripped = add(bench, "app");
	hot = address_of(bench, "full", "hot_function");
	snprintf(expected, sizeof(expected), "app+%#lx", offset_of(&stripped, hot));
	assert_string_equal(name_at(bench, &stripped, hot + 20), expected);
	assert_int_equal(bench->named.naming, NAMING_STRIPPED);
	symbols_remedy(bench->symbols, stripped.file, NAMING_STRIPPED, &remedy);
	assert_contains(buf_text(&remedy),
			shell(bench, "readelf -n app | awk '/Build ID/ { printf substr($3, 3) }'"));

	add(bench, "full");
	assert_string_equal(name_at(bench, &stripped, hot + 20), "hot_function");
	add(bench, "app");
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
	struct bench *bench = *state;

	shell(bench, "gcc -O2 $W/named.c -o full");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		bool as_debug_file = i % 2;
		struct program program;

		restart(bench, 0);
		shell(bench,
		      "rm -f app forged; strip full -o app; objcopy "
		      "--redefine-sym hot_function=forged_name full forged; %s %s",
		      as_debug_file ? "objcopy --add-gnu-debuglink=forged app;" : "",
		      cases[i / 2].owners);
		if (!as_debug_file)
			add(bench, "forged");
		program = add(bench, "app");
		assert_contains(name_at(bench, &program, address_of(bench, "full", "hot_function")),
				cases[i / 2].expected);
	}
}

static void equal_copies_share_a_table_and_keep_their_own_module(void **state)
{
	struct bench *bench = *state;
	struct program copy;

	shell(bench, "gcc -O2 $W/named.c -o full; strip full -o app; cp app copy");
	add(bench, "app");
	copy = add(bench, "copy");
	assert_contains(name_at(bench, &copy, address_of(bench, "full", "hot_function")),
			"copy+0x");
	assert_int_equal(status_of(bench, "reads"), 1);
}

static void builds_that_differ_only_in_names_keep_their_own(void **state)
{
	struct program one, two;
	uint64_t hot;

	shell(*state, "for n in one two; do gcc -O2 -Wl,--build-id=0x1234 -DHOT=hot_$n $W/named.c "
		      "-o $n; done");
	hot = address_of(*state, "one", "hot_one");
	one = add(*state, "one");
	two = add(*state, "two");
	assert_string_equal(name_at(*state, &one, hot), "hot_one");
	assert_string_equal(name_at(*state, &two, hot), "hot_two");
}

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
		restart(*state, 0);
		assert_true(compare_with_addr2line(*state, "app", "full") > 0);
	}
}

static void another_builds_debug_file_is_refused(void **state)
{
	static const char *const flags[] = { "", "-Wl,--build-id=none" };
	struct bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct program program;

		shell(bench, SPLIT LINK "gcc -O2 -g -DHOT=wrong %s $W/named.c -o app.debug",
		      flags[i], flags[i]);
		program = add(bench, "app");
		assert_contains(name_at(bench, &program, address_of(bench, "full", "hot_function")),
				"app+0x");
	}
}

static void a_debug_file_that_is_installed_later_is_found(void **state)
{
	struct program program;

	shell(*state, SPLIT, "");
	program = add(*state, "app");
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
	program = add(*state, "app");
	assert_string_equal(
		name_at(*state, &program, address_of(*state, "full", "hot_function") + 9),
		"hot_function");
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
		struct program program = add(*state, "app");

		assert_string_equal(name_at(*state, &program, stub + 3), "clock@plt");
	}
}

static void stripped_go_has_names(void **state)
{
	static const char *const modes[] = { "", "-ldflags=-linkmode=external" };
	struct bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct program program;
		const struct frame *frame;

		shell(bench,
		      "GOCACHE=$W/../../build/go-cache go build %s -o full $W/named.go 2>&1; strip "
		      "full -o app",
		      modes[i]);
		program = add(bench, "app");
		assert_string_equal(name_at(bench, &program,
					    address_of(bench, "full", "main.(*Cart).Total") + 4),
				    "main.(*Cart).Total");
		frame = &bench->profile->frames.items[bench->named.frames[0]];
		assert_string_equal(path_base(frame->file), "named.go");
		assert_in_range(frame->line -
					atoi(shell(bench, "grep -n '^func (cart' $W/named.go")),
				0, 1);
	}
}

static void libc_has_its_public_names(void **state)
{
	static const char *const names[] = {
		"malloc", "free", "read", "write", "qsort", "nanosleep"
	};
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	struct bench *bench = *state;
	struct program program;
	Dl_info place;

	assert_true(dladdr(dlsym(libc, "qsort"), &place));
	program = add(bench, place.dli_fname);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		name_at(bench, &program, (char *)dlsym(libc, names[i]) - (char *)place.dli_fbase);
		assert_string_equal(bench->profile->frames.items[bench->named.frames[0]].name,
				    names[i]);
	}
}

static void the_remedy_names_the_package(void **state)
{
	struct bench *bench = *state;
	struct program program = add(bench, "/usr/bin/xz");
	AUTO(buf) struct buf remedy = {};

	assert_contains(
		name_at(bench, &program,
			strtoull(
				shell(bench, "readelf -h /usr/bin/xz | awk '/Entry/ { print $4 }'"),
				NULL, 16)),
		"xz+0x");
	end_bucket(bench);
	settle(bench);
	symbols_remedy(bench->symbols, program.file, bench->named.naming, &remedy);
	assert_contains(buf_text(&remedy),
			shell(bench, "printf %%s-dbgsym $(dpkg -S /usr/bin/xz | cut -d: -f1)"));
}

static void the_vdso_has_names(void **state)
{
	struct bench *bench = *state;
	char *function = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_time");
	const struct file_identity whole = { .segment_count = 1,
					     .segments = { { .size = MIB(1) } } };
	struct program vdso = add_open(bench, -1, "[vdso]", &whole);

	assert_string_equal(name_at(bench, &vdso, (uintptr_t)function - getauxval(AT_SYSINFO_EHDR)),
			    "__vdso_time");
}

static void a_corrupt_file_costs_only_its_own_names(void **state)
{
	struct bench *bench = *state;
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
		program = add_open(bench, fd, "/corrupt", &identity);
		assert_true(*name_at(bench, &program, identity.segments[0].address + 100));
	}
	assert_true(compare_with_addr2line(bench, "app", "app") > 0);
}

static void tables_stay_in_budget_and_come_back(void **state)
{
	struct bench *bench = *state;
	struct program programs[12];
	uint64_t hot;

	restart(bench, KIB(96));
	shell(bench, "gcc -O2 -static -Wl,--build-id=none $W/named.c -o app; for i in $(seq 0 11); "
		     "do { cat app; echo $i; } >app$i; done");
	hot = address_of(bench, "app", "hot_function");
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		AUTO_FREE char *name = xasprintf("app%zu", i);

		programs[i] = add(bench, name);
		assert_string_equal(name_at(bench, &programs[i], hot), "hot_function");
		assert_in_range(status_of(bench, "bytes"), 1, KIB(96));
		end_bucket(bench);
	}
	assert_string_equal(name_at(bench, &programs[0], hot), "[app0]");
	await_name(bench, &programs[0], hot, "hot_function");

	restart(bench, KIB(8));
	programs[0] = add(bench, "app");
	assert_string_equal(name_at(bench, &programs[0], hot), "[app]");
	assert_int_equal(bench->named.naming, NAMING_OVER_BUDGET);
}

static void a_file_is_let_go_once_read(void **state)
{
	struct program program;
	uint64_t hot;

	shell(*state, "gcc -O2 $W/named.c -o app");
	hot = address_of(*state, "app", "hot_function");
	program = add(*state, "app");
	assert_string_equal(
		shell(*state, "rm app; ls -l /proc/%d/fd | grep -c $PWD/app || true", getpid()),
		"0\n");
	assert_string_equal(name_at(*state, &program, hot), "hot_function");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_layout_agrees_with_addr2line),
		TEST(a_function_has_its_file_and_line),
		TEST(static_namesakes_differ_and_stay_the_same_in_another_folder),
		TEST(what_gcc_inlines_has_its_scopes),
		TEST(a_gap_has_no_name),
		TEST(a_stripped_function_is_one_frame_until_a_better_copy_comes),
		TEST(only_root_or_its_owner_can_name_a_stripped_program),
		TEST(equal_copies_share_a_table_and_keep_their_own_module),
		TEST(builds_that_differ_only_in_names_keep_their_own),
		TEST(debug_files_are_found),
		TEST(another_builds_debug_file_is_refused),
		TEST(a_debug_file_that_is_installed_later_is_found),
		TEST(mini_debug_info_names_functions),
		TEST(plt_stubs_agree_with_objdump),
		TEST(stripped_go_has_names),
		TEST(libc_has_its_public_names),
		TEST(the_remedy_names_the_package),
		TEST(the_vdso_has_names),
		TEST(a_corrupt_file_costs_only_its_own_names),
		TEST(tables_stay_in_budget_and_come_back),
		TEST(a_file_is_let_go_once_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
