#include "stalls/list.h"

#include "base/text.h"
#include "query/episodes.h"
#include "query/scan.h"
#include "tiers/coverage.h"

/* Repeats are even if this share of the intervals is within the tolerance of their median. */
#define EVEN_SHARE     0.7
#define EVEN_TOLERANCE 0.15

static int compare_intervals(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t even_interval(const span_vec *times)
{
	AUTO_FREE VEC(int64_t) intervals = {};
	size_t near = 0;
	int64_t median;

	for (size_t i = 1; i < times->count; i++)
		vec_push(&intervals, times->items[i].from - times->items[i - 1].from);
	if (intervals.count < 2)
		return 0;
	vec_sort(&intervals, compare_intervals);
	median = intervals.items[(intervals.count - 1) / 2];
	vec_for_each(interval, &intervals)
		near += (double)llabs(*interval - median) <= EVEN_TOLERANCE * (double)median;
	return (double)near >= EVEN_SHARE * (double)intervals.count ? median : 0;
}

static void measure_group(const struct episodes *stalls, struct stall_group *group)
{
	AUTO_FREE span_vec times = {};
	uint64_t dropped = 0;

	vec_for_each(member, &group->members) {
		const struct episode *stall = &stalls->list.items[*member];

		vec_push(&times, { stall->start, stall->start + stall->length });
		dropped += MAX(stall->occurrences, 1) - 1;
	}
	spans_join(&times, 0);
	group->count = times.count + dropped;
	group->usual = stalls->list.items[group->members.items[group->members.count / 2]].length;
	group->every = dropped ? 0 : even_interval(&times);
	group->span = (struct window){ times.items[0].from, vec_last(&times).to };
}

static void make_groups(struct stall_answer *answer)
{
	AUTO(map) struct map index = {};

	for (uint32_t i = 0; i < answer->stalls.list.count; i++) {
		bool added;
		struct map_entry *entry =
			map_insert(&index, answer->stalls.list.items[i].sort, &added);

		if (added) {
			entry->value = answer->groups.count;
			vec_push(&answer->groups, {});
		}
		vec_push(&answer->groups.items[entry->value].members, i);
		vec_push(&answer->group_of, (uint32_t)entry->value);
	}
	vec_for_each(group, &answer->groups)
		measure_group(&answer->stalls, group);
}

/* What the list cannot show: waits that were only sampled, and those that hold up no thread. */
static int measure_unseen(struct source *source, const struct query *query,
			  struct stall_answer *answer, struct error *err)
{
	struct query threads = { KIND_OFFCPU, query->window, .selector = query->selector,
				 .budget = query->budget };
	struct query tasks = { KIND_AWAIT, query->window, .selector = query->selector,
			       .budget = query->budget };
	AUTO(scan) struct scan waits = { &threads, query->window, .detail = SOURCE_TOTALS };
	AUTO(scan) struct scan parked = { &tasks, query->window, SOURCE_TOTALS, .by_kind = true };

	if (scan_run(source, &waits, err) < 0 || scan_run(source, &parked, err) < 0)
		return error_code(err->code);
	answer->threshold = waits.result.coverage.period;
	vec_for_each(cell, &parked.result.cells) {
		if (!text_lists("idle sleep", ' ',
				labels_get(&parked.groups.items[cell->group].labels, "wait")))
			answer->parked += cell->total.weight;
	}
	return 0;
}

int query_stalls(struct source *source, const struct query *query, int64_t min_length,
		 struct stall_answer *ret, struct error *err)
{
	AUTO(scan) struct scan scan = { .query = query, .window = query->window };

	if (scan_run(source, &scan, err) < 0 || measure_unseen(source, query, ret, err) < 0 ||
	    query_episodes(source, query, EPISODE_STALL, min_length, &ret->stalls, err) < 0)
		return error_code(err->code);
	scan_take_extent(&scan, (struct profile_sum){}, &ret->extent);
	make_groups(ret);
	return 0;
}

void stall_answer_free(struct stall_answer *answer)
{
	vec_for_each(group, &answer->groups)
		vec_free(&group->members);
	vec_free(&answer->groups);
	vec_free(&answer->group_of);
	episodes_free(&answer->stalls);
	query_extent_free(&answer->extent);
}

static const char *function_of(struct profile *stacks, uint32_t node)
{
	node = stall_named_node(stacks, node);
	return node == PROFILE_ROOT ? NULL : profile_node_frame(stacks, node)->name;
}

int stall_explain(const struct stall_answer *answer, const struct episode *stall,
		  const struct query *query, struct stall_account *ret, struct error *err)
{
	struct episode_story *story = &ret->story;

	if (episode_read_story(&answer->stalls.details.items[stall->detail], query, false, story,
			       err) < 0)
		return error_code(err->code);
	ret->cause = stall_cause_named(story->cause);
	ret->function = function_of(story->stacks, story->node);
	ret->other_function = function_of(story->stacks, story->other_node);
	return 0;
}
