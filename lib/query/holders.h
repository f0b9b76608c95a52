/* The step from waits for locks to the code that held those locks. */
#pragma once

#include "query/stacks.h"

/* Its texts and its frame belong to the answer's profile. */
struct lock_holder {
	const char *waiter_service, *waiter;
	const char *service;
	/* The function that answers for the releasing stacks, at its costliest release's line. */
	const struct frame *frame;
	struct profile_sum waited;
	double heaviest; /* of its stacks */
};

struct query_holders {
	struct query_profile stacks;
	VEC(struct lock_holder) list; /* the costliest first */
};

/* `query` selects the threads that waited, and is changed to select their holders' rows: `service`
 * becomes `waiter_service`, and `thread` is dropped. Any other label is asked of the holder.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_holders(struct source *source, struct query *query, struct query_holders *ret,
			     struct error *err);

/* Appends the selector of one holder's rows, given the query as query_holders() left it. */
void holder_format_selector(const struct query *query, const struct lock_holder *holder,
			    struct buf *out);

void query_holders_free(struct query_holders *answer);
DEFINE_AUTO_VALUE(query_holders, query_holders_free);
