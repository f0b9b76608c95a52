/* What counts as a stall, on threads whose every moment is written out, and how long it is kept. */
#include "stalls/find.h"
#include "stalls/list.h"
#include "tests/unit/store_support.h"

#define BUCKET (10 * SECOND)
#define TID    7

/* One thread's life, which is stored a bucket at a time as it goes on. */
static struct {
	struct stall_finder *finder;
	struct bucket *open;
	int64_t now;
	enum time_mark rest_mark;
} life;

static void open_bucket(void)
{
	life.open = bucket_new(life.now, BUCKET);
	life.open->collected = life.open->timed = true;
}

static void begin(void)
{
	bench_open();
	life.finder = stall_finder_new();
	life.now = TEST_EPOCH;
	life.rest_mark = MARK_NONE;
	open_bucket();
}

static void pass(int64_t length)
{
	life.now += length;
	if (life.now % BUCKET)
		return;
	stalls_find(life.finder, life.open, &life.open->episodes);
	bench_pass(BUCKET);
	bench_add(life.open);
	open_bucket();
}

/* `length` is a multiple of TEST_PERIOD. */
static void run(const char *stack, int64_t length)
{
	for (; length > 0; length -= TEST_PERIOD) {
		put_timed(life.open, KIND_CPU, "service=api", stack,
			  (struct sample_time){ life.now + TEST_PERIOD / 2, .tid = TID });
		pass(TEST_PERIOD);
	}
}

static void wait_as(const char *cause, enum time_mark mark, int64_t length)
{
	AUTO_FREE char *labels = xasprintf("service=api,wait=%s", cause);

	for (int64_t part; length > 0; length -= part) {
		part = MIN(length, BUCKET - life.now % BUCKET);
		put_timed(life.open, KIND_OFFCPU, labels, "main;block",
			  (struct sample_time){ life.now, part, .tid = TID, .mark = mark });
		pass(part);
	}
}

static void wait_on(const char *cause, int64_t length)
{
	wait_as(cause, MARK_NONE, length);
}

static void serve(int jobs, int64_t each)
{
	for (; jobs; jobs--) {
		run("main;serve", each);
		wait_as("idle", life.rest_mark, 100 * MILLISECOND - each % (100 * MILLISECOND));
	}
}

static void read_stalls(struct stall_answer *answer)
{
	struct query query = { KIND_CPU, .window = { TEST_EPOCH - DAY, TEST_EPOCH + 100 * DAY } };

	assert_ok(query_stalls(store_source(bench.store), &query, 0, answer, &bench.err),
		  &bench.err);
}

static void end(struct stall_answer *answer)
{
	wait_on("idle", BUCKET - life.now % BUCKET);
	bucket_free(life.open);
	stall_finder_free(life.finder);
	read_stalls(answer);
}

static void assert_only_stall(const struct stall_answer *answer, struct window time,
			      const char *cause, const char *function)
{
	AUTO(stall_account) struct stall_account account = {};
	const struct episode *stall = answer->stalls.list.items;

	assert_int_equal(answer->stalls.list.count, 1);
	assert_int_equal(stall->start - TEST_EPOCH, time.from);
	assert_int_equal(stall->length, time.to - time.from);
	assert_int_equal(stall->tid, TID);
	assert_ok(stall_explain(answer, stall, &(struct query){}, &account, &bench.err),
		  &bench.err);
	assert_string_equal(account.cause->name, cause);
	assert_string_equal(account.function, function);
}

static void a_job_far_longer_than_usual_is_a_stall_across_a_buckets_end(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(99, TEST_PERIOD);
	run("main;reload;parse", 150 * MILLISECOND);
	run("main;reload;check", 150 * MILLISECOND);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 9900 * MILLISECOND, 10200 * MILLISECOND },
			  "cpu", "reload");
}

static void jobs_that_are_always_long_are_no_stalls(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(40, 300 * MILLISECOND);
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
}

static void a_steady_call_is_a_stall_only_when_it_takes_far_longer(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	for (int i = 0; i < 50; i++) {
		wait_on("network", (i == 30 ? 925 : 125) * MILLISECOND);
		wait_on("idle", 75 * MILLISECOND);
		/* Most of its jobs are brief, and make no call. */
		serve(3, TEST_PERIOD);
	}
	end(&answer);
	assert_only_stall(&answer, (struct window){ 15 * SECOND, 15925 * MILLISECOND }, "network",
			  "block");
}

static void a_rare_call_stays_a_stall_though_it_always_takes_as_long(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	for (int i = 0; i < 8; i++) {
		serve(50, TEST_PERIOD);
		wait_on("network", 400 * MILLISECOND);
		serve(46, 0);
	}
	end(&answer);
	assert_int_equal(answer.groups.count, 1);
	assert_int_equal(answer.groups.items[0].count, 8);
	assert_int_equal(answer.groups.items[0].every, 10 * SECOND);
}

static void calls_that_have_turned_slow_stay_stalls_in_later_buckets(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	for (int i = 0; i < 660; i++) {
		int64_t length = (i < 600 ? 5 : 300) * MILLISECOND;

		wait_on("idle", 450 * MILLISECOND - length);
		wait_on("network", length);
		wait_on("idle", 50 * MILLISECOND);
	}
	end(&answer);
	assert_int_equal(answer.groups.count, 1);
	assert_int_equal(answer.groups.items[0].count, 60);
}

static void a_compilers_long_job_is_no_stall(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(99, TEST_PERIOD);
	run("start_thread;[compile]", 300 * MILLISECOND);
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
}

static void computing_sleeping_and_relaying_are_no_stalls(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	wait_on("child", 5 * MINUTE + SECOND);
	wait_on("sleep", 2 * SECOND);
	run("main;crunch", 25 * SECOND);
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
}

static void a_wait_over_several_buckets_is_one_stall(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer so_far = {};
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(50, TEST_PERIOD);
	wait_on("lock", 15 * SECOND);
	read_stalls(&so_far);
	assert_only_stall(&so_far, (struct window){ 5 * SECOND, 20 * SECOND }, "lock", "block");
	wait_on("lock", 13 * SECOND);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 5 * SECOND, 33 * SECOND }, "lock", "block");
}

static void a_worker_that_spins_shows_at_once_and_stays_one_stall(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer so_far = {};
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(50, TEST_PERIOD);
	run("main;spin", 15 * SECOND);
	read_stalls(&so_far);
	assert_only_stall(&so_far, (struct window){ 5 * SECOND, 20 * SECOND }, "cpu", "spin");
	run("main;spin", 3 * SECOND);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 5 * SECOND, 23 * SECOND }, "cpu", "spin");
}

/* Its rests are too short to have samples, so only the kernel's own timing can tell. */
static void a_loaded_event_loop_stalls_only_for_a_long_turn(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	life.rest_mark = MARK_POLLING;
	serve(10, TEST_PERIOD);
	run("main;serve", 900 * MILLISECOND);
	serve(1, 0);
	run("main;serve", 500 * MILLISECOND);
	vec_push(&life.open->stretches,
		 { life.now, 200 * MILLISECOND, TID, true, 1400, 1400 * MILLISECOND });
	run("main;reload", 200 * MILLISECOND);
	run("main;serve", 300 * MILLISECOND);
	serve(1, 0);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 2500 * MILLISECOND, 2700 * MILLISECOND }, "cpu",
			  "reload");
}

static void a_long_turn_is_a_stall_though_few_ticks_hit_it(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	life.rest_mark = MARK_POLLING;
	serve(20, TEST_PERIOD);
	vec_push(&life.open->stretches,
		 { life.now, 200 * MILLISECOND, TID, true, 20, 20 * TEST_PERIOD });
	run("main;reload", TEST_PERIOD);
	pass(200 * MILLISECOND - TEST_PERIOD);
	serve(2, 0);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 2000 * MILLISECOND, 2200 * MILLISECOND }, "cpu",
			  "reload");
}

/* A short wait that was picked to stand for a whole threshold's worth. */
static void sampled_wait(const char *cause, enum time_mark mark, int64_t length, int64_t threshold)
{
	AUTO_FREE char *labels = xasprintf("service=api,wait=%s", cause);

	put_timed(life.open, KIND_OFFCPU, labels, "main;block",
		  (struct sample_time){ life.now, length, threshold, .tid = TID, .mark = mark });
	vec_for_each(row, &life.open->rows) {
		if (row->kind == KIND_OFFCPU)
			row->period = threshold;
	}
	pass(length);
}

static void a_raised_threshold_does_not_lengthen_a_wait(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	serve(20, TEST_PERIOD);
	pass(600 * MILLISECOND); /* rests that have no sample */
	sampled_wait("lock", MARK_NONE, 390 * MILLISECOND, 1300 * MILLISECOND);
	pass(400 * MILLISECOND);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 2600 * MILLISECOND, 2990 * MILLISECOND },
			  "lock", "block");
	assert_int_equal(answer.threshold, 1300 * MILLISECOND);
}

static void tasks_that_wait_for_a_lock_are_no_stalls_but_are_told_of(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	put_stack(life.open, KIND_AWAIT, "service=api,wait=lock", "main;read", 1, 3 * SECOND);
	put_stack(life.open, KIND_AWAIT, "service=api,wait=sleep", "main;tick", 1, 9 * SECOND);
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
	assert_int_equal(answer.parked, 3 * SECOND);
}

/* As Go's threads do. */
static void parking_between_polls_is_no_stall_though_it_has_no_sample(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	life.rest_mark = MARK_POLLING;
	serve(20, TEST_PERIOD);
	vec_push(&life.open->stretches,
		 { life.now, 800 * MILLISECOND, TID, true, 20, 8 * MILLISECOND });
	pass(600 * MILLISECOND);
	sampled_wait("idle", MARK_NONE, 100 * MILLISECOND, 327 * MILLISECOND);
	pass(100 * MILLISECOND);
	serve(2, TEST_PERIOD);
	vec_push(&life.open->stretches,
		 { life.now, 200 * MILLISECOND, TID, true, 20, 8 * MILLISECOND });
	run("main;serve", TEST_PERIOD);
	sampled_wait("runqueue", MARK_NONE, MILLISECOND, 327 * MILLISECOND);
	pass(199 * MILLISECOND - TEST_PERIOD);
	serve(2, TEST_PERIOD);
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
}

static void a_sleep_on_an_event_loop_is_a_stall_across_a_buckets_end(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	life.rest_mark = MARK_POLLING;
	serve(99, TEST_PERIOD);
	wait_on("sleep", 200 * MILLISECOND);
	vec_push(&life.open->stretches, { life.now - 200 * MILLISECOND, 200 * MILLISECOND, TID,
					  true, 99, 99 * TEST_PERIOD });
	serve(97, 0);
	end(&answer);
	assert_only_stall(&answer, (struct window){ 9900 * MILLISECOND, 10100 * MILLISECOND },
			  "blocked", "block");
}

static void a_job_that_sleeps_between_runs_of_a_loop_has_no_stalls(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	life.rest_mark = MARK_POLLING;
	for (int i = 0; i < 4; i++) {
		serve(5, TEST_PERIOD);
		vec_push(&life.open->stretches,
			 { life.now, 1500 * MILLISECOND, TID, true, 30, 30 * MILLISECOND });
		wait_on("sleep", 1500 * MILLISECOND);
	}
	end(&answer);
	assert_int_equal(answer.stalls.list.count, 0);
}

static void a_pause_that_outlasts_its_bucket_keeps_what_explains_it(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};
	AUTO(stall_account) struct stall_account account = {};

	begin();
	wait_on("idle", 9 * SECOND);
	put_timed(life.open, KIND_CPU, "service=api", "collect_garbage",
		  (struct sample_time){ life.now + SECOND / 2, .tid = TID + 1 });
	for (int64_t length = SECOND; length >= MILLISECOND; length /= 1000) {
		put_timed(life.open, KIND_OFFCPU, "service=api,wait=lock",
			  "SafepointSynchronize::block",
			  (struct sample_time){ life.now, length, .tid = TID });
		pass(length);
	}
	end(&answer);
	assert_only_stall(&answer, (struct window){ 9 * SECOND, 10001 * MILLISECOND }, "pause",
			  "SafepointSynchronize::block");
	assert_ok(stall_explain(&answer, answer.stalls.list.items, &(struct query){}, &account,
				&bench.err),
		  &bench.err);
	assert_string_equal(account.other_function, "collect_garbage");
}

static void many_repeats_are_counted_though_few_are_kept(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer answer = {};

	begin();
	for (int i = 0; i < 200; i++) {
		run("main;crunch", 20 * MILLISECOND);
		wait_as("runqueue", MARK_THROTTLED, 80 * MILLISECOND);
	}
	end(&answer);
	assert_in_range(answer.stalls.list.count, 2, 30);
	assert_int_equal(answer.groups.count, 1);
	assert_int_equal(answer.groups.items[0].count, 200);
	assert_int_equal(answer.groups.items[0].usual, 80 * MILLISECOND);
}

static void the_worst_of_an_hour_outlasts_its_buckets_but_not_the_retention(UNUSED void **state)
{
	AUTO(stall_answer) struct stall_answer fresh = {};
	AUTO(stall_answer) struct stall_answer old = {};

	begin();
	for (int64_t length = 200; length < 206; length++) {
		wait_on("disk", length * MILLISECOND);
		wait_on("idle", 30 * SECOND - length * MILLISECOND);
	}
	end(&fresh);
	assert_int_equal(fresh.stalls.list.count, 6);
	assert_int_equal(fresh.groups.items[0].every, 30 * SECOND);
	bench_pass(3 * DAY);
	bench_maintain();
	read_stalls(&old);
	assert_only_stall(&old, (struct window){ 150 * SECOND, 150205 * MILLISECOND }, "disk",
			  "block");
	assert_int_equal(old.groups.items[0].count, 6);
	bench_pass(30 * DAY);
	bench_maintain();
	assert_int_equal(file_number(bench.path, "SELECT (SELECT count(*) FROM episodes) +"
						 " (SELECT count(*) FROM episode_details)"),
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_job_far_longer_than_usual_is_a_stall_across_a_buckets_end),
		store_test(jobs_that_are_always_long_are_no_stalls),
		store_test(a_steady_call_is_a_stall_only_when_it_takes_far_longer),
		store_test(a_rare_call_stays_a_stall_though_it_always_takes_as_long),
		store_test(calls_that_have_turned_slow_stay_stalls_in_later_buckets),
		store_test(a_compilers_long_job_is_no_stall),
		store_test(computing_sleeping_and_relaying_are_no_stalls),
		store_test(a_wait_over_several_buckets_is_one_stall),
		store_test(a_worker_that_spins_shows_at_once_and_stays_one_stall),
		store_test(a_loaded_event_loop_stalls_only_for_a_long_turn),
		store_test(a_long_turn_is_a_stall_though_few_ticks_hit_it),
		store_test(a_raised_threshold_does_not_lengthen_a_wait),
		store_test(tasks_that_wait_for_a_lock_are_no_stalls_but_are_told_of),
		store_test(parking_between_polls_is_no_stall_though_it_has_no_sample),
		store_test(a_sleep_on_an_event_loop_is_a_stall_across_a_buckets_end),
		store_test(a_job_that_sleeps_between_runs_of_a_loop_has_no_stalls),
		store_test(a_pause_that_outlasts_its_bucket_keeps_what_explains_it),
		store_test(many_repeats_are_counted_though_few_are_kept),
		store_test(the_worst_of_an_hour_outlasts_its_buckets_but_not_the_retention),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
