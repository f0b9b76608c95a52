/* A selection's crashes and OOM kills. */
#pragma once

#include "memory/event.h"
#include "query/query.h"

/* Appends those of one type, and then sorts the list, newest first. */
MUST_CHECK int query_events_of(struct source *source, const struct query *query, const char *type,
			       struct episodes *events, struct error *err);

/* How many times they happened, with the repeats that are not kept one by one. */
uint64_t events_count(const struct episodes *events);

/* What one event was. */
struct event_account {
	struct episode_story story;
	const struct frame *function; /* that it goes by; NULL if its stack shows none */
	struct buf summary;
};

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int event_explain(const struct episode_detail *detail, const struct query *query,
			     struct event_account *ret, struct error *err);

static inline void event_account_free(struct event_account *account)
{
	episode_story_free(&account->story);
	buf_free(&account->summary);
}
DEFINE_AUTO_VALUE(event_account, event_account_free);
