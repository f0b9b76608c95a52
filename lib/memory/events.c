#include "memory/events.h"

#include "base/text.h"
#include "base/units.h"
#include "memory/place.h"
#include "query/episodes.h"

static int compare_times(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	return COMPARE(b->start, a->start) ?: COMPARE(a->id, b->id);
}

int query_events_of(struct source *source, const struct query *query, const char *type,
		    struct episodes *events, struct error *err)
{
	bool truncated = events->truncated;

	if (query_episodes(source, query, type, 0, events, err) < 0)
		return error_code(err->code);
	events->truncated |= truncated;
	vec_sort(&events->list, compare_times);
	return 0;
}

uint64_t events_count(const struct episodes *events)
{
	uint64_t count = 0;

	vec_for_each(event, &events->list)
		count += event->occurrences;
	return count;
}

static void add_size(const struct labels *labels, const char *name, const char *before,
		     struct buf *out)
{
	if (*labels_get(labels, name))
		buf_printf(out, "%s%s", before,
			   format_size(strtoull(labels_get(labels, name), NULL, 10)).text);
}

static void add_sender(const struct labels *labels, const char *signal, struct buf *out)
{
	buf_printf(out, "was ended by a %s from ", signal);
	if (*labels_get(labels, FACT_SENDER_UID))
		buf_printf(out, "%s (process %s, user %s)", labels_get(labels, FACT_SENDER),
			   labels_get(labels, FACT_SENDER_PID),
			   labels_get(labels, FACT_SENDER_UID));
	else
		buf_add_text(out, "a process outside the daemon's PID namespace");
}

static void explain(const struct episode_detail *detail, struct event_account *account)
{
	const struct labels *labels = &detail->labels;
	const struct frame *function = account->function;
	const char *cause = account->story.cause, *before_place = ", in ";
	struct buf *out = &account->summary;

	buf_printf(out, "Process %s ", labels_get(labels, "pid"));
	if (*labels_get(labels, FACT_SENDER_PID)) {
		add_sender(labels, cause, out);
		before_place = ". At that moment it was in ";
	} else if (event_cause_words(cause)) {
		buf_add_text(out, event_cause_words(cause));
	} else {
		buf_printf(out, "crashed with %s", *cause ? cause : "an unknown cause");
	}
	if (*labels_get(labels, FACT_ADDRESS))
		buf_printf(out, " %s address %s",
			   *labels_get(labels, FACT_BAD_CALL) ? "on a call to" : "at",
			   labels_get(labels, FACT_ADDRESS));
	if (text_equal(cause, CAUSE_CGROUP_LIMIT))
		add_size(labels, LABEL_MEMORY_LIMIT, " of ", out);
	if (text_equal(detail->type, EVENT_OOM_KILL)) {
		add_size(labels, FACT_RESIDENT, ". It held ", out);
		before_place = ", and was in ";
	}
	if (function) {
		buf_add_text(out, before_place);
		place_describe(out, function->name, function->file, function->at);
	}
	buf_add_char(out, '.');
}

int event_explain(const struct episode_detail *detail, const struct query *query,
		  struct event_account *ret, struct error *err)
{
	uint32_t node;

	if (episode_read_story(detail, query, true, &ret->story, err) < 0)
		return error_code(err->code);
	node = event_named_node(detail->type, &detail->labels, ret->story.stacks, ret->story.node);
	if (node != PROFILE_ROOT)
		ret->function = profile_node_frame(ret->story.stacks, node);
	explain(detail, ret);
	return 0;
}
