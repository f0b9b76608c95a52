#include "tests/unit/store_support.h"

#include <fcntl.h>
#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>

#include "tests/unit/documents.h"

struct bench bench;

static struct store_time read_clock(void)
{
	return bench.time;
}

int bench_setup(UNUSED void **state)
{
	bench = (struct bench){ .time = { TEST_EPOCH, HOUR, 1 } };
	/* In memory where possible: the tests commit thousands of times. */
	snprintf(bench.folder, sizeof(bench.folder), "%s/smolder-store-XXXXXX",
		 access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
	if (!mkdtemp(bench.folder))
		return -1;
	snprintf(bench.path, sizeof(bench.path), "%s/a b?.db", bench.folder);
	bench.options = (struct store_options){ bench.path, STORE_WRITE, .clock = read_clock };
	return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

int bench_teardown(UNUSED void **state)
{
	bench_close();
	return nftw(bench.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void bench_close(void)
{
	store_free(MOVE(bench.store));
}

void bench_open(void)
{
	bench_close();
	assert_ok(store_open(&bench.options, &bench.store, &bench.err), &bench.err);
}

void bench_pass(int64_t duration)
{
	bench.time.wall += duration;
	bench.time.uptime += duration;
}

void bench_maintain(void)
{
	int more = 1;

	bench_pass(SECOND);
	for (int steps = 0; more; steps++) {
		assert_true(steps < 100000);
		assert_ok((more = store_maintain(bench.store, &bench.err)), &bench.err);
	}
}

struct store_status bench_status(void)
{
	struct store_status status;

	store_get_status(bench.store, &status);
	return status;
}

static struct bucket_row *put_entry(struct bucket *bucket, const struct kind *kind,
				    const char *labels, const char *stack, uint64_t samples,
				    uint64_t nanoseconds)
{
	size_t row;
	AUTO(labels) struct labels set = {};
	AUTO_FREE char *copy = xstrdup(labels);
	uint32_t node = PROFILE_ROOT;

	for (char *rest = *copy ? copy : NULL; rest;) {
		const char *name = strsep(&rest, "=");

		labels_set(&set, name, strsep(&rest, ","));
	}
	for (size_t length; *stack; stack += length + (stack[length] == ';')) {
		length = strcspn(stack, ";");
		node = profile_child(
			bucket->stacks, node,
			profile_frame_named(bucket->stacks, stack, length, FRAME_USER));
	}
	row = bucket_row(bucket, kind, &set, TEST_PERIOD);
	bucket_add(bucket, row, (struct bucket_entry){ node, samples, .weight = nanoseconds });
	return &bucket->rows.items[row];
}

void put_stack(struct bucket *bucket, const struct kind *kind, const char *labels,
	       const char *stack, uint64_t samples, uint64_t nanoseconds)
{
	put_entry(bucket, kind, labels, stack, samples, nanoseconds);
}

void put_timed(struct bucket *bucket, const struct kind *kind, const char *labels,
	       const char *stack, struct sample_time time)
{
	struct bucket_row *row;

	time.weight = time.weight ?: (uint64_t)(time.length ?: TEST_PERIOD);
	row = put_entry(bucket, kind, labels, stack, 1, time.weight);
	time.node = vec_last(&row->entries).node;
	vec_push(&row->times, time);
	bucket->timed = true;
}

struct bucket *wide_bucket(int64_t start, bool collected, unsigned int stacks, uint64_t salt)
{
	struct bucket *bucket = bucket_new(start, 10 * SECOND);
	char stack[100];

	bucket->collected = collected;
	for (unsigned int i = 0; i < stacks; i++) {
		snprintf(stack, sizeof(stack), "main;part_%u;leaf_%u_%llu", i % 10, i,
			 (unsigned long long)salt);
		put_stack(bucket, KIND_CPU, "service=wide", stack, 1, TEST_PERIOD);
	}
	return bucket;
}

static uint32_t numbered_frame(struct profile *stacks, const char *word, unsigned int number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_%u", word, number);
	return profile_frame(stacks, &(struct frame){ name });
}

struct bucket *square_bucket(int64_t start, bool collected, unsigned int side)
{
	struct bucket *bucket = bucket_new(start, 10 * SECOND);
	struct profile *stacks = bucket->stacks;
	size_t row = bucket_row(bucket, KIND_CPU, &(struct labels){}, TEST_PERIOD);

	bucket->collected = collected;
	for (unsigned int i = 0; i < side; i++)
		numbered_frame(stacks, "column", i);
	for (unsigned int i = 0; i < side; i++) {
		uint32_t top =
			profile_child(stacks, PROFILE_ROOT, numbered_frame(stacks, "row", i));

		for (uint32_t column = 0; column < side; column++)
			bucket_add(bucket, row,
				   (struct bucket_entry){ profile_child(stacks, top, column), 1,
							  TEST_PERIOD });
	}
	return bucket;
}

void bench_add(struct bucket *bucket)
{
	int result = store_add(bench.store, bucket, &bench.err);

	bucket_free(bucket);
	assert_ok(result, &bench.err);
}

void bench_read(const struct source_request *request, struct source_result *result)
{
	assert_ok(source_read(store_source(bench.store), request, result, &bench.err), &bench.err);
}

uint64_t bench_samples(struct window window)
{
	AUTO(source_result) struct source_result result = {};

	bench_read(&(struct source_request){ SOURCE_MERGED, KIND_WALL, .window = window }, &result);
	assert_int_equal(profile_total(result.stacks).samples, result.total.samples);
	assert_true(profile_total(result.stacks).weight == result.total.weight);
	return result.total.samples;
}

uint32_t find_stack(const struct profile *profile, const char *stack)
{
	AUTO_FREE char *copy = xstrdup(stack);
	uint32_t node = PROFILE_ROOT;

	for (char *rest = *copy ? copy : NULL; rest && node != PROFILE_NONE;)
		node = profile_find_child(
			profile, node,
			find_by_name(profile, &(struct frame){ strsep(&rest, ";") }));
	return node;
}

int64_t file_number(const char *path, const char *sql)
{
	sqlite3_stmt *statement;
	sqlite3 *db;
	int64_t value;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK);
	value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
	sqlite3_close(db);
	return value;
}

void assert_file_is_sound(const char *path)
{
	assert_true(file_number(path, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
}

void copy_file(const char *from, const char *to)
{
	AUTO(buf) struct buf bytes = {};
	AUTO_CLOSE int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_ok(buf_read_file(&bytes, from, MIB(64), &bench.err), &bench.err);
	assert_ok(buf_write_fd(&bytes, fd, &bench.err), &bench.err);
}
