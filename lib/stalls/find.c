#include "stalls/find.h"

#include "stalls/calls.h"
#include "stalls/tell.h"

#define FORGOTTEN_AFTER (2 * MINUTE)

struct followed_thread {
	struct thread_history history;
	/* Where its beats are, within the search of one bucket. */
	size_t first, count;
};

struct stall_finder {
	VEC(struct followed_thread) threads;
	struct map index; /* by tid */
	struct usual_calls calls;
	/* The samples that the last bucket left open, with only their stacks and labels. */
	struct bucket *kept;
	struct episodes last; /* its stalls */
};

typedef VEC(struct beat) beat_vec;

struct stall_finder *stall_finder_new(void)
{
	struct stall_finder *finder = xcalloc(1, sizeof(*finder));

	finder->kept = bucket_new(0, 0);
	return finder;
}

void stall_finder_free(struct stall_finder *finder)
{
	if (!finder)
		return;
	vec_free(&finder->threads);
	map_free(&finder->index);
	usual_calls_free(&finder->calls);
	bucket_free(finder->kept);
	episodes_free(&finder->last);
	free(finder);
}

/* Gives the thread of each sample in turn, and counts it. */
static void count_beats(struct stall_finder *finder, const struct bucket *bucket, id_vec *owners)
{
	vec_for_each(row, &bucket->rows) {
		if (!kind_includes(KIND_WALL, row->kind))
			continue;
		vec_for_each(time, &row->times) {
			bool added;
			struct map_entry *entry = map_insert(&finder->index, time->tid, &added);
			struct followed_thread *thread;

			if (added) {
				entry->value = finder->threads.count;
				vec_push(&finder->threads,
					 { .history = { time->tid, .first_seen = time->start } });
			}
			thread = &finder->threads.items[entry->value];
			thread->history.first_seen = MIN(thread->history.first_seen, time->start);
			thread->count++;
			vec_push(owners, (uint32_t)entry->value);
		}
	}
}

/* Goes through the same samples, and returns where `owners` goes on. `copier` may be NULL. */
static const uint32_t *place_beats(struct stall_finder *finder, const struct bucket *bucket,
				   struct profile_copier *copier, const uint32_t *owners,
				   struct beat *beats)
{
	vec_for_each(row, &bucket->rows) {
		enum wait_cause wait = wait_cause_named(labels_get(&row->labels, "wait"));

		if (!kind_includes(KIND_WALL, row->kind))
			continue;
		vec_for_each(time, &row->times) {
			struct followed_thread *thread = &finder->threads.items[*owners++];

			beats[thread->first + thread->count++] = (struct beat){
				{ time->start, time->start + time->length },
				(double)time->weight,
				&row->labels,
				copier ? profile_copy_stack(copier, time->node) : time->node,
				wait,
				.mark = time->mark,
				.threshold = wait ? row->period : 0,
			};
		}
	}
	return owners;
}

/* Puts each thread's beats together, with their stacks in the bucket's tree. */
static void gather_beats(struct stall_finder *finder, struct bucket *bucket, beat_vec *beats)
{
	AUTO(profile_copier) struct profile_copier copier = { .into = bucket->stacks,
							      .from = finder->kept->stacks };
	AUTO_FREE id_vec owners = {};
	size_t first = 0;

	vec_reserve(&owners, 1);
	count_beats(finder, finder->kept, &owners);
	count_beats(finder, bucket, &owners);
	vec_for_each(thread, &finder->threads) {
		thread->first = first;
		first += thread->count;
		thread->count = 0;
	}
	vec_resize(beats, owners.count);
	place_beats(finder, bucket, NULL,
		    place_beats(finder, finder->kept, &copier, owners.items, beats->items),
		    beats->items);
}

static int compare_beats(const void *left, const void *right)
{
	const struct beat *a = left, *b = right;

	return COMPARE(a->time.from, b->time.from) ?: COMPARE(a->time.to, b->time.to);
}

static void sort_beats(struct beat *beats, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (compare_beats(&beats[i - 1], &beats[i]) > 0) {
			qsort(beats, count, sizeof(*beats), compare_beats);
			return;
		}
	}
}

static int compare_stretches(const void *left, const void *right)
{
	const struct busy_stretch *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->start, b->start);
}

/* By tid, each thread's first stretch. */
static void index_stretches(struct bucket *bucket, struct map *index)
{
	vec_sort(&bucket->stretches, compare_stretches);
	for (size_t i = bucket->stretches.count; i-- > 0;)
		map_insert(index, bucket->stretches.items[i].tid, NULL)->pointer =
			&bucket->stretches.items[i];
}

static void keep_beat(struct bucket *kept, struct profile_copier *copier, uint32_t tid,
		      const struct beat *beat)
{
	size_t row = bucket_row(kept, beat->wait ? KIND_OFFCPU : KIND_CPU, beat->labels,
				beat->threshold);

	vec_push(&kept->rows.items[row].times,
		 { beat->time.from, beat->time.to - beat->time.from, (uint64_t)beat->weight,
		   profile_copy_stack(copier, beat->node), tid, beat->mark });
}

static void forget_threads(struct stall_finder *finder, int64_t before)
{
	size_t kept = 0;

	vec_for_each(thread, &finder->threads) {
		thread->count = 0;
		if (thread->history.last_seen >= before)
			finder->threads.items[kept++] = *thread;
	}
	if (kept == finder->threads.count)
		return;
	finder->threads.count = kept;
	map_clear(&finder->index);
	for (size_t i = 0; i < kept; i++)
		map_insert(&finder->index, finder->threads.items[i].history.tid, NULL)->value = i;
}

/* After a step of the clock, or a bucket that lacks some times, nothing that is known holds. */
static void start_afresh(struct stall_finder *finder)
{
	forget_threads(finder, INT64_MAX);
	bucket_free(finder->kept);
	finder->kept = bucket_new(0, 0);
}

void stalls_find(struct stall_finder *finder, struct bucket *bucket, struct episodes *found)
{
	struct window span = { bucket->start, bucket->start + bucket->length };
	AUTO(bucket) struct bucket *kept = bucket_new(span.to, 0);
	AUTO(profile_copier) struct profile_copier copier = { .into = kept->stacks,
							      .from = bucket->stacks };
	AUTO_FREE beat_vec beats = {};
	AUTO_FREE stall_list stalls = {};
	AUTO(map) struct map stretches = {};

	if (finder->kept->start != span.from)
		start_afresh(finder);
	gather_beats(finder, bucket, &beats);
	usual_calls_note(&finder->calls, bucket->stacks, span, beats.items, beats.count);
	index_stretches(bucket, &stretches);
	vec_for_each(thread, &finder->threads) {
		uint32_t tid = thread->history.tid;
		struct thread_bucket own = { span, bucket->stacks, beats.items + thread->first,
					     thread->count,
					     .stretches = map_pointer(&stretches, tid) };
		size_t open;

		while (own.stretches &&
		       own.stretches + own.stretch_count <= &vec_last(&bucket->stretches) &&
		       own.stretches[own.stretch_count].tid == tid)
			own.stretch_count++;
		sort_beats(own.beats, own.beat_count);
		open = thread_judge(&thread->history, &own, &stalls);
		for (size_t i = own.beat_count - open; i < own.beat_count; i++)
			if (thread->history.rested_at || own.beats[i].time.to >= span.to)
				keep_beat(kept, &copier, tid, &own.beats[i]);
	}
	stalls_tell(&stalls, bucket, &finder->last, found);
	forget_threads(finder, span.to - FORGOTTEN_AFTER);
	bucket_free(finder->kept);
	finder->kept = MOVE(kept);
	if (!bucket->timed)
		start_afresh(finder);
}
