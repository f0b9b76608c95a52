/* What the store keeps, folds, thins and lets go. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "store/captures.h"
#include "store/releases.h"
#include "store/thin.h"
#include "store/tree.h"
#include "tests/unit/store_support.h"

static void collect(unsigned int stacks)
{
	bench_add(wide_bucket(bench.time.wall, true, stacks, 0));
	bench_pass(10 * SECOND);
}

static void restart_within_a_bucket_keeps_both_parts(UNUSED void **state)
{
	bench_open();
	bench_add(wide_bucket(TEST_EPOCH, true, 5, 0));
	bench_open();
	bench_add(wide_bucket(TEST_EPOCH, true, 7, 0));
	assert_int_equal(bench_samples((struct window){ TEST_EPOCH, TEST_EPOCH + 1 }), 12);
	assert_int_equal(bench_status().last_bucket_end, TEST_EPOCH + 10 * SECOND);
}

static void add_frame(int64_t start, struct frame frame)
{
	struct bucket *bucket = bucket_new(start, SECOND);
	uint32_t node =
		profile_child(bucket->stacks, PROFILE_ROOT, profile_frame(bucket->stacks, &frame));

	bucket->collected = true;
	bucket_add(bucket, bucket_row(bucket, KIND_CPU, &(struct labels){}, 1),
		   (struct bucket_entry){ node, .samples = 1, .weight = 1 });
	bench_add(bucket);
}

static uint64_t samples_of_frame(struct profile *stacks, struct frame frame)
{
	uint32_t node = profile_find_child(stacks, PROFILE_ROOT, profile_frame(stacks, &frame));

	assert_int_not_equal(node, PROFILE_NONE);
	return stacks->nodes.items[node].samples;
}

static void namesakes_stay_apart_and_a_deploy_changes_no_function(UNUSED void **state)
{
	const struct frame frames[] = {
		{ "get", "api", "/srv/1/orders/views.py", 10, .root = 7 },
		{ "get", "api", "/srv/1/users/views.py", 10, .root = 7, .twin = 1 },
		{ "get", "worker", "/srv/1/users/views.py", 10, .root = 7 },
		{ "get", "api", "/srv/1/users/views.py", 30, .root = 7, .twin = 2 },
		{ "get", "api", "/srv/1/users/views.py", 30, .root = 7, .twin = 2, .at = 33 },
	};
	struct frame moved = { "get", "api", "/srv/22/orders/views.py", 14, .root = 8 };
	struct source_request request = { SOURCE_MERGED, KIND_CPU, ALL_TIME, .lines = true };
	AUTO(source_result) struct source_result result = {};
	const struct frame *found;
	uint32_t id;

	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		add_frame(TEST_EPOCH, frames[i]);
	add_frame(TEST_EPOCH + MINUTE, moved);
	bench_pass(9 * DAY);
	bench_maintain();
	bench_read(&request, &result);
	assert_int_equal(result.stacks->frames.count, ARRAY_SIZE(frames));
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		assert_int_equal(samples_of_frame(result.stacks, frames[i]), i ? 1 : 2);
	id = profile_frame(result.stacks, &moved);
	found = &result.stacks->frames.items[id];
	assert_string_equal(found->file, moved.file);
	assert_int_equal(found->line, 14);
}

static void gaps_are_where_the_daemon_did_not_run(UNUSED void **state)
{
	struct source_request request = { SOURCE_COVERAGE, KIND_CPU,
					  .window = { TEST_EPOCH + SECOND, TEST_EPOCH + DAY } };
	AUTO(source_result) struct source_result result = {};

	bench_open();
	collect(1);
	collect(0);
	bench_pass(HOUR);
	bench_add(wide_bucket(TEST_EPOCH + MINUTE, false, 1, 0));
	collect(1);
	bench_pass(5 * SECOND);
	bench_maintain();
	bench_read(&request, &result);
	assert_int_equal(result.coverage.gaps.count, 1);
	assert_int_equal(result.coverage.gaps.items[0].from, TEST_EPOCH + 20 * SECOND);
	assert_int_equal(result.coverage.gaps.items[0].to, TEST_EPOCH + HOUR + 20 * SECOND);
	assert_int_equal(result.coverage.covered, 30 * SECOND);
	assert_int_equal(result.coverage.range.from, TEST_EPOCH);
	assert_int_equal(result.coverage.oldest, TEST_EPOCH);
	assert_int_equal(result.coverage.grain, 10 * SECOND);
}

static void window_inside_an_old_rollup_gets_all_of_it_and_says_so(UNUSED void **state)
{
	struct source_request request = { SOURCE_TOTALS, KIND_CPU,
					  .window = { TEST_EPOCH + HOUR, TEST_EPOCH + 2 * HOUR } };
	AUTO(source_result) struct source_result survey = {};
	AUTO(source_result) struct source_result result = {};

	bench_open();
	collect(3);
	bench_pass(5 * HOUR);
	collect(4);
	bench_pass(9 * DAY);
	bench_maintain();
	bench_read(&request, &result);
	assert_int_equal(result.total.samples, 7);
	assert_int_equal(result.coverage.range.from, TEST_EPOCH);
	assert_int_equal(result.coverage.range.to, TEST_EPOCH + 5 * HOUR + 20 * SECOND);
	assert_int_equal(result.coverage.step, DAY);
	request.detail = SOURCE_COVERAGE;
	bench_read(&request, &survey);
	assert_int_equal(survey.coverage.grain, DAY);
}

static void import_outside_the_retention_is_refused(UNUSED void **state)
{
	AUTO(bucket) struct bucket *old = wide_bucket(TEST_EPOCH - 31 * DAY, false, 1, 0);
	AUTO(bucket) struct bucket *early = wide_bucket(TEST_EPOCH + 2 * DAY, false, 1, 0);

	bench_open();
	assert_int_equal(store_add(bench.store, old, &bench.err), -EINVAL);
	assert_contains(bench.err.message, "retention");
	assert_int_equal(store_add(bench.store, early, &bench.err), -EINVAL);
	assert_contains(bench.err.message, "future");
	assert_int_equal(bench_status().error.code, 0);
}

static void rollups_pending_counts_down_after_an_old_import(UNUSED void **state)
{
	bench_open();
	bench_add(wide_bucket(TEST_EPOCH - 20 * DAY, false, 3, 0));
	bench_add(wide_bucket(TEST_EPOCH - 21 * DAY, false, 3, 0));
	assert_int_equal(bench_status().rollups_pending, 2);
	bench_maintain();
	assert_int_equal(bench_status().rollups_pending, 0);
}

static void shorter_retention_cuts_within_a_rollup(UNUSED void **state)
{
	bench_open();
	bench_add(wide_bucket(TEST_EPOCH - 50 * MINUTE, false, 3, 0));
	bench_add(wide_bucket(TEST_EPOCH - 10 * MINUTE, false, 4, 0));
	bench_pass(MINUTE);
	bench_maintain();
	bench.options.retention = 30 * MINUTE;
	bench_open();
	bench_maintain();
	assert_int_equal(bench_samples(ALL_TIME), 4);
}

static void clock_that_jumps_purges_and_overwrites_nothing(UNUSED void **state)
{
	static const int64_t jumps[] = { HOUR, -HOUR, -HOUR, HOUR, 365 * DAY, -365 * DAY };
	uint64_t stored = 0;

	bench.options.retention = 30 * MINUTE;
	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++) {
		/* What is collected an hour in the past is past this retention. */
		if (bench.time.wall >= TEST_EPOCH) {
			collect(5);
			stored += 5;
		}
		bench.time.wall += jumps[i];
		bench_maintain();
		bench.time.boot += i % 2;
		bench_open();
		bench_maintain();
		assert_int_equal(bench_samples(ALL_TIME), stored);
	}
}

static void clock_is_believed_after_three_days(UNUSED void **state)
{
	bench_open();
	collect(5);
	bench.time.wall += 365 * DAY;
	for (int hour = 1; hour <= 73; hour++) {
		bench_pass(HOUR);
		bench_maintain();
		if (hour == 70) {
			assert_int_equal(bench_samples(ALL_TIME), 5);
			assert_int_equal(bench_status().clock_doubt, 365 * DAY);
		}
	}
	assert_int_equal(bench_samples(ALL_TIME), 0);
}

/* Each subtree is within its stated bound in every draw, and right on average. */
static void thinning_keeps_totals_and_has_no_bias(UNUSED void **state)
{
	enum { PARTS = 5, LEAVES = 400, DRAWS = 400 };
	AUTO(tree) struct tree tree = {};
	AUTO_FREE entry_vec all = {};
	AUTO_FREE uint32_t *ranks = NULL;
	double truth[PARTS] = {};
	double mean[PARTS] = {};
	uint64_t seed = 1;
	uint64_t tau = 0;

	for (uint32_t i = 0; i < LEAVES; i++) {
		uint64_t weight = (i == 7 ? 900 : 1) * (1 + random_below(&seed, 1000 << i % PARTS));

		vec_push(&all,
			 { tree_child(&tree, tree_child(&tree, 0, i % PARTS), i), 1, weight });
		truth[i % PARTS] += (double)weight;
	}
	ranks = nodes_depth_first_ranks(&tree.nodes);
	for (int draw = 0; draw < DRAWS; draw++) {
		AUTO_FREE entry_vec entries = {};
		double got[PARTS] = {};
		double surplus = 0;
		uint64_t samples = 0;

		vec_for_each(entry, &all)
			vec_push(&entries, *entry);
		tau = thin_entries(&entries, 40, ranks, random_next(&seed));
		assert_in_range(entries.count, 1, 41);
		vec_for_each(entry, &entries) {
			got[tree.nodes.items[entry->node].frame % PARTS] += (double)entry->weight;
			samples += entry->samples;
		}
		for (int part = 0; part < PARTS; part++) {
			assert_true(fabs(got[part] - truth[part]) <= 1.5 * (double)tau);
			surplus += got[part] - truth[part];
			mean[part] += got[part] / DRAWS;
		}
		assert_true(surplus == 0);
		assert_int_equal(samples, LEAVES);
	}
	/* One draw's deviation is at most tau / 2, so the mean's is tau / 40. */
	for (int part = 0; part < PARTS; part++)
		assert_true(fabs(mean[part] - truth[part]) < 0.1 * (double)tau);
}

static void thinned_rollup_keeps_totals_and_shape(UNUSED void **state)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(source_result) struct source_result exact = {};
	AUTO(source_result) struct source_result thinned = {};
	AUTO_FREE struct profile_sum *sums = NULL;

	bench_open();
	collect(30000);
	bench_pass(DAY);
	bench_maintain();
	bench_read(&request, &exact);
	assert_false(exact.coverage.thinned);
	assert_int_equal(exact.stacks->nodes.count, 30000 + 12);
	bench_pass(2 * DAY);
	bench_maintain();
	bench_read(&request, &thinned);
	assert_true(thinned.coverage.thinned);
	assert_in_range(thinned.stacks->nodes.count, 16000, THIN_STACKS + 13);
	assert_int_equal(bench_samples(ALL_TIME), 30000);
	sums = profile_subtree_sums(thinned.stacks);
	assert_in_range(sums[find_stack(thinned.stacks, "main;part_3")].samples, 2997, 3003);
}

static void edge_of_a_thinned_window_is_sampled_and_keeps_its_total(UNUSED void **state)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(bucket) struct bucket *day = wide_bucket(0, true, 25000, 0);
	AUTO(source_result) struct source_result result = {};
	uint64_t samples = 0;
	size_t stacks = 0;

	bench_open();
	for (int i = 0; i < 12; i++) {
		day->start = TEST_EPOCH - (10 + i) * DAY;
		assert_ok(store_add(bench.store, day, &bench.err), &bench.err);
	}
	bench_add(wide_bucket(TEST_EPOCH, true, 10000, 7));
	bench_pass(6 * MINUTE);
	bench_maintain();
	bench_read(&request, &result);
	for (uint32_t node = 1; node < result.stacks->nodes.count; node++) {
		const char *name = profile_node_frame(result.stacks, node)->name;

		if (text_after(name, "leaf") && text_ends_with(name, "_7")) {
			samples += result.stacks->nodes.items[node].samples;
			stacks++;
		}
	}
	assert_int_equal(samples, 10000);
	assert_in_range(stacks, 2000, 3000);
}

static void stacks_are_shared_out_by_root_of_weight_and_by_need(UNUSED void **state)
{
	struct thin_share shares[] = { { 8100, 5000, 0 }, { 100, 5000, 0 }, { 1000000, 10, 0 } };

	thin_share_out(shares, ARRAY_SIZE(shares), 1010);
	assert_in_range(shares[0].quota, 899, 901);
	assert_in_range(shares[1].quota, 99, 101);
	assert_int_equal(shares[2].quota, 10);
}

static struct bucket *crowded_bucket(unsigned int services, unsigned int threads)
{
	struct bucket *bucket = bucket_new(TEST_EPOCH, 10 * SECOND);
	char labels[80];

	bucket->collected = true;
	for (unsigned int i = 0; i < services * threads; i++) {
		snprintf(labels, sizeof(labels), "service=s%u,thread=t%u", i / threads,
			 i % threads);
		put_stack(bucket, KIND_CPU, labels, "main", i + 1, (i + 1) * TEST_PERIOD);
	}
	return bucket;
}

/* The samples under one value of one label. */
static uint64_t samples_with(const char *name, const char *value, size_t *set_count)
{
	const char *const names[] = { name, NULL };
	AUTO(source_result) struct source_result result = {};
	uint64_t samples = 0;

	bench_read(
		&(struct source_request){ SOURCE_SETS, KIND_WALL, ALL_TIME, .label_names = names },
		&result);
	vec_for_each(set, &result.sets)
		if (text_equal(labels_get(&set->labels, name), value))
			samples += set->total.samples;
	*set_count = result.sets.count;
	return samples;
}

static void lightest_values_fold_into_one(UNUSED void **state)
{
	size_t sets;

	bench_open();
	bench_add(crowded_bucket(1200, 1));
	assert_int_equal(samples_with("service", LABEL_FOLDED, &sets), 200 * 201 / 2);
	assert_int_equal(sets, 1001);
	assert_int_equal(samples_with("service", "s200", &sets), 201);
}

static void too_many_sets_lose_their_threads_but_not_their_services(UNUSED void **state)
{
	size_t sets;

	bench_open();
	bench_add(crowded_bucket(60, 100));
	assert_true(samples_with("thread", LABEL_FOLDED, &sets) > 0);
	assert_in_range(sets, 3900, STORE_MAX_LABEL_SETS);
	assert_int_equal(samples_with("service", "s0", &sets), 100 * 101 / 2);
	assert_int_equal(bench_samples(ALL_TIME), 6000 * 6001 / 2);
}

static void crowded_service_does_not_cost_a_small_one_its_labels(UNUSED void **state)
{
	struct bucket *bucket = bucket_new(TEST_EPOCH, SECOND);
	size_t sets;

	bench_open();
	bucket->collected = true;
	for (int i = 0; i < 6000; i++) {
		AUTO_FREE char *labels = xasprintf("service=crowd,pid=%d,thread=t%d", i % 2999, i);

		put_stack(bucket, KIND_CPU, labels, "main", 100, 100 + i);
	}
	put_stack(bucket, KIND_CPU, "service=small,pid=7777,thread=only", "main", 1, 1);
	bench_add(bucket);
	assert_true(samples_with("thread", LABEL_FOLDED, &sets) > 0);
	assert_int_equal(samples_with("thread", "only", &sets), 1);
	assert_int_equal(samples_with("pid", "7777", &sets), 1);
}

static void value_that_a_rollup_folded_is_found_in_finer_data(UNUSED void **state)
{
	struct bucket *late = bucket_new(TEST_EPOCH + MINUTE, SECOND);
	size_t sets;

	bench_open();
	bench_add(crowded_bucket(1000, 1));
	late->collected = true;
	put_stack(late, KIND_CPU, "service=small", "main", 1, 1);
	bench_add(late);
	bench_pass(DAY + MINUTE);
	bench_maintain();
	assert_int_equal(samples_with("service", "small", &sets), 1);
}

static void assert_folded(const char *asked, const char *expected)
{
	const char *const names[] = { asked, NULL };
	AUTO(source_result) struct source_result result = {};

	bench_read(
		&(struct source_request){ SOURCE_TOTALS, KIND_CPU, ALL_TIME, .label_names = names },
		&result);
	assert_string_equal(result.coverage.folded.count ? vec_last(&result.coverage.folded) : "",
			    expected);
}

static void reply_names_what_was_folded_or_dropped(UNUSED void **state)
{
	struct bucket *bucket = bucket_new(TEST_EPOCH, SECOND);

	bench_open();
	bucket->collected = true;
	put_stack(bucket, KIND_CPU, "service=api,pid=7", "main", 1, 1);
	bench_add(bucket);
	bench_pass(DAY + MINUTE);
	bench_maintain();
	assert_folded("pid", "");
	bench_pass(2 * DAY);
	bench_maintain();
	assert_folded("pid", "pid");
	assert_folded("service", "");
	bench_add(crowded_bucket(2000, 1));
	assert_folded("service", "service");
}

static void unchanged_waits_take_next_to_no_space(UNUSED void **state)
{
	char labels[40];

	bench_open();
	for (int i = 0; i < 10; i++) {
		struct bucket *bucket = bucket_new(TEST_EPOCH + i * 10 * SECOND, 10 * SECOND);

		bucket->collected = true;
		for (uint64_t set = 0; set < 500; set++) {
			snprintf(labels, sizeof(labels), "service=s%d,wait=idle", (int)set);
			put_stack(bucket, KIND_OFFCPU, labels, "main;park", 1 + set % 4,
				  (1 + set % 4) * (10 * SECOND + i * 777));
		}
		bench_add(bucket);
	}
	assert_int_equal(bench_samples(ALL_TIME), 10 * 1250);
	assert_in_range(file_number(bench.path, "SELECT max(size) FROM records"), 1, 32);
	assert_int_equal(file_number(bench.path, "SELECT count(*) FROM chunks"), 1);
}

static void query_stops_at_its_budget(UNUSED void **state)
{
	struct budget budgets[] = { { .max_bytes = KIB(64) }, { .deadline = 1, .duration = 1 } };
	static const int codes[] = { -ENOMEM, -ETIME };

	bench_open();
	collect(5000);
	for (size_t i = 0; i < ARRAY_SIZE(budgets); i++) {
		struct source_request request = { SOURCE_MERGED, KIND_CPU, ALL_TIME,
						  .budget = &budgets[i] };
		AUTO(source_result) struct source_result result = {};

		assert_int_equal(
			source_read(store_source(bench.store), &request, &result, &bench.err),
			codes[i]);
	}
	assert_int_equal(bench_samples(ALL_TIME), 5000);
}

static int add_while_reading(UNUSED void *context, UNUSED const struct labels *labels,
			     UNUSED const struct kind *kind, uint32_t *group,
			     UNUSED struct error *err)
{
	collect(100);
	*group = 0;
	return 0;
}

static void bucket_is_stored_in_the_middle_of_a_query(UNUSED void **state)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, ALL_TIME,
					  .choose = add_while_reading };
	AUTO(source_result) struct source_result result = {};

	bench_open();
	collect(5);
	bench_read(&request, &result);
	assert_int_equal(result.total.samples, 5);
	assert_int_equal(bench_samples(ALL_TIME), 105);
}

static void captures_go_from_reserved_to_done_or_failed_and_expire(UNUSED void **state)
{
	AUTO(capture) struct capture *capture = capture_new();
	AUTO(capture) struct capture *loaded = NULL;
	AUTO(capture_list) struct capture_list all = {};
	AUTO(capture_info) struct capture_info info = {};
	struct error *err = &bench.err;
	int64_t ids[3];

	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		assert_ok(store_reserve_capture(bench.store, TEST_EPOCH, SECOND, 99, &ids[i], err),
			  err);
	capture_add(capture, capture_thread(capture, 1, 2, "p", "t"),
		    (struct capture_sample){ .offset = 42, .duration = 1 });
	assert_ok(store_put_capture(bench.store, capture, &ids[0], err), err);
	assert_ok(
		store_fail_capture(bench.store, ids[1], &(struct error){ .message = "gone" }, err),
		err);
	bench_open();
	assert_ok(store_list_captures(bench.store, &all, err), err);
	assert_int_equal(all.list.count, 3);
	assert_contains(all.list.items[0].failure.message, "stopped during the recording");
	assert_string_equal(all.list.items[1].failure.message, "gone");
	assert_ok(store_get_capture(bench.store, ids[0], &info, &loaded, err), err);
	assert_int_equal(info.samples, 1);
	assert_int_equal(loaded->threads.items[0].samples.items[0].offset, 42);
	bench_pass(31 * DAY);
	bench_maintain();
	assert_int_equal(store_get_capture(bench.store, ids[0], &info, NULL, err), -ENOENT);
	assert_ok(store_reserve_capture(bench.store, TEST_EPOCH, SECOND, 99, &ids[0], err), err);
	assert_true(ids[0] > ids[2]);
}

static void import_release(int64_t start, const char *labels)
{
	struct bucket *bucket = bucket_new(start, MINUTE);

	put_stack(bucket, KIND_CPU, labels, "main", 2, 2 * TEST_PERIOD);
	bench_add(bucket);
}

static void releases_are_seen_announced_judged_and_forgotten(UNUSED void **state)
{
	AUTO(source_releases) struct source_releases seen = {};
	AUTO(announcements) struct announcements announced = {};
	AUTO(stored_verdicts) struct stored_verdicts verdicts = {};
	struct stored_verdict verdict = { "api", "v2", "v1", "inconclusive", "{}", TEST_EPOCH };
	struct error *err = &bench.err;

	bench_open();
	import_release(TEST_EPOCH - HOUR, "service=api,release=v2");
	import_release(TEST_EPOCH - 2 * HOUR, "service=api,release=v1");
	import_release(TEST_EPOCH - 3 * HOUR, "service=api,release=v1");
	import_release(TEST_EPOCH, "service=web,release=v1");
	assert_ok(source_list_releases(store_source(bench.store), "api", &seen, err), err);
	assert_int_equal(seen.list.count, 2);
	assert_string_equal(seen.list.items[0].release, "v1");
	assert_int_equal(seen.list.items[0].first_seen, TEST_EPOCH - 3 * HOUR);
	assert_int_equal(seen.list.items[0].last_seen, TEST_EPOCH - 119 * MINUTE);
	assert_int_equal(seen.list.items[0].cpu.samples, 4);
	assert_ok(store_put_verdict(bench.store, &verdict, err), err);
	verdict.verdict = "changed";
	assert_ok(store_put_verdict(bench.store, &verdict, err), err);
	assert_ok(store_list_verdicts(bench.store, NULL, &verdicts, err), err);
	assert_int_equal(verdicts.list.count, 1);
	assert_string_equal(verdicts.list.items[0].verdict, "changed");
	assert_ok(store_announce(bench.store, "api", "v1", TEST_EPOCH - DAY, err), err);
	assert_ok(store_announce(bench.store, "api", "v2", TEST_EPOCH, err), err);
	bench_pass(31 * DAY);
	bench_maintain();
	assert_ok(store_list_announcements(bench.store, NULL, &announced, err), err);
	assert_int_equal(announced.list.count, 1);
	assert_string_equal(announced.list.items[0].version, "v2");
	assert_int_equal(file_number(bench.path, "SELECT count(*) FROM releases"), 0);
	assert_int_equal(file_number(bench.path, "SELECT count(*) FROM verdicts"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(restart_within_a_bucket_keeps_both_parts),
		store_test(namesakes_stay_apart_and_a_deploy_changes_no_function),
		store_test(gaps_are_where_the_daemon_did_not_run),
		store_test(window_inside_an_old_rollup_gets_all_of_it_and_says_so),
		store_test(import_outside_the_retention_is_refused),
		store_test(rollups_pending_counts_down_after_an_old_import),
		store_test(shorter_retention_cuts_within_a_rollup),
		store_test(clock_that_jumps_purges_and_overwrites_nothing),
		store_test(clock_is_believed_after_three_days),
		store_test(thinning_keeps_totals_and_has_no_bias),
		store_test(thinned_rollup_keeps_totals_and_shape),
		store_test(edge_of_a_thinned_window_is_sampled_and_keeps_its_total),
		store_test(stacks_are_shared_out_by_root_of_weight_and_by_need),
		store_test(lightest_values_fold_into_one),
		store_test(too_many_sets_lose_their_threads_but_not_their_services),
		store_test(crowded_service_does_not_cost_a_small_one_its_labels),
		store_test(value_that_a_rollup_folded_is_found_in_finer_data),
		store_test(reply_names_what_was_folded_or_dropped),
		store_test(unchanged_waits_take_next_to_no_space),
		store_test(query_stops_at_its_budget),
		store_test(bucket_is_stored_in_the_middle_of_a_query),
		store_test(captures_go_from_reserved_to_done_or_failed_and_expire),
		store_test(releases_are_seen_announced_judged_and_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
