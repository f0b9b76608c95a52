/* Kills, failing writes, the size cap, and files that are not what they should be. */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/unit/faulty_disk.h"
#include "tests/unit/store_support.h"

#define STACKS 20

/* Every third bucket is an import, from long before. */
static int64_t start_of(uint64_t number)
{
	return TEST_EPOCH + (int64_t)number * 7 * MINUTE - (number % 3 == 0 ? 20 * DAY : 0);
}

static int add_numbered(uint64_t number)
{
	AUTO(bucket)
	struct bucket *bucket = wide_bucket(start_of(number), number % 3, STACKS, number % 5);

	bench_pass(TEST_EPOCH + (int64_t)number * 7 * MINUTE - bench.time.wall);
	return store_add(bench.store, bucket, &bench.err);
}

static void write_until_killed(uint64_t number, int acknowledgements)
{
	if (store_open(&bench.options, &bench.store, &bench.err) < 0)
		_exit(1);
	for (; number < 2000; number++) {
		if (add_numbered(number) < 0 || write(acknowledgements, "", 1) != 1)
			_exit(1);
		bench_pass(SECOND);
		while (store_maintain(bench.store, &bench.err) > 0)
			continue;
	}
	pause();
}

/* Returns how many buckets the writer acknowledged. */
static uint64_t run_and_kill(uint64_t first, uint64_t wanted, useconds_t delay)
{
	uint64_t count = 0;
	int pipes[2];
	int status;
	char byte;
	pid_t writer;

	assert_int_equal(pipe(pipes), 0);
	writer = fork();
	if (writer == 0)
		write_until_killed(first, pipes[1]);
	close(pipes[1]);
	while (count < wanted && read(pipes[0], &byte, 1) == 1)
		count++;
	usleep(delay);
	kill(writer, SIGKILL);
	assert_int_equal(waitpid(writer, &status, 0), writer);
	assert_true(WIFSIGNALED(status));
	while (read(pipes[0], &byte, 1) == 1)
		count++;
	close(pipes[0]);
	return count;
}

static void kill_loses_and_doubles_nothing_acknowledged(UNUSED void **state)
{
	uint64_t seed = 5;
	uint64_t stored = 0;

	for (int round = 0; round < 30; round++) {
		uint64_t wanted = round < 6 ? 0 : random_below(&seed, 5);
		uint64_t acknowledged =
			stored + run_and_kill(stored, wanted, random_below(&seed, 6000));
		uint64_t samples;

		bench_open();
		samples = bench_samples(ALL_TIME);
		bench_close();
		/* The one in flight is there whole, or not at all. */
		stored = samples / STACKS;
		assert_int_equal(samples % STACKS, 0);
		assert_in_range(stored, acknowledged, acknowledged + 1);
	}
	assert_file_is_sound(bench.path);
}

/* Makes a store, adds to it, rolls it up and lets the detail expire. Returns what was acknowledged.
 */
static uint64_t live_through_a_fault(void)
{
	uint64_t stored = 0;

	if (store_open(&bench.options, &bench.store, &bench.err) < 0)
		bench_open();
	for (uint64_t number = 1; number <= 3; number++)
		stored += add_numbered(number) == 0 ? STACKS : 0;
	bench_pass(3 * DAY);
	while (store_maintain(bench.store, &bench.err) != 0)
		continue;
	assert_int_equal(bench_samples(ALL_TIME), stored);
	assert_int_equal(bench_status().rollups_pending, 0);
	bench_close();
	return stored;
}

static void each_write_fails_in_turn(UNUSED void **state)
{
	/* SMOLDER_EVERY_WRITE=1 leaves none out; the stride is prime to a page's two writes. */
	int stride = getenv("SMOLDER_EVERY_WRITE") ? 1 : 3;
	int refused = 0;

	for (int turn = 1;; turn += stride) {
		uint64_t stored;
		int calls;

		bench.time.wall = TEST_EPOCH;
		disk.calls = 0;
		disk.fail_at = turn;
		stored = live_through_a_fault();
		calls = disk.calls;
		disk.fail_at = 0;
		bench_open();
		assert_int_equal(bench_samples(ALL_TIME), stored);
		bench_close();
		assert_file_is_sound(bench.path);
		assert_int_equal(unlink(bench.path), 0);
		refused += stored < 3 * STACKS;
		if (calls < turn)
			break;
	}
	assert_true(refused > 10);
}

static void full_disk_is_reported_and_survived(UNUSED void **state)
{
	bench_open();
	assert_ok(add_numbered(1), &bench.err);
	disk.full = true;
	disk.fail_at = disk.calls + 1;
	assert_int_equal(add_numbered(2), -ENOSPC);
	assert_contains(bench_status().error.message, "is full");
	assert_int_equal(bench_samples(ALL_TIME), STACKS);
	disk.full = false;
	assert_ok(add_numbered(2), &bench.err);
	assert_int_equal(bench_status().error.code, 0);
	assert_int_equal(bench_samples(ALL_TIME), 2 * STACKS);
}

static void error_clears_even_with_nothing_more_to_store(UNUSED void **state)
{
	bench_open();
	disk.fail_at = disk.calls + 1;
	assert_int_equal(add_numbered(0), -EIO);
	assert_int_equal(bench_status().error.code, -EIO);
	bench_pass(10 * SECOND);
	bench_maintain();
	assert_int_equal(bench_status().error.code, 0);
}

static uint64_t bytes_on_disk(void)
{
	static const char *const suffixes[] = { "", "-wal", "-shm" };
	uint64_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		AUTO_FREE char *name = xasprintf("%s%s", bench.path, suffixes[i]);
		struct stat info;

		bytes += stat(name, &info) == 0 ? info.st_size : 0;
	}
	return bytes;
}

static int add_fresh_names(bool collected)
{
	AUTO(bucket)
	struct bucket *bucket = wide_bucket(bench.time.wall, collected, 300, bench.time.wall);

	bench_pass(3 * HOUR);
	return store_add(bench.store, bucket, &bench.err);
}

static void cap_holds_and_the_oldest_goes(UNUSED void **state)
{
	bench.options.max_size = MIB(2);
	bench_open();
	for (int i = 0; i < 120; i++) {
		assert_ok(add_fresh_names(i % 2), &bench.err);
		assert_true(bytes_on_disk() <= MIB(2));
		/* At first with no help from maintenance. */
		while (i > 70 && store_maintain(bench.store, &bench.err) > 0)
			assert_true(bytes_on_disk() <= MIB(2));
	}
	assert_true(bench_status().oldest > TEST_EPOCH + DAY);
	assert_int_equal(bench_samples((struct window){ bench.time.wall - DAY, INT64_MAX }), 2400);

	bench.options.max_size = MIB(1);
	bench_open();
	assert_ok(add_fresh_names(true), &bench.err);
	bench_maintain();
	assert_true(bytes_on_disk() <= MIB(1));
	assert_true(bench_samples(ALL_TIME) >= 300);
}

static void import_too_large_for_the_cap_costs_no_history(UNUSED void **state)
{
	AUTO(bucket) struct bucket *large = wide_bucket(TEST_EPOCH, false, 20000, 1);

	bench.options.max_size = MIB(1);
	bench_open();
	assert_ok(add_numbered(1), &bench.err);
	assert_int_equal(store_add(bench.store, large, &bench.err), -E2BIG);
	assert_contains(bench.err.hint, "--max-size");
	assert_int_equal(bench_samples(ALL_TIME), STACKS);
	assert_true(bytes_on_disk() <= MIB(1));
}

static void cap_holds_against_a_reader_that_never_ends(UNUSED void **state)
{
	sqlite3 *reader;
	int result = 0;

	bench.options.max_size = MIB(2);
	bench_open();
	assert_int_equal(sqlite3_open(bench.path, &reader), SQLITE_OK);
	assert_int_equal(sqlite3_exec(reader, "BEGIN; SELECT * FROM state", NULL, NULL, NULL), 0);
	for (int i = 0; i < 100 && result == 0; i++) {
		result = add_fresh_names(true);
		assert_true(bytes_on_disk() <= MIB(2));
	}
	assert_int_equal(result, -ENOSPC);
	assert_contains(bench_status().error.hint, "keeps reading");
	sqlite3_close(reader);
	assert_ok(add_fresh_names(true), &bench.err);
}

static void assert_refused_untouched(const char *words)
{
	AUTO(buf) struct buf before = {};
	AUTO(buf) struct buf after = {};

	assert_ok(buf_read_file(&before, bench.path, MIB(8), &bench.err), &bench.err);
	assert_int_equal(store_open(&bench.options, &bench.store, &bench.err), -EBADMSG);
	assert_contains(bench.err.message, words);
	assert_ok(buf_read_file(&after, bench.path, MIB(8), &bench.err), &bench.err);
	assert_int_equal(after.size, before.size);
	assert_memory_equal(after.data, before.data, before.size);
}

static void overwrite(off_t offset, const char *text)
{
	AUTO_CLOSE int fd = open(bench.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(pwrite(fd, text, strlen(text), offset), strlen(text));
}

static void foreign_files_are_left_alone(UNUSED void **state)
{
	for (enum store_mode mode = STORE_READ; mode <= STORE_WRITE; mode++) {
		bench.options.mode = mode;
		overwrite(0, "dear diary\n");
		assert_refused_untouched("not a Smolder store");
		unlink(bench.path);
		file_number(bench.path, "CREATE TABLE accounts (id)");
		assert_refused_untouched("not a Smolder store");
		unlink(bench.path);
	}
}

static void newer_and_corrupt_stores_are_left_alone(UNUSED void **state)
{
	bench_open();
	bench_add(wide_bucket(TEST_EPOCH, true, 2000, 0));
	bench_close();
	file_number(bench.path, "PRAGMA user_version = 99");
	assert_refused_untouched("format 99");
	file_number(bench.path, "PRAGMA user_version = 2");
	overwrite(40 * 4096, "not the header of any page");
	assert_refused_untouched("corrupt");
	assert_int_equal(truncate(bench.path, 20 * 4096), 0);
	assert_refused_untouched("corrupt");
}

static uint64_t count_damaged(void)
{
	struct source_request request = { SOURCE_MERGED, KIND_CPU, .window = ALL_TIME };
	AUTO(source_result) struct source_result result = {};

	bench_read(&request, &result);
	vec_for_each(loss, &result.coverage.losses)
		if (strcmp(loss->cause, "damaged") == 0)
			return loss->count;
	return 0;
}

static void add_three_in_one_slot(bool collected)
{
	for (int i = 0; i < 3; i++)
		bench_add(wide_bucket(TEST_EPOCH + i * MINUTE, collected, STACKS + i, i));
}

static void only_the_damaged_bucket_is_lost(UNUSED void **state)
{
	for (int collected = 0; collected < 2; collected++) {
		bench_open();
		add_three_in_one_slot(collected);
		file_number(bench.path, "UPDATE bodies SET stacks = zeroblob(length(stacks))"
					" WHERE id = (SELECT max(id) FROM records)");
		for (int day = 0; day < 10; day += 3) {
			assert_int_equal(bench_samples(ALL_TIME), 2 * STACKS + 1);
			assert_int_equal(count_damaged(), STACKS + 2);
			bench_pass(3 * DAY);
			bench_maintain();
		}
		assert_int_equal(bench_status().damaged_records, 1);
		assert_int_equal(file_number(bench.path, "SELECT min(tier) FROM records"
							 " WHERE parent = 0"),
				 3);
		bench_close();
		assert_int_equal(unlink(bench.path), 0);
		bench.time.wall = TEST_EPOCH;
	}
}

/* The first is met by the next rollup. The others are in no later one's way, and a query meets
 * them. */
static void damaged_rollup_is_made_again_from_its_children(UNUSED void **state)
{
	static const int64_t pauses[] = { 10 * MINUTE, DAY + MINUTE, DAY + MINUTE };

	for (size_t i = 0; i < ARRAY_SIZE(pauses); i++) {
		AUTO_FREE char *damage =
			xasprintf("UPDATE bodies SET totals = zeroblob(length(totals))"
				  " WHERE id IN (SELECT id FROM records WHERE tier > %zu)",
				  i);

		bench_open();
		add_three_in_one_slot(true);
		bench_pass(pauses[i]);
		bench_maintain();
		file_number(bench.path, damage);
		if (i > 0) {
			assert_int_equal(bench_samples(ALL_TIME), 3 * STACKS + 3);
			assert_int_equal(count_damaged(), 0);
		}
		bench_pass(HOUR);
		bench_maintain();
		bench_pass(9 * DAY);
		bench_maintain();
		assert_int_equal(bench_samples(ALL_TIME), 3 * STACKS + 3);
		bench_close();
		assert_int_equal(unlink(bench.path), 0);
		bench.time.wall = TEST_EPOCH;
	}
}

static void second_writer_is_refused_and_a_reader_is_not(UNUSED void **state)
{
	AUTO(store) struct store *second = NULL;
	AUTO(bucket) struct bucket *bucket = wide_bucket(TEST_EPOCH, false, 1, 0);
	struct store_status status;

	bench_open();
	assert_ok(add_numbered(1), &bench.err);
	assert_int_equal(store_open(&bench.options, &second, &bench.err), -EBUSY);
	assert_contains(bench.err.message, "in use");
	bench.options.mode = STORE_READ;
	assert_ok(store_open(&bench.options, &second, &bench.err), &bench.err);
	store_get_status(second, &status);
	assert_int_equal(status.oldest, start_of(1));
	assert_string_equal(status.uuid, bench_status().uuid);
	assert_int_equal(store_add(second, bucket, &bench.err), -EROFS);
}

static void store_is_private_even_if_its_file_was_not(UNUSED void **state)
{
	AUTO_FREE char *log = xasprintf("%s-wal", bench.path);
	struct stat info;

	overwrite(0, "");
	assert_int_equal(chmod(bench.path, 0666), 0);
	bench_open();
	assert_int_equal(stat(bench.path, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
	assert_int_equal(stat(log, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
}

static void unwritable_store_is_explained_and_can_be_read(UNUSED void **state)
{
	uid_t user = geteuid();
	int refusal;
	struct error why;

	bench_open();
	assert_ok(add_numbered(1), &bench.err);
	bench_close();
	assert_int_equal(chmod(bench.path, 0444) | chmod(bench.folder, 0555), 0);
	assert_int_equal(seteuid(user ?: 65534), 0);
	refusal = store_open(&bench.options, &bench.store, &why);
	bench.options.mode = STORE_READ;
	bench_open();
	assert_int_equal(bench_samples(ALL_TIME), STACKS);
	assert_int_equal(seteuid(user) | chmod(bench.folder, 0700), 0);
	assert_int_equal(refusal, -EACCES);
	assert_contains(why.hint, "--db");
}

static void backup_of_a_live_store_is_a_store(UNUSED void **state)
{
	AUTO_FREE char *copy = xasprintf("%s/copy.db", bench.folder);
	struct stat info;

	bench_open();
	assert_ok(add_numbered(1), &bench.err);
	assert_ok(store_backup(bench.store, copy, &bench.err), &bench.err);
	assert_ok(add_numbered(2), &bench.err);
	assert_int_equal(store_backup(bench.store, copy, &bench.err), -EEXIST);
	assert_int_equal(stat(copy, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
	assert_int_equal(file_number(copy, "PRAGMA auto_vacuum"), 2);
	bench.options.path = copy;
	bench_open();
	assert_ok(add_numbered(4), &bench.err);
	assert_int_equal(bench_samples(ALL_TIME), 2 * STACKS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(kill_loses_and_doubles_nothing_acknowledged),
		store_test(each_write_fails_in_turn),
		store_test(full_disk_is_reported_and_survived),
		store_test(error_clears_even_with_nothing_more_to_store),
		store_test(cap_holds_and_the_oldest_goes),
		store_test(import_too_large_for_the_cap_costs_no_history),
		store_test(cap_holds_against_a_reader_that_never_ends),
		store_test(foreign_files_are_left_alone),
		store_test(newer_and_corrupt_stores_are_left_alone),
		store_test(only_the_damaged_bucket_is_lost),
		store_test(damaged_rollup_is_made_again_from_its_children),
		store_test(second_writer_is_refused_and_a_reader_is_not),
		store_test(store_is_private_even_if_its_file_was_not),
		store_test(unwritable_store_is_explained_and_can_be_read),
		store_test(backup_of_a_live_store_is_a_store),
	};

	return cmocka_run_group_tests(tests, install_disk, NULL);
}
