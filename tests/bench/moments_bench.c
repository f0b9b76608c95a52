/* Stores a modelled host's buckets twice, with fine times and without, and asks for a heatmap and a
 * flame graph of them. It prints one JSON object; moments.py runs it. */
#include <stdio.h>

#include "api/api.h"
#include "profile/codec.h"
#include "stalls/find.h"
#include "tests/bench/store_driver.h"
#include "tests/bench/store_host.h"

#define START		 (20000 * DAY + 32 * MINUTE + 30 * SECOND)
#define THREADS_IN_A_ROW 4
#define ROUNDS		 5

struct side {
	struct store *store;
	struct stall_finder *finder; /* NULL without fine times */
	int64_t spent;
};

static int compare_starts(const void *left, const void *right)
{
	const struct sample_time *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* Ticks fall anywhere, which is the worst for the store, and come in order, as from the kernel. */
static void add_times(struct bucket *bucket, uint64_t *seed)
{
	uint32_t tid = 100000;

	bucket->timed = true;
	vec_for_each(row, &bucket->rows) {
		vec_for_each(entry, &row->entries) {
			for (uint64_t i = 0; i < entry->samples; i++) {
				struct sample_time time = { bucket->start, .node = entry->node,
							    .weight = entry->weight /
								      entry->samples };

				*seed = hash_bytes(seed, sizeof(*seed), 0);
				if (row->kind == KIND_CPU) {
					time.start += (int64_t)(*seed % bucket->length);
					time.tid = tid + (*seed >> 48) % THREADS_IN_A_ROW;
				} else {
					time.length = (int64_t)time.weight;
					time.tid = ++tid + THREADS_IN_A_ROW;
				}
				vec_push(&row->times, time);
			}
		}
		vec_sort(&row->times, compare_starts);
		tid += 2 * THREADS_IN_A_ROW;
	}
}

/* All that happens to a bucket once the collector has filled it. */
static void pass_on(struct side *side, const struct bucket *filled)
{
	AUTO(bucket) struct bucket *bucket = NULL;
	AUTO(buf) struct buf bytes = {};
	int64_t began = cpu_time();

	bucket_encode(filled, &bytes);
	must(bucket_decode(bytes.data, bytes.size, &bucket, &driver_error));
	if (side->finder)
		stalls_find(side->finder, bucket, &bucket->episodes);
	must(store_add(side->store, bucket, &driver_error));
	while (must(store_maintain(side->store, &driver_error)))
		;
	side->spent += cpu_time() - began;
}

static double time_route(struct store *store, const char *path, const char *format)
{
	AUTO_FREE char *from = xasprintf("%lld", (long long)(START / SECOND));
	struct api_param params[] = { { "from", from }, { "format", format } };
	struct api api = { store_source(store), .store = store };
	int64_t best = INT64_MAX;

	for (int i = 0; i < ROUNDS; i++) {
		struct api_request request = { API_GET,
					       path,
					       { params, 2, 2 },
					       .now = driver_now,
					       .budget = budget_start(MINUTE, GIB(2)) };
		AUTO(api_reply) struct api_reply reply = {};
		const struct api_route *route;
		int64_t spent = -cpu_time();

		must(api_route(NULL, &request, &route, &driver_error));
		must(route->handler(&api, &request, &reply, &driver_error));
		spent += cpu_time();
		best = MIN(best, spent);
	}
	return to_seconds(best);
}

int main(int argc, char **argv)
{
	const struct host *host = argc == 5 ? host_find(argv[1]) : NULL;
	struct side sides[2] = { {}, { .finder = stall_finder_new() } };
	uint64_t seed = 1, samples = 0;

	driver_now = START;
	if (!host) {
		fputs("usage: moments_bench HOST MINUTES PLAIN_STORE TIMED_STORE\n", stderr);
		exit(2);
	}
	for (int i = 0; i < 2; i++)
		must(store_open(
			&(struct store_options){ argv[3 + i], STORE_WRITE, .clock = read_clock },
			&sides[i].store, &driver_error));
	while (driver_now < START + strtol(argv[2], NULL, 10) * MINUTE) {
		AUTO(bucket) struct bucket *bucket =
			host_bucket(host, driver_now, HOST_BUCKET, host->samples, &seed);

		driver_now += HOST_BUCKET;
		samples += host->samples;
		pass_on(&sides[0], bucket);
		add_times(bucket, &seed);
		pass_on(&sides[1], bucket);
	}
	printf("{\"samples\": %llu, \"plain\": %g, \"timed\": %g, \"heatmap\": [%g, %g],"
	       " \"flame\": [%g, %g]}\n",
	       (unsigned long long)samples, to_seconds(sides[0].spent), to_seconds(sides[1].spent),
	       time_route(sides[1].store, "/api/v1/heatmap", "json"),
	       time_route(sides[1].store, "/api/v1/heatmap", "svg"),
	       time_route(sides[1].store, "/api/v1/profile", "json"),
	       time_route(sides[1].store, "/api/v1/profile", "svg"));
	for (int i = 0; i < 2; i++)
		store_free(sides[i].store);
	stall_finder_free(sides[1].finder);
	return 0;
}
