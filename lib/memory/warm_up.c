#include "memory/warm_up.h"

#include "base/text.h"
#include "languages/language.h"
#include "memory/events.h"
#include "query/labels.h"

#define LONGEST_WARM_UP (10 * MINUTE)
/* Growth that has come to this share of a limit is urgent, whatever its cause. */
#define NEARLY_FULL 0.9

static bool shows_lazy_heap(const char *thread)
{
	for (const struct language *const *language = all_languages; *language; language++)
		for (const char *const *start = (*language)->lazy_heap_threads; start && *start;
		     start++)
			if (text_after(thread, *start))
				return true;
	return false;
}

static int has_lazy_heap_and_lives(struct source *source, struct query *query, struct error *err)
{
	AUTO(query_labels) struct query_labels threads = {};
	AUTO(episodes) struct episodes deaths = {};
	bool is_lazy = false;

	if (query_labels(source, query, "thread", &threads, err) < 0)
		return error_code(err->code);
	vec_for_each(thread, &threads.list)
		is_lazy |= shows_lazy_heap(thread->text);
	if (!is_lazy)
		return 0;
	query->window.to += MINUTE;
	return query_events_of(source, query, EVENT_OOM_KILL, &deaths, err)	 ?:
		       query_events_of(source, query, EVENT_CRASH, &deaths, err) ?:
										   !deaths.list.count;
}

int may_be_warming_up(struct source *source, const struct query *query, const struct labels *labels,
		      const struct usage *usage, struct error *err)
{
	struct window span = usage->trend.span;
	struct query its = { KIND_WALL, span, .budget = query->budget };
	int result;

	if (span.to - span.from >= LONGEST_WARM_UP || usage->last >= NEARLY_FULL * usage->limit)
		return 0;
	vec_for_each(matcher, &query->selector.matchers)
		vec_push(&its.selector.matchers, *matcher);
	vec_for_each(pair, &labels->pairs)
		vec_push(&its.selector.matchers,
			 { pair->name, pair->value, .relation = MATCH_EQUAL });
	result = has_lazy_heap_and_lives(source, &its, err);
	vec_free(&its.selector.matchers);
	return result;
}
