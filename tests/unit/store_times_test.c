/* Fine times: the store against a plain list of the samples that went into it. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "api/header.h"
#include "query/series.h"
#include "tests/unit/store_support.h"

#define BUCKET	(10 * SECOND)
#define BUCKETS 40 /* so that some are rolled up */
#define GRID	(10 * MILLISECOND)

static const char *const stacks[] = { "main;a", "main;b", "main;b;c", "main;d", "other" };

struct known_sample {
	int64_t start, length;
	size_t stack;
};

static VEC(struct known_sample) known;

static struct bucket *new_bucket(int64_t start)
{
	struct bucket *bucket = bucket_new(start, BUCKET);

	bucket->collected = bucket->timed = true;
	return bucket;
}

/* Waits begin and end on the grid, so windows on it have exact answers. */
static void add_random_bucket(int64_t start, uint64_t *seed)
{
	struct bucket *bucket = new_bucket(start);

	for (uint64_t left = random_below(seed, 300); left; left--) {
		int64_t at = (int64_t)random_below(seed, BUCKET);
		struct known_sample sample = { start + at, .stack = random_below(seed, 5) };

		if (left % 3 == 0) {
			sample.start = time_floor(sample.start, GRID);
			sample.length = GRID << random_below(seed, 10);
			sample.length = MIN(sample.length, start + BUCKET - sample.start);
		}
		vec_push(&known, sample);
		put_timed(bucket, sample.length ? KIND_OFFCPU : KIND_CPU,
			  left % 7 ? "service=api" : "service=web", stacks[sample.stack],
			  (struct sample_time){ sample.start, sample.length,
						.tid = 100 + 37 * (left % 5) });
	}
	/* Two threads that never wake. */
	for (uint32_t tid = 1; tid <= 2; tid++) {
		put_timed(bucket, KIND_OFFCPU, "service=api,wait=idle", stacks[4],
			  (struct sample_time){ start, BUCKET, .tid = tid });
		vec_push(&known, { start, BUCKET, 4 });
	}
	bench_add(bucket);
}

static void fill_store(uint64_t *seed)
{
	vec_free(&known);
	bench_open();
	for (int i = 0; i < BUCKETS; i++) {
		bench_pass(BUCKET);
		add_random_bucket(TEST_EPOCH + i * BUCKET, seed);
	}
	bench_maintain();
}

/* Of one stack, or with SIZE_MAX of all. */
static double known_weight(struct window window, size_t stack)
{
	int64_t sum = 0;

	vec_for_each(sample, &known) {
		if (stack != SIZE_MAX && sample->stack != stack)
			continue;
		if (!sample->length && sample->start >= window.from && sample->start < window.to)
			sum += TEST_PERIOD;
		sum += MAX(MIN(sample->start + sample->length, window.to) -
				   MAX(sample->start, window.from),
			   0);
	}
	return (double)sum;
}

static void assert_near(double found, double expected)
{
	if (fabs(found - expected) > 10)
		fail_msg("found %.0f, expected %.0f", found, expected);
}

static struct window random_window(uint64_t *seed)
{
	int64_t from = TEST_EPOCH + (int64_t)random_below(seed, BUCKETS * BUCKET / GRID) * GRID;

	return (struct window){ from, from + (GRID << random_below(seed, 16)) };
}

static double weight_in(const struct profile *profile, const char *stack)
{
	uint32_t node = find_stack(profile, stack);

	return node == PROFILE_NONE ? 0 : profile->nodes.items[node].weight;
}

static void a_window_gets_just_its_own_samples(UNUSED void **state)
{
	uint64_t seed = 1;

	fill_store(&seed);
	for (int i = 0; i < 60; i++) {
		struct window window = random_window(&seed);
		struct source_request request = { SOURCE_MERGED, KIND_WALL, window, .cut = window };
		AUTO(source_result) struct source_result result = {};

		bench_read(&request, &result);
		for (size_t stack = 0; stack < ARRAY_SIZE(stacks); stack++)
			assert_near(weight_in(result.stacks, stacks[stack]),
				    known_weight(window, stack));
		assert_int_equal(result.coverage.range.from, window.from);
		assert_int_equal(result.coverage.covered,
				 MIN(window.to, TEST_EPOCH + BUCKETS * BUCKET) - window.from);
		assert_false(result.coverage.coarse);
	}
}

static void each_step_gets_just_its_own_samples(UNUSED void **state)
{
	uint64_t seed = 2;

	fill_store(&seed);
	for (int i = 0; i < 30; i++) {
		struct query query = { KIND_WALL, .window = random_window(&seed) };
		int64_t step = (query.window.to - query.window.from) / 200 / GRID * GRID + 3 * GRID;
		AUTO(query_series) struct query_series answer = {};

		assert_ok(query_series(store_source(bench.store), &query,
				       &(struct series_request){ step, .limit = 1 }, &answer,
				       &bench.err),
			  &bench.err);
		for (size_t at = 0; at < answer.covered.count; at++) {
			int64_t from = answer.start + (int64_t)at * step;
			struct window part = { from, MIN(from + step, query.window.to) };

			if (from < TEST_EPOCH + BUCKETS * BUCKET)
				assert_near(answer.list.items[0].values[at],
					    known_weight(part, SIZE_MAX));
		}
	}
}

static void the_time_around_a_window_has_all_the_rest(UNUSED void **state)
{
	struct window all = { TEST_EPOCH, TEST_EPOCH + BUCKETS * BUCKET };
	uint64_t seed = 3;

	fill_store(&seed);
	for (int i = 0; i < 20; i++) {
		struct source_request request = { SOURCE_TOTALS, KIND_WALL, all,
						  .except = random_window(&seed), .cut = all };
		AUTO(source_result) struct source_result result = {};

		bench_read(&request, &result);
		assert_near(result.total.weight,
			    known_weight(all, SIZE_MAX) - known_weight(request.except, SIZE_MAX));
	}
}

static void a_wait_keeps_its_thread_start_and_length(UNUSED void **state)
{
	struct window window = { TEST_EPOCH, TEST_EPOCH + BUCKET };
	struct source_request request = { SOURCE_TIMED, KIND_OFFCPU, window, .cut = window };
	AUTO(source_result) struct source_result result = {};
	struct bucket *bucket = new_bucket(TEST_EPOCH);

	bench_open();
	/* Together they fill the bucket, as one thread that never woke would. */
	for (uint32_t i = 0; i < 20; i++)
		put_timed(bucket, KIND_OFFCPU, "wait=lock", "main;lock",
			  (struct sample_time){ TEST_EPOCH + SECOND + i * 7654321, SECOND / 2,
						.tid = 4000000 + i * i });
	bench_add(bucket);
	bench_read(&request, &result);
	assert_int_equal(result.timed.count, 20);
	for (uint32_t i = 0; i < 20; i++) {
		const struct source_sample *wait = &result.timed.items[i];

		assert_int_equal(wait->tid, 4000000 + i * i);
		assert_true(llabs(wait->time.from - (TEST_EPOCH + SECOND + i * 7654321)) <=
			    3 * MILLISECOND);
		assert_int_equal(wait->time.to - wait->time.from, SECOND / 2);
	}
}

static void a_long_import_fills_each_step_that_it_covers(UNUSED void **state)
{
	struct query query = { KIND_CPU, .window = { TEST_EPOCH, TEST_EPOCH + 2 * MINUTE } };
	struct bucket *import = bucket_new(TEST_EPOCH + 15 * SECOND, MINUTE);
	AUTO(query_series) struct query_series answer = {};
	static const double seconds[] = { NAN, 1, 2, 2, 2, 2, 2, 1, NAN, NAN, NAN, NAN };

	bench_open();
	put_stack(import, KIND_CPU, "", "main", 1200, 12 * SECOND);
	bench_add(import);
	assert_ok(query_series(store_source(bench.store), &query,
			       &(struct series_request){ 10 * SECOND, .limit = 1 }, &answer,
			       &bench.err),
		  &bench.err);
	assert_int_equal(answer.covered.count, ARRAY_SIZE(seconds));
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		assert_true(isnan(seconds[i]) ? isnan(answer.list.items[0].values[i]) :
						answer.list.items[0].values[i] == seconds[i] * 1e9);
}

/* Returns the coverage that a reply has for the whole of the query's window. */
static json_t *read_steps(const struct query *query, int64_t step, struct query_series *answer)
{
	AUTO(buf) struct buf text = {};
	struct json_writer json = { .out = &text };
	json_auto_t *reply = NULL;

	assert_ok(query_series(store_source(bench.store), query,
			       &(struct series_request){ step, .limit = 1 }, answer, &bench.err),
		  &bench.err);
	jw_object(&json, NULL);
	header_write_window(0, query, &answer->extent.coverage, &json);
	jw_end_object(&json);
	reply = json_loads(buf_text(&text), 0, NULL);
	return json_incref(json_object_get(reply, "coverage"));
}

static void a_count_for_a_whole_bucket_is_spread_and_says_so(UNUSED void **state)
{
	struct query query = { KIND_REQUESTS, .window = { TEST_EPOCH, TEST_EPOCH + BUCKET } };
	struct bucket *bucket = new_bucket(TEST_EPOCH);
	AUTO(query_series) struct query_series answer = {};
	json_auto_t *coverage = NULL;

	bench_open();
	put_timed(bucket, KIND_REQUESTS, "", "main",
		  (struct sample_time){ TEST_EPOCH, BUCKET, .weight = 260 });
	bench_add(bucket);
	coverage = read_steps(&query, SECOND, &answer);
	for (size_t i = 0; i < 10; i++)
		assert_int_equal(answer.list.items[0].values[i], 26);
	assert_true(json_is_false(json_object_get(coverage, "fine")));
	assert_true(json_is_true(json_object_get(coverage, "spread")));
	assert_non_null(strstr(json_string_value(json_object_get(coverage, "blur")), "spread"));
}

static void an_empty_moment_tells_of_the_threshold_that_may_hide_its_waits(UNUSED void **state)
{
	struct query query = { KIND_WALL, .hide_idle = true,
			       .window = { TEST_EPOCH + SECOND, TEST_EPOCH + 1100 * MILLISECOND } };
	struct bucket *bucket = new_bucket(TEST_EPOCH);
	AUTO(query_series) struct query_series moment = {};
	AUTO(query_series) struct query_series whole = {};
	json_auto_t *brief = NULL;
	json_auto_t *ample = NULL;

	bench_open();
	put_timed(bucket, KIND_OFFCPU, "wait=idle", "main",
		  (struct sample_time){ TEST_EPOCH + 5 * SECOND, .length = SECOND });
	bucket->rows.items[0].period = 640 * MILLISECOND;
	bench_add(bucket);
	brief = read_steps(&query, 100 * MILLISECOND, &moment);
	assert_non_null(strstr(json_string_value(json_object_get(brief, "blur")) ?: "", "640 ms"));
	query.window = (struct window){ TEST_EPOCH, TEST_EPOCH + BUCKET };
	ample = read_steps(&query, BUCKET, &whole);
	assert_true(json_is_null(json_object_get(ample, "blur")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_window_gets_just_its_own_samples),
		store_test(each_step_gets_just_its_own_samples),
		store_test(the_time_around_a_window_has_all_the_rest),
		store_test(a_wait_keeps_its_thread_start_and_length),
		store_test(a_count_for_a_whole_bucket_is_spread_and_says_so),
		store_test(an_empty_moment_tells_of_the_threshold_that_may_hide_its_waits),
		store_test(a_long_import_fills_each_step_that_it_covers),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	vec_free(&known);
	return failed;
}
