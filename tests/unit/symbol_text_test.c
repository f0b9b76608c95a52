/* Names as text: demangling, the kernel's list, and what JITs write. */
#include "test.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "naming/jit_file.h"
#include "naming/jit_map.h"
#include "naming/jit_tidy.h"
#include "naming/kallsyms.h"

static void symbols_are_readable_and_stable(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4Cart5totalEi", "shop::Cart::total" },
		{ "_ZNK4shop4Cart5totalEv.isra.0.cold", "shop::Cart::total" },
		{ "main.(*List[go.shape.struct { A []int \"a@b\" }]).Push",
		  "main.(*List[...]).Push" },
		{ "_ZN1fixEi", "f::operator[]" },
		{ "_ZN1fIL1E0EE1gEv", "f<(E)0>::g" },
		{ "_ZN1fIL1E1EE1gEv", "f<(E)1>::g" },
		{ "_Z3maxIiET_S0_S0_", "max<int>" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17hfedcba9876543210E.llvm.42", "core::fmt::write" },
		{ "_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.constprop.0", "parse" },
		{ "parse.part.3.lto_priv.0", "parse" },
		{ "main.partition", "main.partition" },
		{ "_Znot mangled", "_Znot mangled" },
	};
	AUTO(buf) struct buf name = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		demangle(cases[i][0], &name);
		assert_string_equal(buf_text(&name), cases[i][1]);
	}
}

/* Each argument holds the one before it twice, so the whole name would take gigabytes. */
static void an_exploding_name_is_cut_but_stays_distinct(void **state UNUSED)
{
	AUTO(buf) struct buf symbol = {};
	AUTO(buf) struct buf first = {};
	AUTO(buf) struct buf second = {};

	buf_add_text(&symbol, "_Z1fI1pIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++)
		buf_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
	buf_add_text(&symbol, "Evv");
	demangle(buf_text(&symbol), &first);
	symbol.data[symbol.size - 1] = 'i';
	demangle(buf_text(&symbol), &second);
	assert_non_null(
		text_after(buf_text(&first), "f<p<int, int>, p<p<int, int>, p<int, int> >"));
	assert_in_range(first.size, 1, NAME_MAX_LENGTH);
	assert_string_not_equal(buf_text(&first), buf_text(&second));
}

static void append(int fd, const void *data, size_t size)
{
	assert_int_equal(write(fd, data, size), size);
}

static void read_kallsyms(const char *text, struct kernel_text *ret)
{
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	append(fd, text, strlen(text));
	kallsyms_read(path, ret);
}

static void kernel_text_is_named_by_its_best_alias(void **state UNUSED)
{
	struct kernel_text text;
	struct table_match match;

	read_kallsyms("ffffffff81000000 T _stext\nffffffff81000000 T startup_64\n"
		      "ffffffff81000100 t __do_sys_getpid\nffffffff81000100 T __x64_sys_getpid\n"
		      "ffffffff81000200 t walk.isra.0\nffffffff81000300 T _etext\n"
		      "ffffffffc0000000 t ext4_read\t[ext4]\n",
		      &text);
	assert_int_equal(text.all.end, 0xffffffff81000300);
	table_find(text.table, 0xffffffff810000ff, &match);
	assert_string_equal(match.chain[0].origin.name, "startup_64");
	table_find(text.table, 0xffffffff81000100, &match);
	assert_string_equal(match.chain[0].origin.name, "__x64_sys_getpid");
	table_find(text.table, 0xffffffff810002ff, &match);
	assert_string_equal(match.chain[0].origin.name, "walk");
	table_find(text.table, 0xffffffff81000300, &match);
	assert_int_equal(match.count, 0);
	table_free(text.table);

	read_kallsyms("0000000000000000 T _stext\n0000000000000000 T _etext\n", &text);
	assert_null(text.table);
}

static void a_jitted_function_is_one_frame(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "JS:*total /app/cart.js:10:3", "total (cart.js)" },
		{ "JS:^total /srv/v2/cart.js:12:3", "total (cart.js)" },
		{ "LazyCompile:~get size /my app/cart.js:10", "get size (cart.js)" },
		{ "JS:+ node:internal/timers:521:25", "(anonymous) (timers)" },
		{ "py::Cart.total:/app/cart.py", "Cart.total (cart.py)" },
		{ "long com.shop.Cart.total(int, java.lang.String)", "com.shop.Cart.total" },
		{ "void com.shop.Cart$$Lambda$14/0x00007f3c48000c00.run()",
		  "com.shop.Cart$$Lambda.run" },
		{ "Lcom/shop/Cart;total(I)J", "com.shop.Cart.total" },
		{ "instance int32 [Shop] Shop.Cart::Total(int32)[OptimizedTier1]",
		  "Shop.Cart::Total" },
		{ "StubRoutines (2)", "StubRoutines (2)" },
		{ "stub at 0x00007f3c48000c00", "stub at *" },
	};
	AUTO(buf) struct buf scratch = {};
	struct frame frame;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(jit_tidy(cases[i][0], &scratch).name, cases[i][1]);
	frame = jit_tidy(cases[0][0], &scratch);
	assert_string_equal(frame.file, "/app/cart.js");
	assert_int_equal(frame.line, 10);
}

static struct jit_progress read_on(struct jit_map *map, enum jit_format format, int fd,
				   struct jit_progress from)
{
	struct jit_request request = { format, from, MIB(64) };
	AUTO(buf) struct buf reply = {};
	struct cursor changes;
	struct error err;

	assert_ok(jit_file_decode(cursor_over(&request, sizeof(request)), (int[]){ fd, -1, -1 },
				  &reply, &err),
		  &err);
	changes = cursor_over(reply.data, reply.size);
	cursor_read(&changes, &from, sizeof(from));
	jit_map_add(map, changes, MIB(1));
	return from;
}

static const struct jit_progress unread;

static void the_newest_entry_of_a_perf_map_wins(void **state UNUSED)
{
	AUTO(jit_map) struct jit_map map = {};
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct jit_progress offset;

	dprintf(fd, "1000 100 old\nnonsense\n0x2000 0x10 with spaces\n1080 10 ne");
	offset = read_on(&map, JIT_PERF_MAP, fd, unread);
	assert_string_equal(jit_map_find(&map, 0x1085, JIT_LATEST), "old");
	assert_string_equal(jit_map_find(&map, 0x200f, JIT_LATEST), "with spaces");
	assert_null(jit_map_find(&map, 0x2010, JIT_LATEST));
	dprintf(fd, "w\n");
	read_on(&map, JIT_PERF_MAP, fd, offset);
	assert_string_equal(jit_map_find(&map, 0x1085, JIT_LATEST), "new");
	assert_null(jit_map_find(&map, 0x1000, JIT_LATEST));
}

static void write_at(struct jit_map *map, int fd, int64_t time, const char *line)
{
	append(fd, line, strlen(line));
	jit_map_date(map, lseek(fd, 0, SEEK_CUR), time);
}

static void a_sample_has_the_entry_of_its_time(void **state UNUSED)
{
	AUTO(jit_map) struct jit_map map = {};
	AUTO_CLOSE int fd = memfd_create("map", 0);

	write_at(&map, fd, 10, "1000 100 first\n");
	write_at(&map, fd, 20, "1000 80 second\n");
	write_at(&map, fd, 30, "1000 80 third\n");
	read_on(&map, JIT_PERF_MAP, fd, unread);
	assert_string_equal(jit_map_find(&map, 0x1000, 9), "first");
	assert_string_equal(jit_map_find(&map, 0x1000, 19), "first");
	assert_string_equal(jit_map_find(&map, 0x1000, 20), "second");
	assert_string_equal(jit_map_find(&map, 0x1000, 30), "third");
	assert_string_equal(jit_map_find(&map, 0x1090, 19), "first");
	assert_null(jit_map_find(&map, 0x1090, 30));
	jit_map_forget_before(&map, 30);
	assert_int_equal(map.replaced.count, 0);
}

static void a_map_that_only_grows_stays_in_budget(void **state UNUSED)
{
	AUTO(jit_map) struct jit_map map = {};
	AUTO(buf) struct buf text = {};
	AUTO_CLOSE int fd = memfd_create("map", 0);

	for (int i = 1; i <= 100000; i++)
		buf_printf(&text, "%x 10 function_%d\n", i * 16, i);
	append(fd, text.data, text.size);
	assert_int_equal(read_on(&map, JIT_PERF_MAP, fd, unread).offset, text.size);
	assert_in_range(jit_map_bytes(&map), 1, MIB(1));
	assert_string_equal(jit_map_find(&map, 100000 * 16, JIT_LATEST), "function_100000");
}

static void a_jitdump_loads_and_moves_code(void **state UNUSED)
{
	static const char code[100000];
	const uint32_t header[10] = { 0x4a695444, 1, 40, 62 };
	const uint64_t load[] = {
		(56 + 6 + sizeof(code)) << 32, 0, 0, 0x1000, 0x1000, sizeof(code), 1
	};
	const uint64_t move[] = {
		64ULL << 32 | 1, 0, 0, 0x900000, 0x1000, 0x900000, sizeof(code), 1
	};
	AUTO(jit_map) struct jit_map map = {};
	AUTO_CLOSE int fd = memfd_create("dump", 0);
	struct jit_progress offset;

	append(fd, header, sizeof(header));
	append(fd, load, sizeof(load));
	offset = read_on(&map, JIT_DUMP, fd, unread);
	assert_null(jit_map_find(&map, 0x1000, JIT_LATEST));
	append(fd, "total", 6);
	append(fd, code, sizeof(code));
	append(fd, move, sizeof(move));
	read_on(&map, JIT_DUMP, fd, offset);
	assert_string_equal(jit_map_find(&map, 0x1000, JIT_LATEST), "total");
	assert_string_equal(jit_map_find(&map, 0x900010, JIT_LATEST), "total");
}

static bool own_map_is_found(void)
{
	struct process_ids ids = { getpid(), geteuid(), getegid() };
	AUTO_CLOSE int fd = jit_file_find(getpid(), ids, false).fd;

	return fd >= 0;
}

static void a_foreign_linked_or_stale_map_is_ignored(void **state UNUSED)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", getpid());
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	const struct timespec long_ago[2] = { { 1, 0 }, { 1, 0 } };

	dprintf(fd, "1000 10 mine\n");
	assert_true(own_map_is_found());
	if (geteuid() == 0) {
		assert_int_equal(fchown(fd, 12345, 0), 0);
		assert_false(own_map_is_found());
		assert_int_equal(fchown(fd, 0, 0), 0);
	}
	AUTO_FREE char *elsewhere = xasprintf("%s.real", path);

	assert_int_equal(rename(path, elsewhere) | symlink(elsewhere, path), 0);
	assert_false(own_map_is_found());
	assert_int_equal(rename(elsewhere, path), 0);
	assert_int_equal(futimens(fd, long_ago), 0);
	assert_false(own_map_is_found());
	unlink(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_readable_and_stable),
		cmocka_unit_test(an_exploding_name_is_cut_but_stays_distinct),
		cmocka_unit_test(kernel_text_is_named_by_its_best_alias),
		cmocka_unit_test(a_jitted_function_is_one_frame),
		cmocka_unit_test(the_newest_entry_of_a_perf_map_wins),
		cmocka_unit_test(a_sample_has_the_entry_of_its_time),
		cmocka_unit_test(a_map_that_only_grows_stays_in_budget),
		cmocka_unit_test(a_jitdump_loads_and_moves_code),
		cmocka_unit_test(a_foreign_linked_or_stale_map_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
