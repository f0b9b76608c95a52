/* The text of bpftrace and of bcc's tools, and other text that is easily misread. */
#include "documents.h"
#include "test.h"

#define KERNEL_STACK "    vfs_read+647\n    entry_SYSCALL_64_after_hwframe+118\n"
#define USER_STACK   "    __libc_read+13\n    main+34\n"
#define BOTH	     "main;__libc_read;entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k]"

static void bpftrace_keys_may_come_in_any_order(void **state)
{
	assert_reads_as("Attaching 2 probes...\n\n\n@[\n" KERNEL_STACK ", \n" USER_STACK ", w]: 3\n"
			"@[, \n    spin+12\n    main+9\n, w]: 14\n@[, , w]: 1\n",
			"w 1\nw;" BOTH " 3\nw;main;spin 14\n");
	assert_reads_as("@s[nginx, \n" USER_STACK ", \n" KERNEL_STACK "]: 3\n",
			"nginx;" BOTH " 3\n");
}

static void bpftrace_in_perf_mode_gives_modules(void **state)
{
	AUTO(document) struct document document =
		read_text("@[\n\t561cbe704175 operator+(a, b)+12 (/srv/shop)\n]: 14\n");

	assert_string_equal(document.format->name, "bpftrace");
	assert_string_equal(document.profile->frames.items[0].name, "operator+(a, b)");
	assert_string_equal(document.profile->frames.items[0].module, "shop");
}

static void bpftrace_reads_one_map_and_names_the_rest(void **state)
{
	AUTO(document) struct document document = read_text(
		"@h: \n[0]   41 |@@@@|\n\n@usecs[\n    a+1\n]: 500\n@other[\n    b+1\n]: 2\n");

	assert_string_equal(document.profile->unit, "us");
	assert_int_equal(profile_total(document.profile).weight, 500);
	assert_contains(document.warnings.items[0], "@other");
	assert_refused("@[\n    a+1\n]: \n[2, 4)  3 |@@@|\n", -EBADMSG, "no stack with one number");
}

static void bpftrace_lost_events_are_told(void **state)
{
	AUTO(document) struct document document = read_text("Lost 500 events\n@[\n    a+1\n]: 5\n");

	assert_contains(document.warnings.items[0], "lost events");
}

static void bcc_profile_states_its_rate(void **state)
{
	static const char text[] =
		"Sampling at 50 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n"
		"^C\n    vfs_read\n    --\n    main\n    -                web worker (812)\n"
		"        12\n\n    b'spin'\n    -                w (9)\n        3\n\n";
	AUTO(document) struct document document = read_text(text);

	assert_ptr_equal(document.kind, KIND_CPU);
	assert_int_equal(document.period, 20 * MILLISECOND);
	assert_int_not_equal(
		find_by_name(document.profile, &(struct frame){ "vfs_read", .kind = FRAME_KERNEL }),
		PROFILE_NONE);
	assert_reads_as(text, "w;spin 3\nweb worker;main;vfs_read_[k] 12\n");
}

static void offcputime_is_microseconds_with_or_without_its_banner(void **state)
{
	static const char *const texts[] = {
		("Tracing off-CPU time (us) of all threads by user stack... Hit Ctrl-C to end.\n\n"
		 "    read\n    -                w (8)\n        44757\n"),
		"    __schedule\n    do_nanosleep\n    -                w (8)\n        44757\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO(document) struct document document = read_text(texts[i]);

		assert_ptr_equal(document.kind, KIND_OFFCPU);
		assert_string_equal(document.profile->unit, "us");
		assert_int_equal(profile_total(document.profile).weight, 44757);
	}
}

static void perf_frames_need_no_indentation(void **state)
{
	static const char *const texts[] = {
		("shop  4100 [000] 10.000100:   1 cpu-clock: \n401010 leaf+0x10 (/srv/shop)\n"
		 "401100 main+0x20 (/srv/shop)\n\n"),
		"shop  4100 cpu-clock: \n401010 leaf+0x10 (/srv/shop)\n401100 main (/srv/shop)\n\n",
		"shop  4100\n401010 leaf (/srv/shop)\n401100 main+0x20 (/srv/shop)\n\n",
		"shop  4100 10.000100: cpu-clock: \n401010 leaf\n401100 main\n\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_reads_as(texts[i], "shop;main;leaf 1\n");
}

static void a_report_in_columns_is_not_folded_text(void **state)
{
	assert_refused("NAME  MODULE   ticks  bytes\nmain    Main    7   5000\n"
		       " price   Main   16   9000\n",
		       -EBADMSG, "not a profile in a known format");
	assert_refused("a;b 1\nsome words\nmore words\n", -EBADMSG, "line 2");
	assert_refused("{\"head\": 1, \"libs\": 2}", -EBADMSG, "not a profile in a known format");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bpftrace_keys_may_come_in_any_order),
		cmocka_unit_test(bpftrace_in_perf_mode_gives_modules),
		cmocka_unit_test(bpftrace_reads_one_map_and_names_the_rest),
		cmocka_unit_test(bpftrace_lost_events_are_told),
		cmocka_unit_test(bcc_profile_states_its_rate),
		cmocka_unit_test(offcputime_is_microseconds_with_or_without_its_banner),
		cmocka_unit_test(perf_frames_need_no_indentation),
		cmocka_unit_test(a_report_in_columns_is_not_folded_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
