/* Comparisons of made-up services, whose true changes are known. */
#include "base/text.h"
#include "diff/names.h"
#include "diff/statistics.h"
#include "report/graph.h"
#include "report/markdown.h"
#include "simulated_service.h"

#define STEADY "main;io;read 300,main;io;write 200,main;log 100,main;gc 150,"

/* Stacks are "a;b 10,a;c 20": the mean samples in one window. */
struct made_side {
	const char *stacks;
	uint32_t windows; /* 0 for a file, which has exactly those counts */
	double load, period, work;
	int64_t start;
};

static uint64_t seed = 1;

static uint32_t add_stack(struct profile *profile, char *text)
{
	uint32_t node = PROFILE_ROOT;

	for (char *name; (name = strsep(&text, ";"));)
		node = profile_child(profile, node,
				     profile_frame_named(profile, name, strlen(name), FRAME_USER));
	return node;
}

static void add_samples(struct side *side, uint32_t node, uint8_t window, uint8_t host,
			double count, double period)
{
	struct amount amount = { count * period, count, count * period * period };

	if (count > 0)
		vec_push(&side->entries, { node, { window, host }, amount });
	amount_add(&side->total, amount);
}

static void make_side(struct made_side made, struct side *side)
{
	AUTO_FREE char *text = xstrdup(made.stacks);
	char *rest = text;

	*side = (struct side){ .name = xstrdup("made"),
			       .stacks = profile_new(UNIT_NANOSECONDS),
			       .parts = { made.windows ?: 1, 1 },
			       .work = made.work,
			       .duration = made.windows * 10 * SECOND };
	side->span = (struct window){ made.start, made.start + side->duration };
	for (char *line; (line = strsep(&rest, ",")) && *line;) {
		char *space = strrchr(line, ' ');
		double mean = strtod(space, NULL) * (made.load ?: 1);
		uint32_t node;

		*space = '\0';
		node = add_stack(side->stacks, line);
		for (uint32_t i = 0; i < side->parts[CUT_TIME]; i++)
			add_samples(side, node, i, 0,
				    made.windows ? random_poisson(&seed, mean) : mean,
				    made.period ?: 1e7);
	}
}

static void run(struct diff *diff)
{
	struct error err = {};

	assert_ok(diff_run(diff, NULL, &err), &err);
}

static struct diff compare(struct made_side base, struct made_side target)
{
	struct diff diff = {};

	make_side(base, &diff.pair.sides[BASE]);
	make_side(target, &diff.pair.sides[TARGET]);
	run(&diff);
	return diff;
}

/* Twelve windows a side, one side after the other. */
static struct diff compare_windows(const char *base, const char *target, double load)
{
	return compare((struct made_side){ base, 12, .load = 1 },
		       (struct made_side){ target, 12, load, .start = HOUR });
}

static struct diff compare_files(const char *base, const char *target, double work)
{
	return compare((struct made_side){ base, .load = 20, .work = work },
		       (struct made_side){ target, .load = 20, .work = work });
}

/* Such as "+parse -io* new:x gone:y", where * marks a subtree. */
static void check_causes(const struct diff *diff, const cause_vec *causes, const char *expected,
			 int line)
{
	AUTO(buf) struct buf text = {};

	vec_for_each(cause, causes)
		buf_printf(&text, "%s%s%s%s", text.size ? " " : "",
			   cause->status == CAUSE_NEW	   ? "new:" :
			   cause->status == CAUSE_VANISHED ? "gone:" :
			   cause->cost > 0		   ? "+" :
							     "-",
			   cause_name(diff, cause), cause->subtree ? "*" : "");
	if (!text_equal(buf_text(&text), expected))
		fail_msg("line %d: '%s' is not '%s'", line, buf_text(&text), expected);
}

#define assert_causes(diff, causes, expected) check_causes(diff, causes, expected, __LINE__)
#define assert_findings(diff, expected)	      assert_causes(diff, &(diff)->findings, expected)
#define assert_near(value, expected, margin)  assert_float_equal(value, expected, margin)

/* From the table of Student's t in the NIST/SEMATECH e-Handbook of Statistical Methods, 1.3.6.7.2.
 */
static void quantiles_match_the_published_table(UNUSED void **state)
{
	assert_near(student_quantile(0.05, 1), 12.706, 0.001);
	assert_near(student_quantile(0.05, 10), 2.228, 0.001);
	assert_near(student_quantile(0.002, 5), 5.893, 0.001);
	assert_near(student_quantile(0.2, 30), 1.310, 0.001);
	assert_near(student_quantile(0.01, 100), 2.626, 0.001);
	assert_near(student_quantile(0.05, 9000), 1.960, 0.001);
	assert_near(student_quantile(0.002, INFINITY), 3.090, 0.001);
}

static void names_lose_only_what_builds_change(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "parse.isra.0", "parse" },
		{ "parse.constprop.3.isra.0.cold", "parse" },
		{ "parse.part.0", "parse" },
		{ "parse.llvm.8412354612345", "parse" },
		{ "ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)" },
		{ "app::run::h0123456789abcdef", "app::run" },
		{ "_ZN3app3run17h0123456789abcdefE", "_ZN3app3run" },
		{ "core[3f1a9c0d2b4e5f67]::fmt::write", "core::fmt::write" },
		{ "a.B$$Lambda$12/0x0000000800c0b000.run", "a.B$$Lambda.run" },
		{ "bpf_prog_0123456789abcdef_filter", "bpf_prog_filter" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "java.lang.Object.clone", "java.lang.Object.clone" },
		{ "shop.cold.Storage.part", "shop.cold.Storage.part" },
		{ "f<(E)0>::g", "f<(E)0>::g" },
		{ "main.main.func1.2", "main.main.func1.2" },
	};
	AUTO(buf) struct buf name = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		name_normalize(cases[i][0], &name);
		assert_string_equal(buf_text(&name), cases[i][1]);
	}
}

static void steady_load_is_unchanged_at_any_length_or_frequency(UNUSED void **state)
{
	AUTO(diff) struct diff longer = compare((struct made_side){ STEADY, 1, .load = 2 },
						(struct made_side){ STEADY, 6, 2, .start = HOUR });
	AUTO(diff) struct diff faster =
		compare((struct made_side){ STEADY, 12, 1, .period = 1e7 },
			(struct made_side){ STEADY, 12, 10, 1e6, .start = HOUR });

	assert_int_equal(longer.verdict, VERDICT_UNCHANGED);
	assert_near(longer.load_ratio, 1, 0.1);
	assert_int_equal(faster.verdict, VERDICT_UNCHANGED);
	assert_near(faster.load_ratio, 1, 0.05);
}

static void halving_one_of_ten_leaves_the_others_neutral(UNUSED void **state)
{
#define NINE "m;B 100,m;c 100,m;d 100,m;e 100,m;f 100,m;g 100,m;h 100,m;i 100,m;j 100"
	for (int load = 1; load <= 2; load++) {
		AUTO(diff) struct diff diff =
			compare_windows("m;A 100," NINE, "m;A 50," NINE, load);

		assert_findings(&diff, "-A");
		assert_near(diff.findings.items[0].change, -0.5, 0.06);
		assert_near(diff.load_ratio, load, 0.1);
	}
}

static void vanished_and_new_code_are_both_shown(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare((struct made_side){ "gone 50,x 25,y 25", .period = 1 },
			(struct made_side){ "x 25,y 50,new 125", .period = 1 });
	AUTO(buf) struct buf folded = {};
	AUTO(buf) struct buf svg = {};
	struct error err = {};

	assert_findings(&diff, "new:new gone:gone");
	assert_true(isnan(diff.findings.items[0].change));
	assert_ok(graph_write_folded(&diff, 1, &(struct write_options){}, &folded, &err), &err);
	assert_string_equal(buf_text(&folded), "gone 50 0\nnew 0 125\nx 25 25\ny 25 50\n");
	graph_write_svg(&diff, VIEW_ABSOLUTE, &(struct write_options){}, &svg);
	assert_contains(buf_text(&svg), "before 50 ns, after 0");
	assert_contains(buf_text(&svg), "after 125 ns");
}

static void a_tripled_function_does_not_flatter_its_siblings(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_windows(STEADY "main;h;a 200,main;h;b 200,main;h;c 200",
				STEADY "main;h;a 600,main;h;b 200,main;h;c 200", 2);

	assert_findings(&diff, "+a");
	assert_int_equal(diff.shifts.count, 0);
	assert_true(diff.findings.items[0].low < 2.1 && diff.findings.items[0].high > 1.9);
}

static void several_causes_come_costliest_first(UNUSED void **state)
{
	AUTO(diff) struct diff diff = compare_windows(STEADY "main;a 100,main;b 400,main;c 200",
						      STEADY "main;a 300,main;b 800,main;c 100", 1);

	assert_findings(&diff, "+b +a -c");
}

static void a_function_with_many_callers_is_named_once(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_windows(STEADY "main;io;copy 50,main;log;copy 40,main;gc;copy 60",
				STEADY "main;io;copy 90,main;log;copy 72,main;gc;copy 108", 2);

	assert_findings(&diff, "+copy");
}

static void a_subtree_is_a_finding_only_with_evidence(UNUSED void **state)
{
	const char *base =
		STEADY "main;route;render;a 100,main;route;render;b 80,main;route;render;c;d 60";
	const char *grown =
		STEADY "main;route;render;a 200,main;route;render;b 160,main;route;render;c;d 120";
	const char *slight =
		STEADY "main;route;render;a 125,main;route;render;b 100,main;route;render;c;d 75";
	AUTO(diff) struct diff near = compare_windows(base, slight, 4);
	AUTO(diff) struct diff canary = compare((struct made_side){ base, 12, .load = 4 },
						(struct made_side){ slight, 12, .load = 1 });
	AUTO(diff) struct diff files = compare_files(base, grown, 0);
	AUTO(diff) struct diff recordings = compare_files(base, grown, 1);
	size_t found = 0;

	assert_findings(&canary, "+render*");
	assert_findings(&recordings, "+render*");
	assert_findings(&near, "");
	assert_causes(&near, &near.shifts, "+render*");
	assert_findings(&files, "");
	assert_causes(&files, &files.shifts, "+render*");
	assert_int_equal(diff_gate(&files, 0.05).result, GATE_UNDECIDED);
	/* Its history is itself an estimate, so a doubling is now and then only a shift. */
	for (int i = 0; i < 100; i++) {
		AUTO(diff) struct diff far = compare_windows(base, grown, 4);

		assert_causes(&far, far.findings.count ? &far.findings : &far.shifts, "+render*");
		found += far.findings.count;
	}
	assert_in_range(found, 95, 100);
}

static void slight_callees_do_not_make_a_slower_function_a_shift(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_files(STEADY "main;encode 200,main;encode;irq 1,main;encode;ipi 1",
			      STEADY "main;encode 300,main;encode;irq 6,main;encode;ipi 6", 0);

	assert_int_equal(diff.shifts.count, 0);
	assert_true(diff.findings.count > 0 && !diff.findings.items[0].subtree);
}

static void requests_that_trade_places_are_a_shift(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_windows("m;get;a 1400,m;get;b 700,m;set;c 600,m;set;d 300",
				"m;get;a 600,m;get;b 300,m;set;c 1400,m;set;d 700", 1);

	assert_int_equal(diff.verdict, VERDICT_UNCHANGED);
	assert_int_equal(diff.shifts.count, 1);
}

static void a_new_subtree_is_named_at_its_top(UNUSED void **state)
{
	AUTO(diff) struct diff diff = compare_windows(
		STEADY, STEADY "main;audit;sign;hash 60,main;audit;sign;write 40", 1);

	assert_findings(&diff, "new:audit*");
	assert_int_equal(diff_gate(&diff, 0.05).result, GATE_REGRESSION);
	assert_int_equal(diff_gate(&diff, 0.5).result, GATE_PASS);
}

static void inlining_and_suffixes_are_no_findings(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ STEADY "main;p 50,main;p;x 200", STEADY "main;p 250" },
		{ STEADY "main;p 250", STEADY "main;p 50,main;p;x 120,main;p;x;y 80" },
		{ STEADY "main;p;x 20,main;p;x;c 200", STEADY "main;p 20,main;p;c 200" },
		{ STEADY "main;p 50,main;p;x 200,main;q;x 90", STEADY "main;p 250,main;q;x 90" },
		{ STEADY "main;p.isra.0 250", STEADY "main;p 50,main;p;p.part.1 200" },
		{ STEADY "main;z.so.1+0x10 100,main;z.so.1+0x50 300",
		  STEADY "main;z.so.2+0x50 100,main;z.so.2+0x90 300" },
		{ STEADY "main;z.so+0x10 100,main;z.so+0x50 300",
		  STEADY "main;z.so+0x18 100,main;z.so+0x58 300" },
		{ STEADY "main;z.so+0x10 100,main;z.so+0x50 300,main;z.so+0x90 20",
		  STEADY "main;z.so+0x50 100,main;z.so+0x90 300,main;z.so+0xd0 20" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(diff) struct diff diff = compare_windows(cases[i][0], cases[i][1], 2);

		assert_findings(&diff, "");
		assert_causes(&diff, &diff.shifts, "");
	}
}

static void a_slowdown_is_found_through_inlining_and_moved_offsets(UNUSED void **state)
{
	AUTO(diff) struct diff inlined =
		compare_windows(STEADY "main;p 50,main;p;x 200", STEADY "main;p 400", 1);
	AUTO(diff) struct diff moved =
		compare_windows(STEADY "main;z.so+0x10 100", STEADY "main;z.so+0x18 200", 1);

	assert_findings(&inlined, "+p");
	assert_near(inlined.findings.items[0].change, 0.6, 0.12);
	assert_findings(&moved, "+z.so+[unnamed]");
}

static void the_gate_never_passes_a_slow_dominant_function(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "m;hot 1000", "m;hot 1300" },
		{ "m;hot 990,m;rest 1", "m;hot 1300,m;rest 1" },
		{ "m;hot 800,m;rest 200", "m;hot 1200,m;rest 200" },
		{ "m;hot 900,m;a 40,m;b 30,m;c 30", "m;hot 1800,m;a 40,m;b 30,m;c 30" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(diff) struct diff plain = compare_files(cases[i][0], cases[i][1], 0);
		AUTO(diff) struct diff equal_work = compare_files(cases[i][0], cases[i][1], 1);
		AUTO(diff) struct diff same = compare_files(cases[i][0], cases[i][0], 0);

		assert_int_equal(diff_gate(&plain, 0.05).result,
				 i < 2 ? GATE_UNDECIDED : GATE_REGRESSION);
		assert_int_equal(diff_gate(&equal_work, 0.05).result, GATE_REGRESSION);
		assert_findings(&equal_work, "+hot");
		assert_int_equal(diff_gate(&same, 0.05).result, GATE_PASS);
	}
}

static void request_counts_tell_traffic_from_a_slowdown_of_everything(UNUSED void **state)
{
	struct made_side base = { STEADY, 12, 1, .work = 1000 };
	AUTO(diff) struct diff unknown = compare_windows(STEADY, STEADY, 2);
	AUTO(diff) struct diff busier =
		compare(base, (struct made_side){ STEADY, 12, 2, .work = 2000, .start = HOUR });
	AUTO(diff) struct diff slower =
		compare(base, (struct made_side){ STEADY, 12, 2, .work = 1000, .start = HOUR });

	assert_int_equal(unknown.verdict, VERDICT_UNCHANGED);
	assert_int_equal(diff_gate(&unknown, 0.05).result, GATE_UNDECIDED);
	assert_int_equal(diff_gate(&busier, 0.05).result, GATE_PASS);
	assert_findings(&slower, "+main*");
	assert_near(slower.findings.items[0].change, 1, 0.1);
}

static void little_data_is_inconclusive_and_says_how_much_is_needed(UNUSED void **state)
{
	struct made_side small = { STEADY, .load = 0.04 };
	AUTO(diff) struct diff diff = compare(small, small);
	AUTO(diff) struct diff empty = compare(small, (struct made_side){ .stacks = "" });
	AUTO(diff) struct diff enough = {};

	assert_int_equal(diff.verdict, VERDICT_INCONCLUSIVE);
	assert_int_equal(diff_gate(&diff, 0.05).result, GATE_UNDECIDED);
	assert_int_equal(empty.verdict, VERDICT_INCONCLUSIVE);
	small.load *= diff.needed;
	enough = compare(small, small);
	assert_int_equal(enough.verdict, VERDICT_UNCHANGED);
}

static void a_burst_in_one_window_is_no_finding(UNUSED void **state)
{
	AUTO(diff) struct diff diff = {};
	struct side *target = &diff.pair.sides[TARGET];
	char cron[] = "main;cron", gc[] = "main;gc";

	make_side((struct made_side){ STEADY, 12, .load = 1 }, &diff.pair.sides[BASE]);
	make_side((struct made_side){ STEADY, 12, 1, .start = HOUR }, target);
	add_samples(target, add_stack(target->stacks, cron), 3, 0, 900, 1e7);
	add_samples(target, add_stack(target->stacks, gc), 7, 0, 2000, 1e7);
	run(&diff);
	assert_findings(&diff, "");
}

/* Sixty places that each wait now and then, for times that are log-normal. */
static void make_waits(int64_t start, double first_factor, struct side *side)
{
	make_side((struct made_side){ "", 12, .start = start }, side);
	for (int place = 0; place < 60; place++) {
		char stack[64];
		uint32_t node;

		snprintf(stack, sizeof(stack), "main;handler_%d;wait_%d", place / 6, place);
		node = add_stack(side->stacks, stack);
		for (int i = (int)random_poisson(&seed, place ? 8 : 600); i > 0; i--)
			add_samples(side, node, (uint8_t)(12 * random_fraction(&seed)), 0, 1,
				    (place ? 1 : first_factor) * 3e6 *
					    exp(1.2 * random_normal(&seed)));
	}
}

static void waits_of_uneven_length_raise_no_alarm_and_a_longer_one_is_named(UNUSED void **state)
{
	int alarms = 0, named = 0;

	for (int i = 0; i < 220; i++) {
		AUTO(diff) struct diff diff = {};

		make_waits(0, 1, &diff.pair.sides[BASE]);
		make_waits(HOUR, i < 200 ? 1 : 4, &diff.pair.sides[TARGET]);
		run(&diff);
		if (i < 200)
			alarms += diff.findings.count > 0;
		else if (diff.findings.count)
			named += text_equal(cause_name(&diff, diff.findings.items), "wait_0");
	}
	assert_in_range(alarms, 0, 10);
	assert_in_range(named, 18, 20);
}

static void a_job_that_ended_is_no_peer(UNUSED void **state)
{
	const char *steady = "start;a 300,start;b 200,exit 3";
	AUTO(diff) struct diff diff = {};
	struct side *base = &diff.pair.sides[BASE];
	char job[] = "clone;job";
	uint32_t node;

	make_side((struct made_side){ steady, 12, .load = 1 }, base);
	make_side((struct made_side){ steady, 12, 1, .start = HOUR }, &diff.pair.sides[TARGET]);
	node = add_stack(base->stacks, job);
	for (uint8_t window = 0; window < 4; window++)
		add_samples(base, node, window, 0, 800, 1e7);
	run(&diff);
	assert_findings(&diff, "");
	assert_causes(&diff, &diff.shifts, "gone:clone*");
}

static void sides_with_no_code_in_common_differ(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_windows("get;a 300,get;b 100", "set;c 200,set;d 100,e 50", 1);

	assert_int_equal(diff.findings.count, 3);
	assert_string_equal(cause_name(&diff, &diff.findings.items[0]), "get");
}

/* Each host has its own cost for gc, steady in time, and the target is one of the costlier hosts.
 */
static void a_canary_is_judged_against_how_hosts_differ(UNUSED void **state)
{
	static const double gc_costs[] = { 100, 200, 130, 170, 90, 210 };
	AUTO(diff) struct diff diff = {};
	struct side *base = &diff.pair.sides[BASE];
	char gc[] = "main;gc", rest[] = "main;rest";
	uint32_t nodes[2];

	make_side((struct made_side){ "", 12, .load = 1 }, base);
	make_side((struct made_side){ "main;gc 200,main;rest 1000", 12, .load = 1 },
		  &diff.pair.sides[TARGET]);
	nodes[0] = add_stack(base->stacks, gc);
	nodes[1] = add_stack(base->stacks, rest);
	base->parts[CUT_HOST] = ARRAY_SIZE(gc_costs);
	for (size_t i = 0; i < 12 * ARRAY_SIZE(gc_costs); i++) {
		add_samples(base, nodes[0], i % 12, i / 12, random_poisson(&seed, gc_costs[i / 12]),
			    1e7);
		add_samples(base, nodes[1], i % 12, i / 12, random_poisson(&seed, 1000), 1e7);
	}
	run(&diff);
	assert_findings(&diff, "");
}

static void names_are_inert_in_markdown(UNUSED void **state)
{
	AUTO(diff) struct diff diff =
		compare_windows(STEADY, STEADY "main;a|b`<img>\n\x1b[x](y) 200", 1);
	AUTO(buf) struct buf report = {};

	markdown_write(&diff, NULL, &report);
	assert_contains(buf_text(&report), "| `a\\|b'<img>\\");
	assert_contains(buf_text(&report), "a\\|b\\`&lt;img>");
	assert_null(strchr(buf_text(&report), '\x1b'));
}

static void simulated_drift_raises_no_alarm_and_a_rise_is_named_first(UNUSED void **state)
{
	int alarms = 0, named = 0;

	for (int i = 0; i < 80; i++) {
		struct simulation sim = { .seed = i,
					  .buckets = 60,
					  .samples = 2000,
					  .traffic = 2,
					  .quick_drift = 0.08,
					  .slow_drift = 0.08,
					  .share = 0.04,
					  .rise = i < 60 ? 0 : 0.3 };
		AUTO(diff) struct diff diff = {};

		simulation_run(&sim, &diff);
		alarms += sim.rise == 0 && diff.verdict != VERDICT_UNCHANGED;
		named += sim.rise > 0 && simulation_named_first(&diff);
	}
	assert_in_range(alarms, 0, 3);
	assert_in_range(named, 18, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantiles_match_the_published_table),
		cmocka_unit_test(names_lose_only_what_builds_change),
		cmocka_unit_test(steady_load_is_unchanged_at_any_length_or_frequency),
		cmocka_unit_test(halving_one_of_ten_leaves_the_others_neutral),
		cmocka_unit_test(vanished_and_new_code_are_both_shown),
		cmocka_unit_test(a_tripled_function_does_not_flatter_its_siblings),
		cmocka_unit_test(several_causes_come_costliest_first),
		cmocka_unit_test(a_function_with_many_callers_is_named_once),
		cmocka_unit_test(a_subtree_is_a_finding_only_with_evidence),
		cmocka_unit_test(slight_callees_do_not_make_a_slower_function_a_shift),
		cmocka_unit_test(requests_that_trade_places_are_a_shift),
		cmocka_unit_test(a_new_subtree_is_named_at_its_top),
		cmocka_unit_test(inlining_and_suffixes_are_no_findings),
		cmocka_unit_test(a_slowdown_is_found_through_inlining_and_moved_offsets),
		cmocka_unit_test(the_gate_never_passes_a_slow_dominant_function),
		cmocka_unit_test(request_counts_tell_traffic_from_a_slowdown_of_everything),
		cmocka_unit_test(little_data_is_inconclusive_and_says_how_much_is_needed),
		cmocka_unit_test(a_burst_in_one_window_is_no_finding),
		cmocka_unit_test(waits_of_uneven_length_raise_no_alarm_and_a_longer_one_is_named),
		cmocka_unit_test(a_job_that_ended_is_no_peer),
		cmocka_unit_test(sides_with_no_code_in_common_differ),
		cmocka_unit_test(a_canary_is_judged_against_how_hosts_differ),
		cmocka_unit_test(names_are_inert_in_markdown),
		cmocka_unit_test(simulated_drift_raises_no_alarm_and_a_rise_is_named_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
