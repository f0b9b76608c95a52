/* What the store's tests share: a folder, a clock that they set, and buckets made from text. */
#pragma once

#include "profile/source.h"
#include "store/store.h"
#include "tests/unit/test.h"

#define TEST_EPOCH  (20000 * DAY)
#define TEST_PERIOD (10 * MILLISECOND)
#define ALL_TIME    ((struct window){ 0, INT64_MAX })

struct bench {
	char folder[256], path[300];
	struct store_options options; /* for the next bench_open() */
	struct store *store;
	struct store_time time;
	struct error err;
};

extern struct bench bench;

/* Each test starts with an empty folder and no store open. */
int bench_setup(void **state);
int bench_teardown(void **state);
#define store_test(name) cmocka_unit_test_setup_teardown(name, bench_setup, bench_teardown)

/* Closes the store first, if it is open. */
void bench_open(void);
void bench_close(void);
void bench_pass(int64_t duration);

/* Lets a second pass, and does all that is then due. */
void bench_maintain(void);
struct store_status bench_status(void);

/* `labels` is "name=value,name=value" and `stack` is "root;leaf". */
void put_stack(struct bucket *bucket, const struct kind *kind, const char *labels,
	       const char *stack, uint64_t samples, uint64_t nanoseconds);

/* One sample with its time, whose node this sets. A wait whose weight is 0 weighs its length, and
 * a tick TEST_PERIOD. */
void put_timed(struct bucket *bucket, const struct kind *kind, const char *labels,
	       const char *stack, struct sample_time time);

/* Ten seconds of CPU samples, one in each of `stacks` stacks whose names depend on `salt`. */
struct bucket *wide_bucket(int64_t start, bool collected, unsigned int stacks, uint64_t salt);

/* As above, but from few names: the stacks are "row_R;column_C", for `side` of each. */
struct bucket *square_bucket(int64_t start, bool collected, unsigned int side);

/* Stores it and frees it. */
void bench_add(struct bucket *bucket);

void bench_read(const struct source_request *request, struct source_result *result);

/* Reads the stacks, and checks that they add up to the totals. */
uint64_t bench_samples(struct window window);

/* The node of a stack, or PROFILE_NONE. */
uint32_t find_stack(const struct profile *profile, const char *stack);

/* With SQLite alone: the first column of a statement's first row. */
int64_t file_number(const char *path, const char *sql);
void assert_file_is_sound(const char *path);
void copy_file(const char *from, const char *to);
