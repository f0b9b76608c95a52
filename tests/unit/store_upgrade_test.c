/* Upgrading the store that the first release wrote, when things go wrong on the way. */
#include <sys/wait.h>

#include "profile/codec.h"
#include "profile/namesakes.h"
#include "tests/unit/faulty_disk.h"
#include "tests/unit/store_support.h"

#define NOW (TEST_EPOCH + 9 * DAY + 2 * HOUR)
/* What store_format_test.c wrote: five buckets of 15 samples, and a square of 160. */
#define SAMPLES (5 * 15 + 160 * 160)

/* In the state in which a daemon leaves it; the kept copy is a backup, which has no log. */
static void restore_format_1(void)
{
	bench_close();
	copy_file("tests/unit/stores/format-1.db", bench.path);
	file_number(bench.path, "PRAGMA journal_mode = WAL");
	bench.time.wall = NOW;
	bench.options.mode = STORE_WRITE;
}

static bool upgrade_is_killed_at(int call)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		disk = (struct faulty_disk){ .fail_at = call, .killed = true };
		if (store_open(&bench.options, &bench.store, &bench.err) < 0)
			_exit(1);
		bench_close();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status) && WEXITSTATUS(status) != 1);
	return WEXITSTATUS(status) == KILLED_BY_DISK;
}

static void upgrade_survives_a_kill_in_each_write(UNUSED void **state)
{
	/* SMOLDER_EVERY_WRITE=1 leaves none out. */
	int stride = getenv("SMOLDER_EVERY_WRITE") ? 1 : 3;
	int formats[STORE_FORMAT + 1] = {};

	restore_format_1();
	for (int call = 1; upgrade_is_killed_at(call); call += stride) {
		bench.options.mode = STORE_READ;
		bench_open();
		formats[bench_status().format]++;
		bench.options.mode = STORE_WRITE;
		bench_open();
		assert_int_equal(bench_status().format, STORE_FORMAT);
		assert_int_equal(bench_samples(ALL_TIME), SAMPLES);
		bench_close();
		assert_file_is_sound(bench.path);
		restore_format_1();
	}
	assert_true(formats[1] > 3 && formats[STORE_FORMAT] > 3);
}

static void on_a_full_disk_history_is_served_and_the_upgrade_waits(UNUSED void **state)
{
	AUTO(bucket) struct bucket *bucket = wide_bucket(NOW, true, 5, 0);
	AUTO_FREE kind_vec kinds = {};
	struct source *source;

	restore_format_1();
	disk = (struct faulty_disk){ .fail_at = 7, .full = true };
	bench_open();
	source = store_source(bench.store);
	assert_int_equal(bench_status().format, 1);
	assert_contains(bench_status().error.message, "is full");
	assert_int_equal(store_add(bench.store, bucket, &bench.err), -ENOSPC);
	assert_int_equal(bench_samples(ALL_TIME), SAMPLES);
	assert_ok(source->kinds(source, &kinds, &bench.err), &bench.err);
	assert_int_equal(kinds.count, 2);

	disk = (struct faulty_disk){};
	assert_ok(store_add(bench.store, bucket, &bench.err), &bench.err);
	assert_int_equal(bench_status().format, STORE_FORMAT);
	assert_int_equal(bench_samples(ALL_TIME), SAMPLES + 5);
}

static int writes_to_upgrade(void)
{
	disk = (struct faulty_disk){};
	bench_open();
	return disk.calls;
}

static void upgrade_writes_no_more_for_a_larger_store(UNUSED void **state)
{
	int writes;

	restore_format_1();
	writes = writes_to_upgrade();
	restore_format_1();
	file_number(bench.path,
		    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000)"
		    " INSERT INTO frames SELECT NULL, i, 20009, 0, 'f' || i, 'm', 'm.c', 1 FROM n");
	assert_in_range(writes_to_upgrade(), 1, writes + 4);
}

static void frames_keep_their_names_and_inlined_ones_their_functions(UNUSED void **state)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(source_result) struct source_result result = {};
	struct frame of_kind[FRAME_KIND_COUNT] = {};

	restore_format_1();
	file_number(bench.path, "UPDATE frames SET module = 'm' || kind,"
				" file = kind || '.c' WHERE name = 'f'");
	bench_open();
	bench_read(&request, &result);
	vec_for_each(frame, &result.stacks->frames)
		if (strcmp(frame->name, "f") == 0)
			of_kind[frame->kind] = *frame;
	for (enum frame_kind kind = 0; kind < FRAME_LABEL; kind++)
		assert_non_null(of_kind[kind].name);
	assert_int_equal(frame_place_key(&of_kind[FRAME_INLINED]),
			 frame_place_key(&of_kind[FRAME_USER]));
	assert_string_equal(of_kind[FRAME_JIT].file, "3.c");
}

static void so_they_do_in_a_capture(UNUSED void **state)
{
	/* Version 1, no times or labels, two frames and no nodes or threads. */
	static const char bytes[] = "\1\0\0\0\0\0\2"
				    "f\0b\0b.c\0\7\2"
				    "f\0a\0a.c\0\11\0"
				    "\0\0";
	AUTO(capture) struct capture *capture = NULL;

	assert_ok(capture_decode(bytes, sizeof(bytes) - 1, &capture, &bench.err), &bench.err);
	capture_settle(capture, false);
	assert_int_equal(capture->stacks->frames.count, 2);
	vec_for_each(frame, &capture->stacks->frames)
		assert_string_equal(frame->name, "f");
}

/* The names of an old import are among those of collected data, and must outlast that. */
static void old_import_keeps_its_names_through_sweeps(UNUSED void **state)
{
	restore_format_1();
	bench_open();
	bench_add(wide_bucket(NOW, false, 5, 0));
	file_number(bench.path, "DELETE FROM records WHERE NOT imported");
	file_number(bench.path, "UPDATE frames SET used = 19999 WHERE used > 0");
	bench_maintain();
	assert_int_equal(bench_samples(ALL_TIME), 15 + 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(upgrade_survives_a_kill_in_each_write),
		store_test(on_a_full_disk_history_is_served_and_the_upgrade_waits),
		store_test(upgrade_writes_no_more_for_a_larger_store),
		store_test(frames_keep_their_names_and_inlined_ones_their_functions),
		store_test(so_they_do_in_a_capture),
		store_test(old_import_keeps_its_names_through_sweeps),
	};

	return cmocka_run_group_tests(tests, install_disk, NULL);
}
