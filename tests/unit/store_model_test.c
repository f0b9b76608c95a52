/* Compares the store with a plain list of samples, over random histories of buckets, imports,
 * deletions, restarts, rollups and expiry. SMOLDER_SEEDS=N tries more of them. */
#include <stdio.h>

#include "store/changes.h"
#include "store/imports.h"
#include "tests/unit/store_support.h"

#define SERVICES  3
#define STACKS	  12
#define RETENTION (10 * DAY)

struct sample {
	struct window bucket;
	int64_t import; /* its id, or 0 if it was collected */
	const struct kind *kind;
	unsigned int service, pid, stack;
	uint64_t samples, nanoseconds;
};

static VEC(struct sample) model;
static VEC(struct window) runs; /* the collected buckets */
static uint64_t seed;

struct stack_text {
	char text[40];
};

/* Some are prefixes of others, and one is empty. */
static struct stack_text stack_text(unsigned int stack)
{
	struct stack_text name = {};

	if (stack)
		snprintf(name.text, sizeof(name.text), stack < 4 ? "main;f%u" : "main;f%u;g%u",
			 stack % 4, stack);
	return name;
}

static struct sample random_sample(const struct bucket *bucket)
{
	struct sample sample = { .bucket = { bucket->start, bucket->start + bucket->length } };

	sample.kind = random_below(&seed, 2) ? KIND_CPU : KIND_OFFCPU;
	sample.service = random_below(&seed, SERVICES);
	sample.pid = random_below(&seed, 3);
	sample.stack = random_below(&seed, STACKS);
	sample.samples = 1 + random_below(&seed, 3);
	sample.nanoseconds = sample.samples * TEST_PERIOD;
	/* Waits of any length, and some that fill the bucket, exactly or nearly. */
	if (sample.kind == KIND_OFFCPU)
		sample.nanoseconds = random_below(&seed, 2) ? random_below(&seed, SECOND) :
							      sample.samples * bucket->length +
								      random_below(&seed, 2);
	return sample;
}

static void add_random_bucket(int64_t start, bool collected)
{
	AUTO(bucket) struct bucket *bucket =
		bucket_new(start, (1 + random_below(&seed, 10)) * SECOND);
	struct import_receipt receipt = {};
	size_t first = model.count;
	char labels[64];

	bucket->collected = collected;
	for (uint64_t left = random_below(&seed, 12); left; left--) {
		struct sample *sample = vec_push(&model, random_sample(bucket));

		snprintf(labels, sizeof(labels), "service=%u,pid=%u", sample->service, sample->pid);
		put_stack(bucket, sample->kind, labels, stack_text(sample->stack).text,
			  sample->samples, sample->nanoseconds);
	}
	if (collected) {
		bucket_add_loss(bucket, "map_full", 2);
		vec_push(&runs, { start, start + bucket->length });
	}
	assert_ok(store_import(bench.store, bucket, &(struct import_note){}, &receipt, &bench.err),
		  &bench.err);
	for (size_t i = first; i < model.count; i++)
		model.items[i].import = receipt.id;
}

/* Of a recent enough one that it has not expired. */
static void delete_random_import(void)
{
	const struct sample *chosen =
		model.count ? &model.items[random_below(&seed, model.count)] : NULL;
	int64_t id =
		chosen && chosen->bucket.from > bench.time.wall - RETENTION ? chosen->import : 0;

	if (!id)
		return;
	assert_ok(store_delete_import(bench.store, id, &bench.err), &bench.err);
	for (size_t i = model.count; i-- > 0;)
		if (model.items[i].import == id)
			vec_remove(&model, i);
}

struct question {
	struct source_request request;
	unsigned int skipped_service;
	bool by_pid;
};

static int choose(void *context, const struct labels *labels, UNUSED const struct kind *kind,
		  uint32_t *group, UNUSED struct error *err)
{
	const struct question *question = context;
	unsigned int service = *labels_get(labels, "service") - '0';

	*group = question->by_pid ? (uint32_t)(*labels_get(labels, "pid") - '0') : service;
	if (service == question->skipped_service)
		*group = SOURCE_SKIP;
	return 0;
}

static bool is_asked_for(const struct source_request *request, struct window bucket)
{
	return bucket.to > request->window.from && bucket.from < request->window.to &&
	       bucket.from >= request->taken_until;
}

/* The model's sum for one cell, of one stack or (given STACKS) of all. */
static struct profile_sum expected_sum(const struct question *question,
				       const struct source_cell *cell, unsigned int stack)
{
	const struct source_request *request = &question->request;
	struct profile_sum sum = {};

	vec_for_each(sample, &model) {
		if (!is_asked_for(request, sample->bucket) ||
		    !kind_includes(request->kind, sample->kind) ||
		    sample->service == question->skipped_service ||
		    (stack != STACKS && sample->stack != stack))
			continue;
		if (cell &&
		    (cell->group != (question->by_pid ? sample->pid : sample->service) ||
		     cell->slice != (request->step ? MAX(sample->bucket.from - request->window.from,
							 0) / request->step :
						     0)))
			continue;
		sum.weight += (double)sample->nanoseconds;
		sum.samples += sample->samples;
	}
	return sum;
}

static void assert_sum(struct profile_sum got, struct profile_sum expected)
{
	assert_int_equal(got.samples, expected.samples);
	assert_int_equal((int64_t)got.weight, (int64_t)expected.weight);
}

static void check_stacks(const struct question *question, const struct source_result *result)
{
	for (unsigned int stack = 0; stack < STACKS; stack++) {
		uint32_t node = find_stack(result->stacks, stack_text(stack).text);
		struct profile_sum got = {};

		if (node != PROFILE_NONE)
			got = (struct profile_sum){ result->stacks->nodes.items[node].weight,
						    result->stacks->nodes.items[node].samples };
		assert_sum(got, expected_sum(question, NULL, stack));
		vec_for_each(cell, &result->cells)
			vec_for_each(entry, &cell->entries)
				if (entry->node == node)
					assert_sum((struct profile_sum){ entry->weight,
									 entry->samples },
						   expected_sum(question, cell, stack));
	}
}

static void check_coverage(const struct source_request *request,
			   const struct source_coverage *coverage)
{
	int64_t covered = 0;
	uint64_t lost = 0;

	vec_for_each(run, &runs) {
		if (!is_asked_for(request, *run))
			continue;
		covered += run->to - run->from;
		lost += 2;
		vec_for_each(gap, &coverage->gaps)
			assert_true(gap->to <= run->from || gap->from >= run->to);
	}
	assert_int_equal(coverage->covered, covered);
	assert_int_equal(coverage->losses.count ? coverage->losses.items[0].count : 0, lost);
}

/* Windows of any shape within two days, of whole hours within a week, and of whole days before. */
static void ask_random_question(void)
{
	static const char *const pid[] = { "pid", NULL };
	static const int64_t grains[] = { 1, HOUR, DAY };
	static const int64_t reaches[] = { 47 * HOUR, 6 * DAY, RETENTION - DAY };
	uint64_t tier = random_below(&seed, 3);
	int64_t from =
		time_floor(bench.time.wall - random_below(&seed, reaches[tier]), grains[tier]);
	int64_t length =
		time_floor(random_below(&seed, reaches[tier]), grains[tier]) + grains[tier];
	struct question question = { .skipped_service = random_below(&seed, SERVICES + 2) };
	AUTO(source_result) struct source_result result = {};

	/* Chance alone would seldom start a window inside a bucket. */
	if (tier == 0 && runs.count && random_below(&seed, 2)) {
		from = runs.items[random_below(&seed, runs.count)].to - 1;
		from = MAX(from, bench.time.wall - reaches[0]);
	}
	question.by_pid = tier == 0 && random_below(&seed, 2);
	question.request = (struct source_request){
		.detail = SOURCE_SETS + random_below(&seed, 4),
		.kind = &known_kinds[random_below(&seed, 3)],
		.window = { from, from + length },
		.step = random_below(&seed, 2) *
			(time_floor(length / 7, grains[tier]) + grains[tier]),
		.choose = choose,
		.context = &question,
		.label_names = question.by_pid ? pid : NULL,
		/* Else a bucket that runs past its slot's end would bring all of a lone rollup. */
		.taken_until = tier > 0 || random_below(&seed, 2) ? from : 0,
	};
	bench_read(&question.request, &result);
	assert_sum(result.total, expected_sum(&question, NULL, STACKS));
	vec_for_each(cell, &result.cells)
		assert_sum(cell->total, expected_sum(&question, cell, STACKS));
	if (result.stacks)
		check_stacks(&question, &result);
	check_coverage(&question.request, &result.coverage);
}

/* Imports keep their own time for the whole retention. */
static void import_and_find(void)
{
	int64_t start = bench.time.wall - random_below(&seed, RETENTION - HOUR);
	uint64_t before = bench_samples((struct window){ start, start + 1 });
	size_t first = model.count;

	add_random_bucket(start, false);
	for (size_t i = first; i < model.count; i++)
		before += model.items[i].samples;
	assert_int_equal(bench_samples((struct window){ start, start + 1 }), before);
}

static void take_random_step(void)
{
	static const int64_t pauses[] = { 10 * SECOND, 10 * SECOND, 4 * MINUTE, HOUR, 16 * HOUR };
	uint64_t choice = random_below(&seed, 100);

	if (choice < 45) {
		add_random_bucket(bench.time.wall, true);
		bench_pass(random_below(&seed, pauses[random_below(&seed, ARRAY_SIZE(pauses))]));
	} else if (choice < 52) {
		add_random_bucket(bench.time.wall - random_below(&seed, 8 * DAY), true);
	} else if (choice < 62) {
		import_and_find();
	} else if (choice < 64) {
		bench_open();
	} else if (choice < 70) {
		bench_maintain();
	} else if (choice < 76) {
		delete_random_import();
	} else if (choice < 82) {
		assert_ok(store_maintain(bench.store, &bench.err), &bench.err);
	} else {
		ask_random_question();
	}
}

static void check_expiry(void)
{
	bench_maintain();
	assert_int_equal(bench_status().rollups_pending, 0);
	assert_true(bench_status().oldest >= bench.time.wall - RETENTION - DAY);
	bench_pass(RETENTION + DAY);
	bench_maintain();
	assert_int_equal(bench_samples(ALL_TIME), 0);
	bench_close();
	assert_file_is_sound(bench.path);
	assert_int_equal(file_number(bench.path,
				     "SELECT count(*) FROM (SELECT id FROM records UNION ALL"
				     " SELECT id FROM bodies UNION ALL SELECT id FROM chunks"
				     " UNION ALL SELECT id FROM frames UNION ALL"
				     " SELECT id FROM sets)"),
			 0);
	assert_int_equal(file_number(bench.path, "SELECT import_bytes FROM state"), 0);
}

static void store_agrees_with_a_list_of_samples(UNUSED void **state)
{
	uint64_t seeds = strtoull(getenv("SMOLDER_SEEDS") ?: "3", NULL, 10);

	bench.options.retention = RETENTION;
	for (uint64_t i = 0; i < seeds; i++) {
		seed = i;
		bench_open();
		for (int step = 0; step < 500; step++)
			take_random_step();
		check_expiry();
		vec_free(&model);
		vec_free(&runs);
	}
}

/* Plays the fleet's part: keeps the newest version of each record, and sums each tier. */
static void ship(struct map shipped[static 4])
{
	struct store_cursor cursor;

	assert_ok(store_get_cursor(bench.store, "fleet", &cursor, &bench.err), &bench.err);
	for (;; cursor.behind--) {
		AUTO(store_change) struct store_change change = {};
		int found = store_next_change(bench.store, cursor.version, &change, &bench.err);
		uint64_t time = 0;

		assert_int_equal(found, cursor.behind > 0);
		if (!found)
			break;
		vec_for_each(row, &change.bucket->rows)
			vec_for_each(entry, &row->entries)
				time += entry->weight;
		map_insert(
			&shipped[(change.step > 0) + (change.step >= HOUR) + (change.step >= DAY)],
			change.id, NULL)
			->value = time;
		cursor.version = change.version;
	}
	assert_ok(store_advance_cursor(bench.store, "fleet", cursor.version, &bench.err),
		  &bench.err);
}

static void each_shipped_tier_holds_every_sample_once(UNUSED void **state)
{
	struct map shipped[4] = {};

	seed = 99;
	bench_open();
	for (int step = 0; step < 200; step++) {
		add_random_bucket(bench.time.wall -
					  random_below(&seed, 2) * random_below(&seed, DAY),
				  random_below(&seed, 3));
		bench_pass(random_below(&seed, 10 * MINUTE));
		delete_random_import();
		bench_maintain();
		if (step % 7 == 0)
			bench_open();
		if (step % 3 == 0)
			ship(shipped);
	}
	ship(shipped);
	bench_pass(DAY + MINUTE);
	bench_maintain();
	ship(shipped);
	for (size_t tier = 0; tier < ARRAY_SIZE(shipped); tier++) {
		uint64_t expected = 0;
		uint64_t got = 0;

		vec_for_each(sample, &model)
			expected += tier != 1 || !sample->import ? sample->nanoseconds : 0;
		map_for_each(entry, &shipped[tier])
			got += entry->value;
		assert_int_equal(got, expected);
		map_free(&shipped[tier]);
	}
	vec_free(&model);
	vec_free(&runs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(store_agrees_with_a_list_of_samples),
		store_test(each_shipped_tier_holds_every_sample_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
