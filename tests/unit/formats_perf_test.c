/* `perf script` text with awkward names and sets of fields. Lines are spaced as perf spaces them.
 */
#include "documents.h"
#include "test.h"

#define FRAMES "\t            1a2b leaf+0x1f (/bin/app)\n\t            3c4d main+0x8 (/bin/app)\n\n"

static void thread_names_stay_whole(void **state)
{
	assert_reads_as("a b 12   345 [001]    10.000001:         10 cpu-clock: \n" FRAMES
			"[NET 0]   346 [001]    10.000002:         20 cpu-clock: \n" FRAMES
			"77   347 [001]    10.000003:         30 cpu-clock: \n" FRAMES
			"x: y   348 [001]    10.000004:         40 cpu-clock: \n" FRAMES
			"#1   349 [001]    10.000005:         50 cpu-clock: \n" FRAMES
			":-1    -1 [001]    10.000006:         60 cpu-clock: \n" FRAMES,
			"#1;main;leaf 50\n77;main;leaf 30\n:-1;main;leaf 60\n[NET 0];main;leaf 20\n"
			"a b 12;main;leaf 10\nx: y;main;leaf 40\n");
}

static void any_set_of_header_fields_is_read(void **state)
{
	static const char *const cases[][2] = {
		{ "a b 12   345/346   [001]    10.000001: cpu-clock: \n", "a b 12;main;leaf 1\n" },
		{ "a b 12   345 [001] U        10.000000001:          7 cycles:u: \n",
		  "a b 12;main;leaf 7\n" },
		{ "a b 12   345 2026-01-31 12:00:00.000001    10.000001:          7 \n",
		  "a b 12;main;leaf 7\n" },
		{ "a b 12   345          7 cycles: \n", "a b 12;main;leaf 7\n" },
		{ "a b 12   345 cycles: \n", "a b 12;main;leaf 1\n" },
		{ "a b 12   345 \n", "a b 12;main;leaf 1\n" },
		{ "app \n", "app;main;leaf 1\n" },
		{ "  345    10.000001: \n", "main;leaf 1\n" },
		{ "\n", "main;leaf 1\n" },
		{ "app   345 [001]    10.000001: sched:sched_switch: prev_comm=a 1.5: b\n",
		  "app;main;leaf 1\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *file = xasprintf("%s" FRAMES, cases[i][0]);

		assert_reads_as(file, cases[i][1]);
	}
	assert_reads_as("pool 2    10.000001: cycles: \n" FRAMES
			"app    10.000002: cycles: \n" FRAMES,
			"app;main;leaf 1\npool 2;main;leaf 1\n");
}

static void symbols_and_modules_stay_whole(void **state)
{
	assert_reads_as(
		"app 1 1.0: cycles:\n"
		"\tffffffff81000000 read+0x1 ([kernel.kallsyms])\n"
		"\tffffffff81000000 [unknown] ([kernel.kallsyms])\n"
		"\t10 f<(E)0>::g+0x1 (inlined)\n"
		"\t10 f<(E)1>::g(int (*)(char)) (/a b/c (deleted))\n"
		"\t10 [unknown] (/a b/c (deleted))\n"
		"\t10 JS:*run (/app.js:1) (/tmp/perf-1.map)\n"
		"\t10 La/B;->c (/odd)/lib.so+0x10)\n"
		"\t0 [unknown] ([unknown])",
		"app;[unknown];La/B:->c;JS:*run (/app.js:1)_[j];[c (deleted)];"
		"f<(E)1>::g(int (*)(char));f<(E)0>::g_[i];[kernel.kallsyms]_[k];read_[k] 1\n");
	assert_reads_as(
		"app 1 1.0: cycles:\n\t10 inner\n  a.c:1 (inlined)\n\t10 call (int)\n  a.c:9\n",
		"app;call (int);inner_[i] 1\n");
}

static void a_sample_with_no_call_chain_has_its_one_frame(void **state)
{
	assert_reads_as("              dd   345    10.000001:          5 cpu-clock:            "
			"401234 copy+0x4 (/bin/dd)\n"
			"             cc1   346    10.000002:          5 cpu-clock:  "
			"ffffffff81000000 add+0x4 ([kernel.kallsyms])\n"
			"              dd   345    10.000003:          5 cpu-clock: \n",
			"cc1;add_[k] 5\ndd 5\ndd;copy 5\n");
}

static void only_the_first_event_counts(void **state)
{
	const char *file =
		"a 1 1.0: PERF_RECORD_COMM: a:1/1\n"
		"a 1 1.1: 5 cpu_core/cycles/P:\n" FRAMES "a 1 1.2: 9 instructions:u:\n" FRAMES
		"a 1 1.3: 6 cpu_core/cycles/P:\n" FRAMES;
	struct read_options other = { .sample_type = "instructions" };
	AUTO(document) struct document first = read_text(file);
	AUTO(document) struct document second = {};
	struct error err;

	assert_reads_as(file, "a;main;leaf 11\n");
	assert_string_equal(first.profile->unit, "cycles");
	assert_int_equal(first.warnings.count, 1);
	assert_contains(first.warnings.items[0], "instructions:u (1)");
	assert_ok(format_read(file, strlen(file), &other, &second, &err), &err);
	assert_true(profile_total(second.profile).weight == 9);
}

static void only_a_clock_gives_time(void **state)
{
	static const char *const cases[][2] = {
		{ "5 task-clock:ppp", "ns" },	  { "5 cpu-clock/freq=99/", "ns" },
		{ "cycles:u", "count" },	  { "5 cycles:u", "cycles" },
		{ "page-faults", "page-faults" }, { "sched:sched_switch", "sched_sched_switch" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *file = xasprintf("a 1 1.0: %s:\n" FRAMES, cases[i][0]);
		AUTO(document) struct document document = read_text(file);

		assert_string_equal(document.profile->unit, cases[i][1]);
	}
	assert_refused("a 1 1.0: 5 cycles:\n" FRAMES "a 1 1.0: cycles:\n" FRAMES, -EBADMSG,
		       "line 5");
}

static void times_and_threads_make_a_capture(void **state)
{
	AUTO(document)
	struct document document = read_text("a 7/8 500.250000: 1000000 cpu-clock:\n" FRAMES
					     "b 7/9 500.000000: 1000000 cpu-clock:\n" FRAMES);
	const struct capture *capture = document.capture;
	const struct capture_thread *late = &capture->threads.items[0];

	assert_int_equal(capture->threads.count, 2);
	assert_int_equal(capture->frequency, 1000);
	assert_int_equal(capture->length, 251 * MILLISECOND);
	assert_int_equal(late->pid, 7);
	assert_int_equal(late->tid, 8);
	assert_int_equal(late->samples.items[0].offset, 250 * MILLISECOND);
	assert_string_equal(profile_node_frame(capture->stacks, late->samples.items[0].node)->name,
			    "leaf");
}

static void a_file_that_ends_within_a_frame_says_so(void **state)
{
	AUTO(document) struct document whole = read_text("a 1 1.0: e:\n\t1 f (/m)\n\t2 g (/m)");
	AUTO(document) struct document cut = read_text("a 1 1.0: e:\n\t1 f (/m)\n\t2 g (/");

	assert_int_equal(whole.warnings.count, 0);
	assert_int_equal(cut.warnings.count, 1);
	assert_contains(cut.warnings.items[0], "cut short in line 3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thread_names_stay_whole),
		cmocka_unit_test(any_set_of_header_fields_is_read),
		cmocka_unit_test(symbols_and_modules_stay_whole),
		cmocka_unit_test(a_sample_with_no_call_chain_has_its_one_frame),
		cmocka_unit_test(only_the_first_event_counts),
		cmocka_unit_test(a_file_that_ends_within_a_frame_says_so),
		cmocka_unit_test(only_a_clock_gives_time),
		cmocka_unit_test(times_and_threads_make_a_capture),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
