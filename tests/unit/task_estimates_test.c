/* The estimates of parked time, against simulated tasks whose true times are known. */
#include <math.h>

#include "query/functions.h"
#include "tasks/draw.h"
#include "tasks/tally.h"
#include "test.h"

#define STRETCH (100 * MILLISECOND)
#define BUCKET	(10 * SECOND)
#define MOST	128
#define STACKS	3

/* The stack, from 1, at which a task is parked at a time; 0 if it is not parked. */
typedef uint64_t scenario(uint64_t task, int64_t time);

struct simulation {
	struct task_draw draw;
	struct task_tallies tallies;
	int64_t now;
	struct sample_count counts[STACKS]; /* of the last bucket */
	uint32_t signs[STACKS];
};

static void simulation_free(struct simulation *simulation)
{
	task_draw_free(&simulation->draw);
	task_tallies_free(&simulation->tallies);
}
DEFINE_AUTO_VALUE(simulation, simulation_free);

static void look_at(struct simulation *simulation, struct task_look *look, scenario *stack_of)
{
	struct task_draw *draw = &simulation->draw;
	int64_t time = simulation->now +
		       (int64_t)(hash_bytes(&simulation->now, 8, draw->random) % STRETCH);
	struct task_tally *found[2 * MOST] = {};
	bool unusual[2 * MOST];

	task_draw_choose(draw, look, MOST);
	assert_in_range(draw->handles.count, 1, MOST + MOST / 2);
	for (size_t i = 0; i < draw->handles.count; i++) {
		uint64_t task = draw->handles.items[i];
		struct parked_task parked = { { stack_of(task, time) }, 1, .stamp = task };

		if (parked.words[0])
			found[i] = task_tallies_add(&simulation->tallies, &parked,
						    task_draw_scale(draw, i));
	}
	for (size_t i = 0; i < draw->handles.count; i++)
		unusual[i] = found[i] && task_tally_is_unusual(found[i]);
	task_draw_follow(draw, unusual, MOST);
	simulation->now += STRETCH;
	task_tallies_end_look(&simulation->tallies, STRETCH, draw->run == 1, simulation->now);
}

static void keep(void *context, const struct stack_record *stack,
		 UNUSED const struct stack_record *labels, uint32_t signs,
		 struct sample_count count)
{
	struct simulation *simulation = context;
	uint64_t word = *(const __u64 *)(stack + 1);

	simulation->counts[word] = count;
	simulation->signs[word] = signs;
}

static void run_bucket(struct simulation *simulation, size_t tasks, scenario *stack_of)
{
	struct task_look look = {};

	for (uint64_t task = 1; task <= tasks; task++)
		vec_push(&look.handles, task);
	for (int i = 0; i < BUCKET / STRETCH; i++)
		look_at(simulation, &look, stack_of);
	memset(simulation->counts, 0, sizeof(simulation->counts));
	task_tallies_end_bucket(&simulation->tallies, simulation->now, keep, simulation);
	vec_free(&look.handles);
}

/* All wait for the first 30 ms of every 100: the rhythm of the stretches themselves. */
static uint64_t in_step(UNUSED uint64_t task, int64_t time)
{
	return time % STRETCH < 30 * MILLISECOND;
}

static void the_margin_holds_for_tasks_that_wait_in_step(UNUSED void **state)
{
	AUTO(simulation) struct simulation simulation = {};
	const double truth = 50 * 0.3 * BUCKET;
	double total = 0, margins = 0;
	int buckets = 100, within = 0;

	for (int i = 0; i < buckets; i++) {
		run_bucket(&simulation, 50, in_step);

		struct sample_count count = simulation.counts[1];
		struct profile_sum sum = { .weight = (double)count.nanoseconds,
					   .samples = count.samples };
		double margin = sampling_margin(sum, (double)count.threshold);

		within += fabs(sum.weight - truth) <= margin;
		total += sum.weight;
		margins += margin;
	}
	assert_in_range(within, 90, buckets);
	assert_true(fabs(total / buckets / truth - 1) < 0.05);
	/* For 100 tosses of a coin that gives 30%, the binomial's is 30% of the mean. */
	assert_true(margins / buckets < 0.4 * truth);
}

static uint64_t five_among_many(uint64_t task, UNUSED int64_t time)
{
	return task % 2000 == 7 ? 2 : 1;
}

static void a_few_among_a_crowd_come_to_be_counted_exactly(UNUSED void **state)
{
	AUTO(simulation) struct simulation simulation = {};

	for (int i = 0; i < 10; i++)
		run_bucket(&simulation, 10000, five_among_many);
	assert_int_equal(simulation.counts[2].nanoseconds, 5 * BUCKET);
	assert_true(fabs((double)simulation.counts[1].nanoseconds / BUCKET - 9995) < 20);
}

static uint64_t one_apart(uint64_t task, UNUSED int64_t time)
{
	return task == 1 ? 2 : 1;
}

static void only_a_growing_number_is_taken_for_a_leak(UNUSED void **state)
{
	AUTO(simulation) struct simulation simulation = {};

	for (int i = 0; i < 20; i++) {
		run_bucket(&simulation, 1000, one_apart);
		assert_false(simulation.signs[1] & (TASK_MULTIPLIES | TASK_STANDS_BY));
		assert_true(simulation.signs[2] & TASK_STANDS_BY);
	}
	for (int i = 1; i <= 6; i++)
		run_bucket(&simulation, 1000 + 100 * i, one_apart);
	assert_true(simulation.signs[1] & TASK_MULTIPLIES);
	run_bucket(&simulation, 500, one_apart);
	assert_false(simulation.signs[1] & TASK_MULTIPLIES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_margin_holds_for_tasks_that_wait_in_step),
		cmocka_unit_test(a_few_among_a_crowd_come_to_be_counted_exactly),
		cmocka_unit_test(only_a_growing_number_is_taken_for_a_leak),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
