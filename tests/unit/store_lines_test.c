/* Lines in the store, against sums that the test keeps by each stack's text. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "profile/lines.h"
#include "store/changes.h"
#include "tests/unit/store_support.h"

#define BUCKET (10 * SECOND)

struct expected {
	double weight;
	uint64_t samples;
};

/* Sums by the hash of a stack's names and lines. */
struct model {
	struct map index;
	VEC(struct expected) sums;
};

static void model_free(struct model *model)
{
	map_free(&model->index);
	vec_free(&model->sums);
}
DEFINE_AUTO_VALUE(model, model_free);

static void model_add(struct model *model, const struct profile *stacks, uint32_t node,
		      struct expected sum)
{
	struct map_entry *entry;
	uint64_t key = 0;
	bool added;

	for (; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(stacks, node);

		key = hash_string(frame->name, key + frame->at);
	}
	entry = map_insert(&model->index, key, &added);
	if (added) {
		entry->value = model->sums.count;
		vec_push(&model->sums, {});
	}
	model->sums.items[entry->value].weight += sum.weight;
	model->sums.items[entry->value].samples += sum.samples;
}

static void read_model(const struct kind *kind, struct window window, bool with_lines,
		       struct model *model)
{
	AUTO(source_result) struct source_result result = {};

	bench_read(&(struct source_request){ SOURCE_MERGED, kind, window, .lines = with_lines },
		   &result);
	for (uint32_t i = 0; i < result.stacks->nodes.count; i++) {
		const struct node *node = &result.stacks->nodes.items[i];

		if (node->weight > 0 || node->samples)
			model_add(model, result.stacks, i,
				  (struct expected){ node->weight, node->samples });
	}
}

static void assert_models_equal(const struct model *found, const struct model *expected)
{
	assert_int_equal(found->sums.count, expected->sums.count);
	map_for_each(entry, &expected->index) {
		const struct map_entry *other = map_find(&found->index, entry->key);

		assert_non_null(other);
		assert_memory_equal(&found->sums.items[other->value],
				    &expected->sums.items[entry->value], sizeof(struct expected));
	}
}

static void assert_store_holds(const struct kind *kind, const struct model *expected)
{
	AUTO(model) struct model found = {};

	read_model(kind, ALL_TIME, true, &found);
	assert_models_equal(&found, expected);
}

static uint32_t add_frame(struct profile *stacks, uint32_t parent, uint64_t function,
			  uint32_t first, uint32_t at)
{
	char name[32];

	snprintf(name, sizeof(name), "f%u", (unsigned int)function);
	return profile_child(
		stacks, parent,
		profile_frame(stacks, &(struct frame){ name, "app", "app.c", first, .at = at }));
}

/* Few functions, so that there is recursion. Some frames have no line. */
static uint32_t random_stack(struct profile *stacks, uint64_t *seed, uint32_t lines)
{
	uint32_t node = PROFILE_ROOT;

	for (uint64_t depth = random_below(seed, 5); depth > 0; depth--) {
		uint64_t function = random_below(seed, 4);
		uint32_t offset = (uint32_t)random_below(seed, 1 + random_below(seed, lines));

		node = add_frame(stacks, node, function, 100, offset == 2 ? 0 : 98 + offset);
	}
	return node;
}

static void put(struct bucket *bucket, const struct kind *kind, const char *service,
		struct bucket_entry entry)
{
	AUTO(labels) struct labels labels = {};

	labels_set(&labels, "service", service);
	bucket_add(bucket, bucket_row(bucket, kind, &labels, TEST_PERIOD), entry);
}

/* Now and then a whole bucket has no lines. */
static void add_random_bucket(int64_t start, bool collected, uint64_t *seed, struct model *cpu,
			      struct model *waits)
{
	struct bucket *bucket = bucket_new(start, BUCKET);
	uint32_t lines = 1 + (uint32_t)random_below(seed, 12);
	bool has_lines = lines > 1;

	bucket->collected = collected;
	for (uint64_t i = random_below(seed, 300); i > 0; i--) {
		struct bucket_entry entry = {
			has_lines ? random_stack(bucket->stacks, seed, lines) :
				    add_frame(bucket->stacks, PROFILE_ROOT, i % 4, 100, 0),
			.samples = 1 + random_below(seed, 1 + i % 7 * i)
		};
		bool is_wait = i % 3 == 0;

		entry.weight = entry.samples * TEST_PERIOD;
		if (is_wait) {
			entry.samples = random_below(seed, 3);
			entry.weight = i % 2 ? BUCKET : 1 + random_below(seed, SECOND);
		}
		put(bucket, is_wait ? KIND_OFFCPU : KIND_CPU, i % 5 ? "orders" : "users", entry);
		model_add(is_wait ? waits : cpu, bucket->stacks, entry.node,
			  (struct expected){ (double)entry.weight, entry.samples });
	}
	bench_add(bucket);
}

/* Only hours are left at the end. They are too small to be thinned. */
static void lines_are_exact_in_buckets_and_small_rollups(UNUSED void **state)
{
	AUTO(model) struct model cpu = {};
	AUTO(model) struct model waits = {};
	int64_t start = bench.time.wall;
	uint64_t seed = 1;

	bench_open();
	for (int i = 0; i < 40; i++) {
		bench_pass(i % 9 ? BUCKET : 4 * MINUTE);
		add_random_bucket(bench.time.wall - BUCKET, i % 4 != 3, &seed, &cpu, &waits);
		if (i % 13 == 7)
			add_random_bucket(start, true, &seed, &cpu, &waits);
		if (i % 11 == 5)
			bench_open();
		bench_maintain();
		assert_store_holds(KIND_CPU, &cpu);
		assert_store_holds(KIND_OFFCPU, &waits);
	}
	for (int day = 0; day < 4; day++) {
		bench_pass(DAY);
		bench_maintain();
	}
	assert_int_equal(
		file_number(bench.path,
			    "SELECT count(*) FROM records WHERE tier < 2 AND NOT imported"),
		0);
	assert_store_holds(KIND_CPU, &cpu);
	assert_store_holds(KIND_OFFCPU, &waits);
}

static int choose_service(void *service, const struct labels *labels,
			  UNUSED const struct kind *kind, uint32_t *group, UNUSED struct error *err)
{
	*group = text_equal(labels_get(labels, "service"), service) ? 0 : SOURCE_SKIP;
	return 0;
}

static void a_function_starts_where_the_build_in_view_has_it(UNUSED void **state)
{
	static const char *const builds[] = { "old", "new" };

	bench_open();
	for (uint32_t i = 0; i < 2; i++) {
		struct bucket *bucket = bucket_new(bench.time.wall, BUCKET);

		bucket->collected = true;
		put(bucket, KIND_CPU, builds[i],
		    (struct bucket_entry){ add_frame(bucket->stacks, PROFILE_ROOT, 1, 10 + i, 14),
					   1, .weight = TEST_PERIOD });
		bench_pass(BUCKET);
		bench_add(bucket);
	}
	for (uint32_t round = 0; round < 4; round++) {
		AUTO(source_result) struct source_result result = {};

		bench_read(&(struct source_request){ SOURCE_MERGED, KIND_CPU, ALL_TIME,
						     .choose = choose_service,
						     .context = (void *)builds[round % 2],
						     .lines = true },
			   &result);
		assert_int_equal(result.stacks->nodes.count, 2);
		assert_int_equal(profile_node_frame(result.stacks, 1)->at, 14);
		assert_int_equal(profile_node_frame(result.stacks, 1)->line, 10 + round % 2);
		bench_pass(3 * DAY);
		bench_maintain();
	}
}

/* `side` squared stacks, each on four lines of its leaf. The first line has half of the samples. */
static struct bucket *lined_square(bool collected, uint32_t side, bool with_lines)
{
	struct bucket *bucket = bucket_new(bench.time.wall, BUCKET);

	bucket->collected = collected;
	for (uint32_t i = 0; i < side * side * 4; i++) {
		uint32_t line = i % 4, stack = i / 4;
		uint32_t node =
			add_frame(bucket->stacks, PROFILE_ROOT, stack / side, 1, with_lines * 5);
		uint64_t samples = (1 + stack % 3ULL) * (line ? 1 : 3);

		node = add_frame(bucket->stacks, node, 1000 + stack % side, 1,
				 with_lines * (10 + line));
		put(bucket, KIND_CPU, "orders",
		    (struct bucket_entry){ node, samples, .weight = samples * TEST_PERIOD });
	}
	return bucket;
}

static double share_of_leaf_line(uint32_t line)
{
	AUTO(source_result) struct source_result result = {};
	double weight = 0;

	bench_read(&(struct source_request){ SOURCE_MERGED, KIND_CPU, ALL_TIME, .lines = true },
		   &result);
	for (uint32_t i = 1; i < result.stacks->nodes.count; i++)
		if (profile_node_frame(result.stacks, i)->at == line)
			weight += result.stacks->nodes.items[i].weight;
	return weight / result.total.weight;
}

static void lines_do_not_change_what_thinning_keeps(UNUSED void **state)
{
	const struct store_time began = bench.time;
	struct model kept[2] = {};

	for (int with_lines = 0; with_lines < 2; with_lines++) {
		bench_close();
		unlink(bench.path);
		bench.time = began;
		bench_open();
		bench_add(lined_square(true, 170, with_lines));
		for (int day = 0; day < 4; day++) {
			bench_pass(DAY);
			bench_maintain();
		}
		read_model(KIND_CPU, ALL_TIME, false, &kept[with_lines]);
	}
	assert_in_range(kept[0].sums.count, 10000, 20000);
	assert_models_equal(&kept[1], &kept[0]);
	assert_true(fabs(share_of_leaf_line(10) - 0.5) < 0.02);
	assert_true(fabs(share_of_leaf_line(13) - 0.5 / 3) < 0.02);
	model_free(&kept[0]);
	model_free(&kept[1]);
}

/* Its names are stored ahead of it. */
static void a_large_import_keeps_its_lines(UNUSED void **state)
{
	struct bucket *bucket = lined_square(false, 190, true);
	AUTO(model) struct model cpu = {};

	vec_for_each(entry, &bucket->rows.items->entries)
		model_add(&cpu, bucket->stacks, entry->node,
			  (struct expected){ (double)entry->weight, entry->samples });
	bench_open();
	bench_add(bucket);
	assert_store_holds(KIND_CPU, &cpu);
	assert_int_equal(file_number(bench.path, "SELECT count(*) FROM frames"), 2 * 190);
}

static void add_divided(struct model *model, struct line_placer *placer,
			const struct bucket_entry *entry, struct cursor bytes)
{
	struct division_reader reader = {};
	AUTO_FREE id_vec functions = {};
	double whole = 0;

	profile_stack(placer->profile, entry->node, &functions);
	for (division_open(&reader, bytes); division_next(&reader);)
		whole += reader.share.weight;
	for (division_open(&reader, bytes); division_next(&reader);)
		model_add(
			model, placer->profile,
			line_placer_add(placer, &functions, reader.lines.items, reader.lines.count),
			(struct expected){
				rint((double)entry->weight * reader.share.weight / whole),
				reader.has_samples ? reader.share.samples : entry->samples });
	vec_free(&reader.lines);
}

static void a_change_carries_its_lines(UNUSED void **state)
{
	struct model expected[2] = {}, found[2] = {};
	AUTO(store_change) struct store_change change = {};
	struct line_placer placer = {};
	uint64_t seed = 5;

	bench_open();
	add_random_bucket(bench.time.wall, true, &seed, &expected[0], &expected[1]);
	assert_int_equal(store_next_change(bench.store, 0, &change, &bench.err), 1);
	placer.profile = change.bucket->stacks;
	for (size_t i = 0; i < change.bucket->rows.count; i++) {
		const struct bucket_row *row = &change.bucket->rows.items[i];
		struct cursor blobs =
			cursor_over(change.divisions.items[i].data, change.divisions.items[i].size);

		vec_for_each(entry, &row->entries)
			add_divided(&found[row->kind == KIND_OFFCPU], &placer, entry,
				    cursor_blob(&blobs));
	}
	for (int i = 0; i < 2; i++) {
		assert_true(expected[i].sums.count > 10);
		assert_models_equal(&found[i], &expected[i]);
		model_free(&found[i]);
		model_free(&expected[i]);
	}
	line_placer_free(&placer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(lines_are_exact_in_buckets_and_small_rollups),
		store_test(a_function_starts_where_the_build_in_view_has_it),
		store_test(lines_do_not_change_what_thinning_keeps),
		store_test(a_large_import_keeps_its_lines),
		store_test(a_change_carries_its_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
