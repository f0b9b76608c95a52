#include "collect/convoys.h"

#include "base/clock.h"
#include "test.h"

#define THREADS	  8
#define THRESHOLD (20 * MILLISECOND)
#define START	  (1000 * SECOND)
#define ONE_FUTEX 77
#define UNSEEN	  6

/* In milliseconds, by the holder's thread. */
struct blame {
	double held[THREADS];
};

static void add_blame(void *context, const struct named_wait *wait UNUSED,
		      const struct named_wait *release, uint64_t weight)
{
	((struct blame *)context)->held[release ? release->record.release.holder_tid : UNSEEN] +=
		(double)weight / MILLISECOND;
}

static uint64_t at(int milliseconds)
{
	return milliseconds < 0 ? 0 : START + milliseconds * MILLISECOND;
}

static struct named_wait timed_out(uint64_t lock, uint32_t thread, int from, int to)
{
	return (struct named_wait){ .record = { .tid = thread,
						.lock = lock,
						.began = at(from),
						.woken = at(to),
						.weight = at(to) - at(from),
						.threshold = THRESHOLD },
				    .for_lock = true };
}

/* `previous` is the time of the futex's release before this one, or -1. */
static struct named_wait released(uint32_t thread, int from, int to, uint32_t holder, int previous)
{
	struct named_wait wait = timed_out(ONE_FUTEX, thread, from, to);

	wait.record.release = (struct release){ at(to), at(previous), .holder_tid = holder };
	return wait;
}

/* On a futex of the thread's own. `woken` is when the holder was last woken, or -1. */
static struct named_wait unparked(uint32_t thread, int from, int to, uint32_t holder, int woken)
{
	struct named_wait wait = timed_out(thread, thread, from, to);

	wait.record.release =
		(struct release){ at(to), .holder_woken = at(woken), .holder_tid = holder };
	return wait;
}

#define share(convoys, ...)                                                             \
	({                                                                              \
		struct named_wait waits_[] = { __VA_ARGS__ };                           \
		struct blame blame_ = {};                                               \
		convoys_share(convoys, waits_, ARRAY_SIZE(waits_), add_blame, &blame_); \
		blame_;                                                                 \
	})

#define assert_blame(found, ...)                                                \
	do {                                                                    \
		const double expected_[THREADS] = { __VA_ARGS__ };              \
		const struct blame found_ = found;                              \
		for (size_t i = 0; i < THREADS; i++)                            \
			assert_float_equal(found_.held[i], expected_[i], 0.01); \
	} while (0)

/* Thread 0 holds the lock until 1000, then 1 until 1100, then 2 until 1110. */
static void each_holder_pays_for_the_waits_that_it_overlaps(void **state UNUSED)
{
	struct convoys convoys = {};

	assert_blame(share(&convoys, released(3, 500, 1110, 2, 1100), released(1, 0, 1000, 0, -1),
			   released(2, 200, 1100, 1, 1000)),
		     1000 + 800 + 500, 100 + 100, 10);
	assert_blame(share(&convoys, unparked(3, 500, 1110, 2, 1100), unparked(1, 0, 1000, 0, -1),
			   unparked(2, 200, 1100, 1, 1000)),
		     1000 + 800 + 500, 100 + 100, 10);
	convoys_free(&convoys);
}

/* Thread 0 releases at 1000. Others pass the lock on unseen, and thread 5 has it from 1004. */
static void what_no_known_tenure_covers_goes_to_the_known_holders(void **state UNUSED)
{
	struct convoys convoys = {};
	struct blame blame =
		share(&convoys, released(1, 0, 1000, 0, -1), released(2, 0, 1005, 5, 1004));

	assert_float_equal(blame.held[0] + blame.held[5], 2005, 0.01);
	assert_true(blame.held[0] >= 2000);
	convoys_free(&convoys);
}

static void a_thread_that_wakes_the_holder_from_another_wait_is_no_holder(void **state UNUSED)
{
	struct convoys convoys = {};
	struct named_wait future = unparked(0, 10, 990, 7, -1);

	future.for_lock = false;
	assert_blame(share(&convoys, future, unparked(1, 0, 1000, 0, 990),
			   unparked(2, 0, 1001, 1, 1000)),
		     2000, 1);
	/* The same, where the holder's own wait was too brief to be sampled. */
	assert_blame(share(&convoys, unparked(1, 0, 1000, 0, 999), unparked(2, 0, 1001, 1, 1000)),
		     2000, 1);
	convoys_free(&convoys);
}

static void waits_that_time_out_go_to_the_next_release_in_any_bucket(void **state UNUSED)
{
	struct convoys convoys = {};

	assert_blame(share(&convoys, timed_out(ONE_FUTEX, 1, 0, 900)), 0);
	/* Thread 2 finds the lock free as it times out, and so is woken by nobody. */
	assert_blame(
		share(&convoys, timed_out(ONE_FUTEX, 2, 900, 990), released(1, 900, 1000, 0, -1)),
		1000 + 90);
	assert_blame(share(&convoys, released(1, 2000, 2050, 3, 1000)), [3] = 50);
	convoys_free(&convoys);
}

/* Thread 0's second release, at 1990, is not seen. */
static void a_thread_is_no_holder_while_it_waits(void **state UNUSED)
{
	struct convoys convoys = {};

	assert_blame(share(&convoys, released(1, 0, 900, 0, -1),
			   timed_out(ONE_FUTEX, 1, 1000, 1990), released(2, 1000, 1991, 1, 900)),
		     900 + 990 + 990, 1);
	convoys_free(&convoys);
}

static void a_long_hold_that_was_not_seen_is_not_put_on_a_brief_one(void **state UNUSED)
{
	struct convoys convoys = {};

	assert_blame(share(&convoys, timed_out(ONE_FUTEX, 1, 0, 500),
			   timed_out(ONE_FUTEX, 1, 500, 990), timed_out(ONE_FUTEX, 2, 0, 980),
			   released(2, 980, 991, 1, -1)),
		     [1] = 1, [UNSEEN] = 990 + 990);
	convoys_free(&convoys);
}

static void a_wait_that_timed_out_is_not_charged_to_another_lock(void **state UNUSED)
{
	struct convoys convoys = {};

	assert_blame(share(&convoys, timed_out(5, 1, 0, 900), released(1, 900, 1000, 0, -1)), 100);
	convoys_free(&convoys);
}

static void a_convoy_may_span_a_buckets_end(void **state UNUSED)
{
	struct convoys convoys = {};
	struct named_wait past = released(1, 0, 1000, 0, -1);

	past.is_past = true;
	assert_blame(share(&convoys, past, released(2, 0, 1010, 1, 1000)), 1000, 10);
	convoys_free(&convoys);
}

static struct named_wait in_process(uint64_t process, uint64_t service, struct named_wait wait)
{
	wait.record.waiter.process = process;
	wait.service = service;
	return wait;
}

/* Thread 0 wakes 1 at 1000, and 2 wakes 3 at 1010. All four run the same function. */
static void the_same_function_in_another_program_is_another_lock(void **state UNUSED)
{
	const struct named_wait first = unparked(1, 0, 1000, 0, -1);
	const struct named_wait second = unparked(3, 0, 1010, 2, 1000);
	struct convoys convoys = {};

	assert_blame(share(&convoys, in_process(1, 0, first), in_process(2, 0, second)), 1000, 0,
		     1010);
	assert_blame(share(&convoys, in_process(1, 8, first), in_process(2, 9, second)), 1000, 0,
		     1010);
	/* Within one process, or one service whose processes share the lock, it is a convoy. */
	assert_blame(share(&convoys, in_process(1, 0, first), in_process(1, 0, second)), 2000, 0,
		     10);
	assert_blame(share(&convoys, in_process(1, 8, first), in_process(2, 8, second)), 2000, 0,
		     10);
	convoys_free(&convoys);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_holder_pays_for_the_waits_that_it_overlaps),
		cmocka_unit_test(what_no_known_tenure_covers_goes_to_the_known_holders),
		cmocka_unit_test(a_thread_that_wakes_the_holder_from_another_wait_is_no_holder),
		cmocka_unit_test(waits_that_time_out_go_to_the_next_release_in_any_bucket),
		cmocka_unit_test(a_thread_is_no_holder_while_it_waits),
		cmocka_unit_test(a_long_hold_that_was_not_seen_is_not_put_on_a_brief_one),
		cmocka_unit_test(a_wait_that_timed_out_is_not_charged_to_another_lock),
		cmocka_unit_test(the_same_function_in_another_program_is_another_lock),
		cmocka_unit_test(a_convoy_may_span_a_buckets_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
