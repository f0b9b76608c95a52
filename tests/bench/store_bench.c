/* Fills a store with a modelled host's history, or a baseline table with its samples, and times
 * queries. Each command prints one JSON object; store.py runs them. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/text.h"
#include "profile/source.h"
#include "store/db.h"
#include "store/store.h"
#include "tests/bench/store_driver.h"
#include "tests/bench/store_host.h"

/* Midday, so that a month holds as many loose hours as it does on average. */
#define END (20000 * DAY + 12 * HOUR + 32 * MINUTE + 30 * SECOND)

/* In a bucket that stands for an hour or a day: enough that its rollup is thinned as usual. */
#define COARSE_SAMPLES 60000

struct filling {
	const struct host *host;
	struct store *store;
	uint64_t seed;
	double start_memory, peak_memory;
	int64_t longest_step, add_time, buckets;
};

static void add(struct filling *filling, int64_t length)
{
	bool real = length == HOST_BUCKET;
	struct bucket *bucket = host_bucket(filling->host, driver_now, length,
					    real ? filling->host->samples :
						   COARSE_SAMPLES / (length < HOUR ? 2 : 1),
					    &filling->seed);
	int64_t began = cpu_time();

	driver_now += length;
	must(store_add(filling->store, bucket, &driver_error));
	filling->add_time += real ? cpu_time() - began : 0;
	filling->buckets += real;
	bucket_free(bucket);
	/* No collector makes a bucket that large, but the rollups that follow it are real. */
	if (!real)
		forget_peak_memory();
	for (int more = 1; more;) {
		began = cpu_time();
		more = must(store_maintain(filling->store, &driver_error));
		filling->longest_step = MAX(filling->longest_step, cpu_time() - began);
	}
	filling->peak_memory = MAX(filling->peak_memory, memory("VmHWM:") - filling->start_memory);
}

/* Ten-second buckets fill the last `hours`, and the hour where a day's query starts. */
static int64_t next_length(int64_t hours)
{
	int64_t hour = time_floor(driver_now, HOUR);

	if (hour >= time_floor(END, HOUR) - hours * HOUR || hour == time_floor(END - DAY, HOUR))
		return HOST_BUCKET;
	/* With less exact data an hour, a day's query would find it cheap to read those. */
	if (hour > END - 2 * DAY)
		return HOUR / 3;
	return driver_now % DAY == 0 && driver_now + DAY < END - 8 * DAY ? DAY : HOUR;
}

static void fill(const char *path, const struct host *host, int64_t days, int64_t hours)
{
	struct filling filling = { .host = host, .start_memory = memory("VmRSS:") };
	struct store_options options = { path, STORE_WRITE, .clock = read_clock };

	driver_now =
		days ? time_floor(END - days * DAY, DAY) : time_floor(END, HOUR) - hours * HOUR;
	must(store_open(&options, &filling.store, &driver_error));
	while (driver_now < END && (days || driver_now < time_floor(END, HOUR) + HOST_BUCKET))
		add(&filling, next_length(hours));
	store_free(filling.store);
	printf("{\"memory\":%.0f,\"add\":%g,\"longest_step\":%g,\"samples_a_bucket\":%u}\n",
	       filling.peak_memory, to_seconds(filling.add_time / MAX(filling.buckets, 1)),
	       to_seconds(filling.longest_step), host->samples);
}

static void query(const char *path, int64_t minutes)
{
	AUTO(store) struct store *store = NULL;
	struct source_request request = { .detail = SOURCE_MERGED, .kind = KIND_CPU };
	struct store_status status;
	int64_t best = INT64_MAX;
	uint64_t samples = 0;
	size_t nodes = 0;

	must(store_open(&(struct store_options){ path, .clock = read_clock }, &store,
			&driver_error));
	store_get_status(store, &status);
	request.window = (struct window){ status.newest - minutes * MINUTE, status.newest };
	for (int i = 0; i < 3; i++) {
		AUTO(source_result) struct source_result result = {};
		int64_t began = cpu_time();

		must(source_read(store_source(store), &request, &result, &driver_error));
		best = MIN(best, cpu_time() - began);
		samples = profile_total(result.stacks).samples;
		if (samples != result.total.samples)
			must(error_set(&driver_error, -EIO,
				       "the stacks do not add up to the totals"));
		nodes = result.stacks->nodes.count;
	}
	printf("{\"seconds\":%g,\"samples\":%llu,\"nodes\":%zu}\n", to_seconds(best),
	       (unsigned long long)samples, nodes);
}

static void fill_baseline(struct db *db, const struct host *host, int64_t buckets)
{
	AUTO_FREE sample_vec drawn = {};
	uint64_t seed = 0;

	db_script(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
		      "CREATE TABLE samples (time, labels, stack, count,"
		      " PRIMARY KEY (time, labels, stack)) WITHOUT ROWID");
	for (int64_t time = 0; time < buckets; time++) {
		host_draw(host, host->samples, &seed, &drawn);
		for (size_t i = 0, from = 0; i < drawn.count; i++) {
			uint64_t set = drawn.items[i] >> 40;

			if (i + 1 < drawn.count && drawn.items[i + 1] == drawn.items[i])
				continue;
			db_run(db, "INSERT INTO samples VALUES (?,?,?,?)",
			       DB_INT(END / SECOND + time * 10), DB_INT(set),
			       DB_INT((drawn.items[i] - (set << 40)) * host->services +
				      set % host->services),
			       DB_INT(i + 1 - from));
			from = i + 1;
		}
	}
	db_run(db, "COMMIT");
}

/* It is spared the stacks themselves: neither storing them nor making a tree of them counts. */
static void baseline(const char *path, const struct host *host, int64_t minutes)
{
	AUTO(db) struct db *db = NULL;
	sqlite3_stmt *sums;
	int64_t began;
	int64_t samples = 0;

	must(db_open(path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &db, &driver_error));
	fill_baseline(db, host, minutes * MINUTE / HOST_BUCKET);
	began = cpu_time();
	sums = db_query(db, "SELECT stack, sum(count) FROM samples WHERE time >= 0 GROUP BY stack");
	while (db_next(db, sums))
		samples += sqlite3_column_int64(sums, 1);
	must(db_end(db, &driver_error));
	printf("{\"seconds\":%g,\"samples\":%lld}\n", to_seconds(cpu_time() - began),
	       (long long)samples);
}

struct importer {
	struct store *store;
	struct bucket *bucket;
	atomic_bool done;
};

static void *import_and_roll_up(void *context)
{
	struct importer *importer = context;
	struct error failure;
	int result = store_add(importer->store, importer->bucket, &failure);

	/* Rollups start once imports pause. */
	usleep(400000);
	while (result >= 0 && (result = store_maintain(importer->store, &failure)) > 0)
		continue;
	if (result < 0)
		driver_error = failure;
	must(result);
	importer->done = true;
	return NULL;
}

/* Stores empty buckets all through a large import and its rollups, and finds the longest wait. */
static void import(const char *path, const struct host *host, uint64_t samples)
{
	uint64_t seed = 0;
	struct importer importer = { .bucket = host_bucket(host, clock_wall() - 3 * DAY, DAY,
							   samples, &seed) };
	int64_t began = cpu_time();
	int64_t longest = 0;
	size_t stacks = 0;
	pthread_t thread;

	importer.bucket->collected = false;
	must(store_open(&(struct store_options){ path, .mode = STORE_WRITE }, &importer.store,
			&driver_error));
	pthread_create(&thread, NULL, import_and_roll_up, &importer);
	while (!importer.done) {
		AUTO(bucket) struct bucket *bucket = bucket_new(clock_wall(), SECOND);
		int64_t asked = cpu_time();

		bucket->collected = true;
		must(store_add(importer.store, bucket, &driver_error));
		longest = MAX(longest, cpu_time() - asked);
		usleep(20000);
	}
	pthread_join(thread, NULL);
	vec_for_each(row, &importer.bucket->rows)
		stacks += row->entries.count;
	printf("{\"seconds\":%g,\"longest_wait\":%g,\"stacks\":%zu}\n",
	       to_seconds(cpu_time() - began), to_seconds(longest), stacks);
	bucket_free(importer.bucket);
	store_free(importer.store);
}

int main(int argc, char **argv)
{
	const struct host *host = argc >= 5 ? host_find(argv[3]) : NULL;

	driver_now = END;
	if (argc == 6 && host && text_equal(argv[1], "fill")) {
		fill(argv[2], host, strtoll(argv[4], NULL, 10), strtoll(argv[5], NULL, 10));
	} else if (argc == 5 && host && text_equal(argv[1], "baseline")) {
		baseline(argv[2], host, strtoll(argv[4], NULL, 10));
	} else if (argc == 5 && host && text_equal(argv[1], "import")) {
		import(argv[2], host, strtoull(argv[4], NULL, 10));
	} else if (argc == 4 && text_equal(argv[1], "query")) {
		query(argv[2], strtoll(argv[3], NULL, 10));
	} else {
		fputs("usage: store_bench fill FILE HOST DAYS HOURS | baseline FILE HOST MINUTES |"
		      " import FILE HOST SAMPLES | query FILE MINUTES\n",
		      stderr);
		return 2;
	}
	return 0;
}
