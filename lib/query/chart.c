#include "query/chart.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "query/scan.h"

#define MAX_THREADS 2000

struct chart_builder {
	const struct scan *scan;
	struct capture *capture;
	struct map ends; /* the lane whose sample of a node ends or starts at a time */
	uint32_t nameless;
};

static const struct labels *labels_of(const struct chart_builder *builder,
				      const struct source_sample *sample)
{
	return &builder->scan->groups.items[sample->group].labels;
}

static uint64_t edge_key(const struct source_sample *sample, int64_t time)
{
	return hash_bytes(&time, sizeof(time), (uint64_t)sample->group << 32 | sample->node);
}

static size_t find_lane(struct chart_builder *builder, const struct source_sample *sample,
			uint32_t tid)
{
	const struct labels *labels = labels_of(builder, sample);

	return capture_thread(builder->capture,
			      (uint32_t)strtoul(labels_get(labels, "pid"), NULL, 10), tid,
			      labels_get(labels, "comm"), labels_get(labels, "thread"));
}

/* A sample with no length stands for its weight from then on. */
static void add_sample(struct chart_builder *builder, const struct source_sample *sample,
		       size_t lane)
{
	struct capture *capture = builder->capture;
	int64_t to = sample->time.to > sample->time.from ?
			     sample->time.to :
			     sample->time.from + (int64_t)sample->weight;
	int64_t offset = MAX(sample->time.from - capture->start, 0);

	to = MIN(to - capture->start, capture->length);
	if (to > offset)
		capture_add(
			capture, lane,
			(struct capture_sample){
				offset, to - offset, sample->node,
				wait_cause_named(labels_get(labels_of(builder, sample), "wait")) });
}

/* A thread that never woke in a bucket has no id there. It goes on in the lane where the same wait
 * reached the bucket's edge, and otherwise gets a lane of its own. */
static void add_sleepers(struct chart_builder *builder, const struct source_sample *sample)
{
	long threads = lround(sample->weight / (double)(sample->time.to - sample->time.from));

	for (long i = 0; i < MAX(threads, 1) && builder->capture->threads.count <= MAX_THREADS;
	     i++) {
		const struct map_entry *known =
			map_find(&builder->ends, edge_key(sample, sample->time.from) + i) ?:
				map_find(&builder->ends, edge_key(sample, sample->time.to) + i);
		size_t lane = known ? known->value :
				      find_lane(builder, sample, UINT32_MAX - builder->nameless++);

		map_insert(&builder->ends, edge_key(sample, sample->time.to) + i, NULL)->value =
			lane;
		add_sample(builder, sample, lane);
	}
}

/* Threads with one edge get the keys that follow each other. */
static void note_edge(struct chart_builder *builder, const struct source_sample *sample,
		      int64_t time, size_t lane)
{
	uint64_t key = edge_key(sample, time);

	while (map_find(&builder->ends, key))
		key++;
	map_insert(&builder->ends, key, NULL)->value = lane;
}

static int compare_samples(const void *left, const void *right)
{
	const struct source_sample *a = left, *b = right;

	return COMPARE(!a->tid, !b->tid) ?: COMPARE(a->time.from, b->time.from);
}

static void add_samples(struct chart_builder *builder, struct source_result *result)
{
	struct capture *capture = builder->capture;

	vec_sort(&result->timed, compare_samples);
	vec_for_each(sample, &result->timed) {
		size_t lane;

		if (!sample->tid) {
			add_sleepers(builder, sample);
			continue;
		}
		lane = find_lane(builder, sample, sample->tid);
		add_sample(builder, sample, lane);
		if (sample->time.to > sample->time.from) {
			note_edge(builder, sample, sample->time.from, lane);
			note_edge(builder, sample, sample->time.to, lane);
		}
		if (!*labels_get(labels_of(builder, sample), "wait") && sample->weight > 0)
			capture->frequency = (uint32_t)lround((double)SECOND / sample->weight);
	}
	vec_for_each(thread, &capture->threads)
		if (thread->tid > UINT32_MAX - builder->nameless)
			thread->tid = 0;
	if (!capture->frequency && result->coverage.period)
		capture->frequency = (uint32_t)MAX(SECOND / result->coverage.period, 1);
}

/* The end of a bucket cuts each wait in two. */
static void join_waits(struct capture_thread *thread)
{
	size_t kept = 0;

	vec_for_each(sample, &thread->samples) {
		struct capture_sample *last = kept ? &thread->samples.items[kept - 1] : NULL;

		if (last && last->wait && last->wait == sample->wait &&
		    last->node == sample->node && last->offset + last->duration == sample->offset)
			last->duration += sample->duration;
		else
			thread->samples.items[kept++] = *sample;
	}
	thread->samples.count = kept;
}

int query_chart(struct source *source, struct query *query, struct query_chart *ret,
		struct error *err)
{
	AUTO(scan) struct scan scan = { .query = query,
					.window = query->window,
					.detail = SOURCE_TIMED };
	struct chart_builder builder = { .scan = &scan };
	const struct source_coverage *coverage = &scan.result.coverage;

	if (query_group_by(query, "pid,comm,thread,wait", err) < 0 ||
	    scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	if (coverage->coarse && !scan.result.timed.count) {
		error_fill(err, -ENOENT, "the samples of that time have no fine times");
		return error_hint(err, "ask a host's own daemon about its last 48 hours");
	}
	builder.capture = ret->capture = capture_new();
	profile_free(ret->capture->stacks);
	ret->capture->stacks = MOVE(scan.result.stacks);
	ret->capture->start = query->window.from;
	ret->capture->length = query->window.to - query->window.from;
	vec_for_each(loss, &coverage->losses)
		ret->capture->lost += loss->count;
	add_samples(&builder, &scan.result);
	map_free(&builder.ends);
	capture_finish(ret->capture);
	vec_for_each(thread, &ret->capture->threads)
		join_waits(thread);
	scan_take_extent(&scan, (struct profile_sum){}, &ret->extent);
	if (ret->capture->threads.count <= MAX_THREADS)
		return 0;
	error_fill(err, -EINVAL, "the selection has over %d threads", MAX_THREADS);
	return error_hint(err, "choose a process or a service, as with match={pid=\"4242\"}");
}
