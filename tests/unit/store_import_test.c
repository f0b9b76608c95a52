/* Large imports: they are stored whole, and let buckets in between their steps. */
#include <sched.h>

#include "store/expire.h"
#include "store/thin.h"
#include "store/turn.h"
#include "tests/unit/store_support.h"

#define MANY_NAMES 20000
#define SIDE	   700

/* Runs `act` on a thread that asks for its turn in the middle of the next transaction. */
static struct {
	void *(*act)(void *);
	enum priority priority;
	pthread_t thread;
	int result;
} intruder;

static unsigned int count_waiting(void)
{
	unsigned int count;

	pthread_mutex_lock(&bench.store->mutex);
	count = bench.store->waiting[intruder.priority];
	pthread_mutex_unlock(&bench.store->mutex);
	return count;
}

static int intrude(UNUSED void *context)
{
	if (intruder.act) {
		pthread_create(&intruder.thread, NULL, MOVE(intruder.act), NULL);
		while (count_waiting() == 0)
			sched_yield();
	}
	return 0;
}

static void import_many_names_with(void *(*act)(void *))
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(source_result) struct source_result result = {};

	bench_open();
	intruder.act = act;
	intruder.priority = PRIORITY_BUCKET;
	sqlite3_commit_hook(bench.store->writer->handle, intrude, NULL);
	bench_add(wide_bucket(TEST_EPOCH - DAY, false, MANY_NAMES, 0));
	pthread_join(intruder.thread, NULL);
	assert_true(intruder.result >= 0);
	bench_read(&request, &result);
	assert_int_not_equal(find_stack(result.stacks, "main;part_7;leaf_7_0"), PROFILE_NONE);
	assert_int_not_equal(find_stack(result.stacks, "main;part_9;leaf_19999_0"), PROFILE_NONE);
}

static void *add_bucket(UNUSED void *context)
{
	AUTO(bucket) struct bucket *bucket = wide_bucket(TEST_EPOCH, true, 5, 0);
	struct error err;

	intruder.result = store_add(bench.store, bucket, &err);
	return NULL;
}

static void bucket_is_stored_in_the_middle_of_an_import(UNUSED void **state)
{
	import_many_names_with(add_bucket);
	assert_int_equal(file_number(bench.path, "SELECT imported FROM records ORDER BY id"), 0);
	assert_int_equal(bench_samples(ALL_TIME), MANY_NAMES + 5);
}

/* As a bucket does that must make room under the cap. */
static void *sweep(UNUSED void *context)
{
	struct error err;

	intruder.result = store_take_turn(bench.store, PRIORITY_BUCKET, &err);
	bench.store->untidy = true;
	intruder.result =
		store_transact_shrinking(bench.store, store_sweep, NULL, &err) == 1 ? 0 : -1;
	store_end_turn(bench.store, 0, &err);
	return NULL;
}

static void names_that_are_swept_in_the_middle_of_an_import_come_back(UNUSED void **state)
{
	import_many_names_with(sweep);
	assert_int_equal(bench_samples(ALL_TIME), MANY_NAMES);
}

static unsigned int turns;

static struct store_time count_turn(void)
{
	turns++;
	return bench.time;
}

static void huge_import_is_thinned_between_turns_and_keeps_its_shape(UNUSED void **state)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(source_result) struct source_result result = {};
	AUTO_FREE struct profile_sum *sums = NULL;
	double tau = (double)SIDE * SIDE / THIN_STACKS;

	bench.options.clock = count_turn;
	bench_open();
	/* So that it is late for an hour and a day that exist. */
	bench_add(wide_bucket(TEST_EPOCH - 2 * DAY, false, 5, 0));
	bench_maintain();
	bench_add(square_bucket(TEST_EPOCH - 2 * DAY + MINUTE, false, SIDE));
	bench_pass(SECOND);
	turns = 0;
	assert_int_equal(store_maintain(bench.store, &bench.err), 1);
	assert_int_equal(turns, 2);
	assert_int_equal(bench_status().rollups_pending, 0);

	file_number(bench.path, "UPDATE records SET divisible = 0");
	bench_read(&request, &result);
	sums = profile_subtree_sums(result.stacks);
	assert_true(result.coverage.thinned);
	assert_int_equal(sums[PROFILE_ROOT].samples, SIDE * SIDE + 5);
	assert_int_equal(sums[find_stack(result.stacks, "main")].samples, 5);
	vec_for_each(node, &result.stacks->nodes)
		if (node->parent == PROFILE_ROOT &&
		    sums[node - result.stacks->nodes.items].samples > 5)
			assert_in_range(sums[node - result.stacks->nodes.items].samples,
					SIDE - 2 * tau, SIDE + 2 * tau);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(bucket_is_stored_in_the_middle_of_an_import),
		store_test(names_that_are_swept_in_the_middle_of_an_import_come_back),
		store_test(huge_import_is_thinned_between_turns_and_keeps_its_shape),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
