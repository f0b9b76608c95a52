/* Every build must open each store in tests/unit/stores, which never change, and find all of it.
 * SMOLDER_WRITE_STORE=FILE writes the same content in this build's format, for a new format. */
#include <sqlite3.h>

#include "profile/codec.h"
#include "stalls/list.h"
#include "store/captures.h"
#include "store/changes.h"
#include "store/imports.h"
#include "store/releases.h"
#include "tests/unit/store_support.h"
#include "tiers/tiers.h"

#define NOW (TEST_EPOCH + 9 * DAY + 2 * HOUR)

static const char *const stores[] = { "tests/unit/stores/format-1.db",
				      "tests/unit/stores/format-2.db" };

/* By NOW, the first is left only in a day, the second in an hour, the third in every tier but the
 * day's, and the last is in no rollup. */
static const int64_t starts[] = { TEST_EPOCH, NOW - 4 * DAY, NOW - 90 * MINUTE, NOW - 10 * SECOND };

/* A day of which only a thinned rollup is left. */
#define THINNED_DAY (TEST_EPOCH + DAY)
#define SIDE	    160

#define HEAP_DAY (TEST_EPOCH + 2 * DAY)

#define TIMED_START (NOW - 30 * MINUTE)

#define COUNT_NAMES "SELECT (SELECT count(*) FROM frames) + (SELECT count(*) FROM sets)"

/* In the order of their stored numbers. */
static const enum frame_kind kinds[] = { FRAME_USER, FRAME_KERNEL, FRAME_INLINED, FRAME_JIT };
static const enum wait_cause causes[] = { WAIT_NONE,	WAIT_RUNQUEUE, WAIT_DISK,  WAIT_LOCK,
					  WAIT_NETWORK, WAIT_PIPE,     WAIT_SLEEP, WAIT_CHILD,
					  WAIT_IDLE,	WAIT_OTHER };

static uint32_t add_stack_of_kinds(struct profile *stacks)
{
	uint32_t node = PROFILE_ROOT;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		node = profile_child(stacks, node, profile_frame_named(stacks, "f", 1, kinds[i]));
	return node;
}

static uint32_t find_stack_of_kinds(struct profile *stacks)
{
	uint32_t node = PROFILE_ROOT;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		node = profile_find_child(
			stacks, node,
			profile_frame(stacks, &(struct frame){ "f", .kind = kinds[i] }));
		assert_int_not_equal(node, PROFILE_NONE);
	}
	return node;
}

static void add_bucket(int64_t start, bool collected)
{
	struct bucket *bucket = bucket_new(start, 10 * SECOND);

	bucket->collected = collected;
	put_stack(bucket, KIND_CPU, "service=api,release=v1,pid=7", "main", 1, TEST_PERIOD);
	for (uint32_t samples = 1; samples <= 2; samples++) {
		struct frame parse = { "parse", "api", "parse.c", 12, .at = 12 + samples };
		uint32_t node =
			profile_child(bucket->stacks, 1, profile_frame(bucket->stacks, &parse));

		bucket_add(bucket, 0,
			   (struct bucket_entry){ node, samples, .weight = samples * TEST_PERIOD });
	}
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=lock", "main;lock", 2, 1234567);
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=idle", "park", 4, 40 * SECOND);
	/* Standing waits: one just as the last leads one to expect, and one that is not. */
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=idle", "poll", 2, 20 * SECOND);
	put_stack(bucket, KIND_OFFCPU, "service=api,wait=idle", "nap", 1, 10 * SECOND - 77);
	bucket_add(bucket, 0,
		   (struct bucket_entry){ add_stack_of_kinds(bucket->stacks), 2, 2 * TEST_PERIOD });
	bucket_add_loss(bucket, "map_full", 5);
	bench_add(bucket);
}

static void write_captures(void)
{
	AUTO(capture) struct capture *capture = capture_new();
	size_t thread = capture_thread(capture, 7, 8, "api", "worker");
	uint32_t node = add_stack_of_kinds(capture->stacks);
	struct error why = { -EIO, "it broke", "try again" };
	struct error *err = &bench.err;
	int64_t id = 0;

	capture->start = NOW - MINUTE;
	capture->length = SECOND;
	capture->frequency = 499;
	capture->lost = 6;
	labels_set(&capture->labels, "service", "api");
	for (int i = 0; i < (int)ARRAY_SIZE(causes); i++)
		capture_add(capture, thread,
			    (struct capture_sample){ 42 + 100 * i, 9 + i, node, causes[i] });
	assert_ok(store_put_capture(bench.store, capture, &id, err), err);
	assert_ok(store_reserve_capture(bench.store, NOW, SECOND, 99, &id, err), err);
	assert_ok(store_fail_capture(bench.store, id, &why, err), err);
}

static const struct frame allocator = { "grow",	   "api",     "/src/9/heap.go", 20,
					.root = 7, .twin = 3, .at = 25 };

/* From format 2 on: two snapshots of a level, of 100 and 300 bytes. */
static void write_heap(void)
{
	for (uint64_t i = 0; i < 2; i++) {
		AUTO(bucket) struct bucket *bucket =
			bucket_new(HEAP_DAY + (int64_t)i * MINUTE, SECOND);
		uint32_t frame = profile_frame(bucket->stacks, &allocator);
		struct import_note note = { .key = 1 + i, .name = "heap.pb" };
		struct import_receipt receipt;

		bucket_add(
			bucket,
			bucket_row(bucket, kind_known("inuse_space"), &(struct labels){}, 0),
			(struct bucket_entry){ profile_child(bucket->stacks, PROFILE_ROOT, frame),
					       1, 100 + 200 * i, .events = 7 });
		assert_ok(store_import(bench.store, bucket, &note, &receipt, &bench.err),
			  &bench.err);
	}
}

/* From format 2 on: fine times of two threads, and a stall. */
static void write_moments(void)
{
	AUTO(episode_story) struct episode_story story = { xstrdup("disk"),
							   .stacks = profile_new("ns") };
	struct bucket *bucket = bucket_new(TIMED_START, 10 * SECOND);
	AUTO(buf) struct buf bytes = {};

	bucket->collected = true;
	for (uint32_t i = 0; i < 3; i++)
		put_timed(bucket, KIND_OFFCPU, "wait=disk", i ? "main;sync" : "main",
			  (struct sample_time){ TIMED_START + i * SECOND, SECOND / 4,
						.tid = 70 + i % 2 });
	story.node = add_stack_of_kinds(story.stacks);
	episode_story_encode(&story, &bytes);
	vec_push(&bucket->episodes.list,
		 { 1, TIMED_START, SECOND / 4, 2, 70, 3,
		   episodes_detail(&bucket->episodes, EPISODE_STALL, &bucket->rows.items[0].labels,
				   bytes.data, bytes.size) });
	bench_add(bucket);
}

static void check_moments(void)
{
	struct query query = { KIND_OFFCPU, .window = { TIMED_START, TIMED_START + 10 * SECOND } };
	struct source_request request = { SOURCE_TIMED, query.kind, query.window,
					  .cut = query.window };
	AUTO(source_result) struct source_result result = {};
	AUTO(stall_answer) struct stall_answer answer = {};
	AUTO(stall_account) struct stall_account account = {};

	bench_read(&request, &result);
	assert_int_equal(result.timed.count, 3);
	vec_for_each(wait, &result.timed) {
		assert_int_equal(wait->time.to - wait->time.from, SECOND / 4);
		assert_int_equal(wait->tid, wait->time.from == TIMED_START + SECOND ? 71 : 70);
	}
	assert_ok(query_stalls(store_source(bench.store), &query, 0, &answer, &bench.err),
		  &bench.err);
	assert_int_equal(answer.groups.items[0].count, 3);
	assert_ok(stall_explain(&answer, answer.stalls.list.items, &query, &account, &bench.err),
		  &bench.err);
	assert_string_equal(account.cause->name, "disk");
	assert_int_equal(account.story.node, ARRAY_SIZE(kinds));
}

static void check_heap(void)
{
	struct source_request request = { SOURCE_MERGED, kind_known("inuse_space"), ALL_TIME,
					  .lines = true };
	struct import_search search = { { HEAP_DAY, HEAP_DAY + DAY }, .limit = 9 };
	AUTO(source_result) struct source_result result = {};
	AUTO(stored_imports) struct stored_imports imports = {};

	bench_read(&request, &result);
	assert_true(result.total.weight == 200);
	assert_int_equal(result.cells.items[0].events, 14);
	assert_true(frame_equal(profile_node_frame(result.stacks, 1), &allocator));
	assert_ok(store_list_imports(bench.store, &search, &imports, &bench.err), &bench.err);
	assert_int_equal(imports.list.count, 2);
	assert_string_equal(imports.list.items[0].name, "heap.pb");
}

/* From format 2 on. The buckets are in every tier by now. */
static void check_lines(void)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, ALL_TIME, .lines = true };
	AUTO(source_result) struct source_result result = {};
	uint64_t samples[16] = {};

	bench_read(&request, &result);
	for (uint32_t i = 1; i < result.stacks->nodes.count; i++)
		samples[profile_node_frame(result.stacks, i)->at % 16] +=
			result.stacks->nodes.items[i].samples;
	assert_int_equal(samples[13], ARRAY_SIZE(starts) + 1);
	assert_int_equal(samples[14], 2 * (ARRAY_SIZE(starts) + 1));
}

static void write_store(const char *path)
{
	struct stored_verdict verdict = { "api", "v1", "v0", "unchanged", "{\"a\":1}", NOW };
	struct error *err = &bench.err;

	bench_open();
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		bench_pass(starts[i] + 10 * SECOND - bench.time.wall);
		add_bucket(starts[i], true);
	}
	add_bucket(TEST_EPOCH - DAY, false);
	bench_add(square_bucket(THINNED_DAY, true, SIDE));
	write_heap();
	write_moments();
	bench_maintain();
	write_captures();
	assert_ok(store_announce(bench.store, "api", "v1", TEST_EPOCH, err), err);
	assert_ok(store_put_verdict(bench.store, &verdict, err), err);
	assert_ok(store_advance_cursor(bench.store, "fleet", 17, err), err);
	assert_ok(store_backup(bench.store, path, err), err);
}

static void assert_stack(const struct profile *profile, const char *stack, uint64_t samples,
			 int64_t nanoseconds)
{
	uint32_t node = find_stack(profile, stack);

	assert_int_not_equal(node, PROFILE_NONE);
	assert_int_equal(profile->nodes.items[node].samples, samples);
	assert_int_equal((int64_t)profile->nodes.items[node].weight, nanoseconds);
}

static void check_bucket(int64_t start)
{
	struct source_request request = { SOURCE_MERGED, KIND_WALL,
					  .window = { start, start + 1 } };
	AUTO(source_result) struct source_result result = {};
	AUTO(source_result) struct source_result labels = {};
	const struct frame *parse;
	uint64_t locked = 0;

	bench_read(&request, &result);
	assert_stack(result.stacks, "main;parse", 3, 3 * TEST_PERIOD);
	assert_stack(result.stacks, "main", 1, TEST_PERIOD);
	assert_stack(result.stacks, "main;lock", 2, 1234567);
	assert_stack(result.stacks, "park", 4, 40 * SECOND);
	assert_stack(result.stacks, "poll", 2, 20 * SECOND);
	assert_stack(result.stacks, "nap", 1, 10 * SECOND - 77);
	assert_int_equal(result.stacks->nodes.items[find_stack_of_kinds(result.stacks)].samples, 2);
	assert_int_equal(result.coverage.covered, start < TEST_EPOCH ? 0 : 10 * SECOND);
	parse = profile_node_frame(result.stacks, find_stack(result.stacks, "main;parse"));
	assert_string_equal(parse->module, "api");
	assert_string_equal(parse->file, "parse.c");
	assert_int_equal(parse->line, 12);
	assert_int_equal(result.coverage.losses.count, 1);
	assert_int_equal(result.coverage.losses.items[0].count, 5);
	request.detail = SOURCE_SETS;
	bench_read(&request, &labels);
	vec_for_each(set, &labels.sets)
		locked += strcmp(labels_get(&set->labels, "wait"), "lock") ? 0 : set->total.samples;
	assert_int_equal(locked, 2);
}

static void check_thinned_day(void)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU,
					  .window = { THINNED_DAY, THINNED_DAY + DAY } };
	AUTO(source_result) struct source_result result = {};
	AUTO_FREE struct profile_sum *sums = NULL;

	bench_read(&request, &result);
	sums = profile_subtree_sums(result.stacks);
	assert_true(result.coverage.thinned);
	assert_int_equal(sums[PROFILE_ROOT].samples, SIDE * SIDE);
	assert_in_range(sums[find_stack(result.stacks, "row_77")].samples, SIDE - 3, SIDE + 3);
}

static void check_captures(void)
{
	AUTO(capture_info) struct capture_info info = {};
	AUTO(capture_info) struct capture_info failed = {};
	AUTO(capture) struct capture *capture = NULL;
	const struct capture_thread *thread;
	struct error *err = &bench.err;

	assert_ok(store_get_capture(bench.store, 1, &info, &capture, err), err);
	assert_int_equal(info.state, CAPTURE_DONE);
	assert_true(capture->start == NOW - MINUTE && capture->length == SECOND);
	assert_true(capture->frequency == 499 && capture->lost == 6);
	assert_string_equal(labels_get(&capture->labels, "service"), "api");
	thread = capture->threads.items;
	assert_true(thread->pid == 7 && thread->tid == 8);
	assert_string_equal(thread->name, "worker");
	assert_int_equal(thread->samples.count, ARRAY_SIZE(causes));
	for (int i = 0; i < (int)ARRAY_SIZE(causes); i++) {
		const struct capture_sample *sample = &thread->samples.items[i];

		assert_true(sample->offset == 42 + 100 * i && sample->duration == 9 + i);
		assert_int_equal(sample->node, find_stack_of_kinds(capture->stacks));
		assert_int_equal(sample->wait, causes[i]);
	}
	assert_ok(store_get_capture(bench.store, 2, &failed, NULL, err), err);
	assert_int_equal(failed.state, CAPTURE_FAILED);
	assert_string_equal(failed.failure.hint, "try again");
}

static void check_the_rest(void)
{
	AUTO(source_releases) struct source_releases seen = {};
	AUTO(announcements) struct announcements announced = {};
	AUTO(stored_verdicts) struct stored_verdicts verdicts = {};
	struct store_cursor cursor;
	struct error *err = &bench.err;

	assert_ok(source_list_releases(store_source(bench.store), "api", &seen, err), err);
	assert_int_equal(seen.list.items[0].first_seen, TEST_EPOCH - DAY);
	assert_ok(store_list_announcements(bench.store, "api", &announced, err), err);
	assert_int_equal(announced.list.items[0].since, TEST_EPOCH);
	assert_ok(store_list_verdicts(bench.store, "api", &verdicts, err), err);
	assert_string_equal(verdicts.list.items[0].report, "{\"a\":1}");
	assert_ok(store_get_cursor(bench.store, "fleet", &cursor, err), err);
	assert_int_equal(cursor.version, 17);
}

static void released_stores_open_whole_and_take_more(UNUSED void **state)
{
	if (getenv("SMOLDER_WRITE_STORE"))
		write_store(getenv("SMOLDER_WRITE_STORE"));
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		int64_t names;

		bench_close();
		copy_file(stores[i], bench.path);
		bench.time.wall = NOW;
		for (enum store_mode mode = STORE_READ; mode <= STORE_WRITE; mode++) {
			bench.options.mode = mode;
			bench_open();
			for (size_t at = 0; at < ARRAY_SIZE(starts); at++)
				check_bucket(starts[at]);
			check_bucket(TEST_EPOCH - DAY);
			check_thinned_day();
			check_captures();
			check_the_rest();
			if (i >= 1) {
				check_heap();
				check_moments();
				check_lines();
			}
			assert_int_equal(bench_status().format,
					 mode == STORE_READ ? (int)i + 1 : STORE_FORMAT);
		}
		/* Hashes are stored too: with others, each name would be added a second time. */
		assert_int_equal(file_number(bench.path,
					     "SELECT lost_labels FROM records WHERE lost_labels"),
				 label_bit("pid"));
		names = file_number(bench.path, COUNT_NAMES);
		add_bucket(TEST_EPOCH + HOUR, true);
		if (i + 1 == STORE_FORMAT)
			assert_int_equal(file_number(bench.path, COUNT_NAMES), names);
		check_bucket(TEST_EPOCH - DAY);
		bench_pass(DAY);
		bench_maintain();
		assert_int_equal(bench_samples(ALL_TIME), 6 * 15 + SIDE * SIDE + (i ? 3 : 0));
	}
}

static void read_schema(const char *path, struct buf *out)
{
	sqlite3_stmt *row;
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite3_prepare_v2(db, "SELECT sql FROM sqlite_master ORDER BY name", -1,
					    &row, NULL),
			 SQLITE_OK);
	while (sqlite3_step(row) == SQLITE_ROW)
		buf_printf(out, "%s\n", (const char *)sqlite3_column_text(row, 0) ?: "");
	sqlite3_finalize(row);
	sqlite3_close(db);
}

static void tables_change_only_with_a_new_format(UNUSED void **state)
{
	AUTO(buf) struct buf fresh = {};
	AUTO(buf) struct buf kept = {};

	assert_int_equal(ARRAY_SIZE(stores), STORE_FORMAT);
	bench_open();
	bench_close();
	read_schema(bench.path, &fresh);
	copy_file(stores[STORE_FORMAT - 1], bench.path);
	read_schema(bench.path, &kept);
	assert_string_equal(buf_text(&fresh), buf_text(&kept));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(released_stores_open_whole_and_take_more),
		store_test(tables_change_only_with_a_new_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
