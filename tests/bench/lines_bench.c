/* Replays a real program's samples into a store, with their lines or without, for lines.py.
 *
 *   lines_bench PPROF STORE with|without START BUCKETS SAMPLES
 *
 * START is in Unix seconds, and SAMPLES is the number in each bucket. The samples are taken in a
 * random order, and again in another if there are too few. It prints one JSON object. */
#include <stdio.h>

#include "base/text.h"
#include "formats/format.h"
#include "profile/codec.h"
#include "profile/namesakes.h"
#include "profile/source.h"
#include "store/store.h"
#include "tests/bench/store_driver.h"

#define BUCKET	(10 * SECOND)
#define PERIOD	(SECOND / 49)
#define BEST_OF 5

struct sample_pool {
	struct document document;
	id_vec nodes; /* one for each sample */
	size_t next;
};

static void read_pool(const char *path, bool with_lines, struct sample_pool *pool)
{
	AUTO(buf) struct buf bytes = {};
	const struct profile *stacks;
	AUTO_FREE uint32_t *merged = NULL;

	must(buf_read_file(&bytes, path, GIB(1), &driver_error));
	must(format_read(bytes.data, bytes.size, &(struct read_options){ .lines = true },
			 &pool->document, &driver_error));
	stacks = pool->document.profile;
	for (uint32_t i = 0; i < stacks->nodes.count; i++)
		for (uint64_t n = 0; n < stacks->nodes.items[i].samples; n++)
			vec_push(&pool->nodes, i);
	merged = profile_settle(pool->document.profile, with_lines);
	for (size_t i = 0; merged && i < pool->nodes.count; i++)
		pool->nodes.items[i] = merged[pool->nodes.items[i]];
}

static uint32_t draw(struct sample_pool *pool)
{
	size_t at = pool->next++ % pool->nodes.count;
	size_t pick =
		at + hash_bytes(&pool->next, sizeof(pool->next), 0) % (pool->nodes.count - at);
	uint32_t node = pool->nodes.items[pick];

	pool->nodes.items[pick] = pool->nodes.items[at];
	return pool->nodes.items[at] = node;
}

/* As the collector makes it, and as the server gets it. */
static struct bucket *next_bucket(struct sample_pool *pool, int64_t samples)
{
	AUTO(bucket) struct bucket *made = bucket_new(driver_now, BUCKET);
	AUTO(profile_copier) struct profile_copier copier = { made->stacks,
							      .from = pool->document.profile };
	AUTO(labels) struct labels labels = {};
	AUTO(buf) struct buf message = {};
	struct bucket *received;
	size_t row;

	made->collected = made->timed = true;
	labels_set(&labels, "service", "replayed");
	row = bucket_row(made, KIND_CPU, &labels, PERIOD);
	for (int64_t i = 0; i < samples; i++) {
		uint32_t node = profile_copy_stack(&copier, draw(pool));

		bucket_add(made, row, (struct bucket_entry){ node, 1, .weight = PERIOD });
		vec_push(&made->rows.items[row].times,
			 { made->start + i * BUCKET / samples, .weight = PERIOD, .node = node,
			   .tid = 1 });
	}
	bucket_encode(made, &message);
	must(bucket_decode(message.data, message.size, &received, &driver_error));
	return received;
}

static double query_seconds(struct store *store, struct window window, bool lines)
{
	const struct source_request request = { SOURCE_MERGED, KIND_CPU, window, .lines = lines };
	int64_t best = INT64_MAX;

	for (int i = 0; i < BEST_OF; i++) {
		AUTO(source_result) struct source_result result = {};
		int64_t began = cpu_time();

		must(source_read(store_source(store), &request, &result, &driver_error));
		best = MIN(best, cpu_time() - began);
	}
	return (double)best / SECOND;
}

int main(int argc, char **argv)
{
	static struct sample_pool pool;
	AUTO(store) struct store *store = NULL;
	struct window all;
	double before;
	int64_t began;

	if (argc != 7)
		return 2;
	read_pool(argv[1], text_equal(argv[3], "with"), &pool);
	all.from = driver_now = strtoll(argv[4], NULL, 10) * SECOND;
	forget_peak_memory();
	before = memory("VmRSS:");
	began = cpu_time();
	must(store_open(&(struct store_options){ argv[2], STORE_WRITE, .clock = read_clock },
			&store, &driver_error));
	for (int64_t left = strtoll(argv[5], NULL, 10); left >= 0; left--) {
		AUTO(bucket) struct bucket *bucket =
			left ? next_bucket(&pool, strtoll(argv[6], NULL, 10)) : NULL;

		driver_now += BUCKET;
		if (bucket)
			must(store_add(store, bucket, &driver_error));
		while (must(store_maintain(store, &driver_error)))
			;
	}
	all.to = driver_now;
	printf("{\"cpu\": %g, \"memory\": %g", (double)(cpu_time() - began) / SECOND,
	       memory("VmHWM:") - before);
	printf(", \"query\": %g", query_seconds(store, all, false));
	printf(", \"query_lines\": %g}\n", query_seconds(store, all, true));
	return 0;
}
