#include "stalls/tell.h"

#include "base/text.h"
#include "languages/language.h"
#include "languages/waits.h"
#include "profile/codec.h"
#include "stalls/cause.h"

/* Of one bucket. */
#define KEPT_OF_A_SORT 12
#define KEPT_IN_ALL    48

#define FEW_TICKS  (45.0 * MILLISECOND)
#define SMALL_PART 0.15

struct told_stall {
	const struct stall *stall;
	const struct stall_cause *cause;
	const struct labels *labels;
	uint32_t node;
	uint32_t cause_node; /* of the heaviest sample that has its cause */
	uint64_t sort;
	/* The longest of the stalls of one sort that overlap counts for them all. */
	uint32_t occurrences;
	uint32_t rank; /* within its sort */
};

typedef VEC(struct told_stall) told_vec;

/* Finds the stack that most of some weighted stacks go through. */
struct vote {
	const struct profile *stacks;
	struct map weights; /* by node, of all the stacks that go through it */
	uint64_t total;
};

static void vote_for(struct vote *vote, uint32_t node, uint64_t weight)
{
	vote->total += weight;
	for (; node != PROFILE_ROOT; node = vote->stacks->nodes.items[node].parent)
		map_insert(&vote->weights, node, NULL)->value += weight;
}

/* The deepest node with over half of the weight. If there is none, it is the deepest of the
 * heaviest. Of two nodes in one stack, the deeper has the higher number. */
static uint32_t vote_count(struct vote *vote)
{
	uint32_t best = PROFILE_ROOT;
	uint64_t needed = 0;

	map_for_each(entry, &vote->weights)
		needed = MAX(needed, entry->value);
	needed = needed > vote->total / 2 ? vote->total / 2 + 1 : needed;
	map_for_each(entry, &vote->weights)
		if (entry->value >= needed)
			best = MAX(best, (uint32_t)entry->key);
	map_free(&vote->weights);
	vote->total = 0;
	return best;
}

/* Any long stretch on a busy machine has some time in the run queue. That is its cause only if the
 * thread did little else: less than a few ticks show, or a small part of the whole. */
static const struct beat *find_cause(const struct stall *stall)
{
	const struct beat *heaviest[WAIT_CAUSE_COUNT + 1] = {};
	double weights[WAIT_CAUSE_COUNT + 1] = {};
	double queued = 0, all = 0;
	size_t best = WAIT_RUNQUEUE;

	for (const struct beat *beat = stall->beats; beat < stall->beats + stall->beat_count;
	     beat++) {
		size_t cause = beat->mark == MARK_THROTTLED ? WAIT_CAUSE_COUNT : beat->wait;

		if (beat->is_rest && !beat->holds_loop && stall->beat_count > 1)
			continue;
		*(cause == WAIT_RUNQUEUE ? &queued : &weights[cause]) += beat_time(beat);
		all += beat_time(beat);
		if (!heaviest[cause] || beat_time(beat) > beat_time(heaviest[cause]))
			heaviest[cause] = beat;
		best = weights[cause] > weights[best] ? cause : best;
	}
	if (queued > all / 2 && all - queued < MAX(FEW_TICKS, SMALL_PART * all))
		best = WAIT_RUNQUEUE;
	return heaviest[best] ?: stall->beats;
}

/* Threads of one service that stall in one function are one sort. */
static uint64_t find_sort(struct profile *stacks, const struct told_stall *told)
{
	uint64_t sort =
		hash_string(labels_get(told->labels, "service"), hash_string(told->cause->name, 0));
	uint32_t named;

	if (told->cause->strikes_anywhere)
		return sort;
	named = stall_named_node(stacks, told->node);
	if (named == PROFILE_ROOT)
		return hash_string(labels_get(told->labels, "thread"), sort);
	return hash_string(frame_plain_name(profile_node_frame(stacks, named)), sort);
}

static struct told_stall describe(const struct stall *stall, struct profile *stacks)
{
	const struct beat *cause = find_cause(stall);
	struct told_stall told = { stall, .labels = cause->labels, .node = cause->node,
				   .cause_node = cause->node };
	struct vote vote = { .stacks = stacks };
	const char *name = cause->wait ? wait_cause_name(cause->wait) : CAUSE_CPU;

	if (stall->beat_count > 1) {
		for (size_t i = 0; i < stall->beat_count; i++)
			vote_for(&vote, stall->beats[i].node,
				 (uint64_t)beat_time(&stall->beats[i]) + 1);
		told.node = vote_count(&vote);
	}
	if (cause->mark == MARK_THROTTLED)
		name = CAUSE_THROTTLED;
	else if (cause->holds_loop)
		name = CAUSE_BLOCKED;
	else if (stack_is_paused(stacks, told.node))
		name = CAUSE_PAUSE;
	told.cause = stall_cause_named(name);
	told.sort = find_sort(stacks, &told);
	return told;
}

static int64_t length_of(const struct told_stall *told)
{
	return told->stall->time.to - told->stall->time.from;
}

static int compare_starts(const void *left, const void *right)
{
	const struct told_stall *a = left, *b = right;

	return COMPARE(a->sort, b->sort) ?: COMPARE(a->stall->time.from, b->stall->time.from);
}

static int compare_within_sorts(const void *left, const void *right)
{
	const struct told_stall *a = left, *b = right;

	return COMPARE(a->sort, b->sort)		       ?:
		       COMPARE(b->occurrences, a->occurrences) ?:
								 COMPARE(length_of(b), length_of(a));
}

static int compare_ranks(const void *left, const void *right)
{
	const struct told_stall *a = left, *b = right;

	return COMPARE(a->rank, b->rank) ?: COMPARE(length_of(b), length_of(a));
}

static void mark_occurrences(told_vec *all)
{
	struct told_stall *longest = NULL;
	int64_t until = 0;

	vec_sort(all, compare_starts);
	vec_for_each(told, all) {
		if (!longest || longest->sort != told->sort || told->stall->time.from >= until) {
			longest = NULL;
			until = 0;
		}
		until = MAX(until, told->stall->time.to);
		if (longest && length_of(told) <= length_of(longest))
			continue;
		if (longest)
			longest->occurrences = 0;
		longest = told;
		longest->occurrences = 1;
	}
}

/* Every sort has its longest kept before any has its next. That one counts for those dropped. */
static void keep_the_longest(told_vec *all)
{
	AUTO(map) struct map firsts = {};
	size_t kept = 0;

	mark_occurrences(all);
	vec_sort(all, compare_within_sorts);
	for (size_t i = 1; i < all->count; i++)
		if (all->items[i].sort == all->items[i - 1].sort)
			all->items[i].rank = all->items[i - 1].rank + 1;
	vec_sort(all, compare_ranks);
	vec_for_each(told, all) {
		struct told_stall *first = map_pointer(&firsts, told->sort);

		if (told->rank < KEPT_OF_A_SORT && kept < KEPT_IN_ALL) {
			kept++;
			map_insert(&firsts, told->sort, NULL)->pointer = first ?: told;
		} else if (first) {
			first->occurrences += told->occurrences;
		}
	}
	all->count = kept;
}

/* Adds the row's samples that overlap a time, but for one thread's. */
static void vote_for_row(struct vote *vote, const struct bucket_row *row, struct window time,
			 uint32_t but)
{
	vec_for_each(sample, &row->times)
		if (sample->tid != but && sample->start < time.to &&
		    sample->start + sample->length >= time.from)
			vote_for(vote, sample->node, sample->weight);
}

static bool has_label(const struct bucket_row *row, const char *name, const char *value)
{
	return text_equal(labels_get(&row->labels, name), value);
}

/* Those that kept this service waiting in this function, in whichever process they are. */
static uint32_t find_holder(const struct told_stall *told, const struct bucket *bucket)
{
	uint32_t waiter = waiting_function(bucket->stacks, told->cause_node);
	struct vote vote = { .stacks = bucket->stacks };

	vec_for_each(row, &bucket->rows)
		if (row->kind == KIND_HOLDER && waiter != PROFILE_ROOT &&
		    has_label(row, "waiter_service", labels_get(told->labels, "service")) &&
		    has_label(row, "waiter",
			      frame_plain_name(profile_node_frame(bucket->stacks, waiter))))
			vote_for_row(&vote, row, told->stall->time, told->stall->tid);
	return vote_count(&vote);
}

/* What the same process had on the CPU. One that was brief has no pid. */
static uint32_t find_work(const struct told_stall *told, const struct bucket *bucket,
			  struct window time)
{
	struct vote vote = { .stacks = bucket->stacks };

	vec_for_each(row, &bucket->rows)
		if (row->kind == KIND_CPU &&
		    has_label(row, "service", labels_get(told->labels, "service")) &&
		    has_label(row, "pid", labels_get(told->labels, "pid")))
			vote_for_row(&vote, row, time, 0);
	return vote_count(&vote);
}

static uint32_t find_other(const struct told_stall *told, const struct bucket *bucket)
{
	struct window time = told->stall->time;

	if (text_equal(told->cause->name, "lock"))
		return find_holder(told, bucket);
	if (text_equal(told->cause->name, CAUSE_PAUSE))
		return find_work(told, bucket, time);
	/* The quota was spent before the wait, and one period of it has too few samples. If this
	 * bucket has none yet, the thread was at least at work where it was stopped. */
	if (text_equal(told->cause->name, CAUSE_THROTTLED))
		return find_work(told, bucket, (struct window){ time.from - SECOND, time.to }) ?:
			       told->node;
	return PROFILE_ROOT;
}

static void copy_episode(const struct episodes *from, const struct episode *episode,
			 struct episodes *into)
{
	const struct episode_detail *detail = &from->details.items[episode->detail];
	uint32_t index = episodes_detail(into, detail->type, &detail->labels, detail->story.data,
					 detail->story.size);

	vec_push(&into->list, *episode)->detail = index;
}

static uint32_t add_story(const struct told_stall *told, const struct bucket *bucket,
			  uint32_t other, struct episodes *episodes)
{
	AUTO(episode_story) struct episode_story story = { xstrdup(told->cause->name),
							   .stacks =
								   profile_new(UNIT_NANOSECONDS) };
	AUTO(profile_copier) struct profile_copier copier = { .into = story.stacks,
							      .from = bucket->stacks };
	AUTO(buf) struct buf bytes = {};

	story.node = profile_copy_stack(&copier, told->node);
	story.other_node = profile_copy_stack(&copier, other);
	episode_story_encode(&story, &bytes);
	return episodes_detail(episodes, EPISODE_STALL, told->labels, bytes.data, bytes.size);
}

/* A stall that ends just after a bucket does may have nothing here to explain it. It then keeps the
 * story that it had. */
static void add_episode(const struct told_stall *told, const struct bucket *bucket,
			const struct episodes *last, struct episodes *episodes)
{
	const struct stall *stall = told->stall;
	struct episode episode = { stall->id,  stall->time.from, length_of(told),
				   told->sort, stall->tid,	 .occurrences = told->occurrences };
	uint32_t other = find_other(told, bucket);

	vec_for_each(earlier, &last->list) {
		if (!other && told->cause->other && earlier->id == episode.id &&
		    earlier->sort == episode.sort) {
			episode.detail = earlier->detail;
			copy_episode(last, &episode, episodes);
			return;
		}
	}
	episode.detail = add_story(told, bucket, other, episodes);
	vec_push(&episodes->list, episode);
}

/* It compiles with none of the program's code on its stack, so the program does not wait for it. */
static bool is_compiler_thread(struct profile *stacks, uint32_t node)
{
	uint32_t named = stall_named_node(stacks, node);

	return named != PROFILE_ROOT &&
	       text_equal(profile_node_frame(stacks, named)->name, FRAME_COMPILE);
}

void stalls_tell(const stall_list *stalls, const struct bucket *bucket, struct episodes *last,
		 struct episodes *episodes)
{
	AUTO_FREE told_vec all = {};

	vec_for_each(stall, stalls) {
		struct told_stall told = describe(stall, bucket->stacks);

		if (!is_compiler_thread(bucket->stacks, told.node))
			vec_push(&all, told);
	}
	keep_the_longest(&all);
	vec_for_each(told, &all)
		add_episode(told, bucket, last, episodes);
	episodes_free(last);
	vec_for_each(episode, &episodes->list)
		copy_episode(episodes, episode, last);
}
