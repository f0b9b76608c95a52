/* What a selection mainly waits for, and the peers that it calls.
 *
 * One wait can show in several kinds: a call to a database is `remote` time, and also a blocked
 * thread's `offcpu` time or a parked task's `await` time. The answer comes from whichever kind says
 * most about the heaviest wait. */
#pragma once

#include "query/crowds.h"

/* One service's time in one kind: for one peer if that is `remote`, and otherwise for one cause. */
struct wait_total {
	const struct kind *kind;
	char *service;
	enum wait_cause wait;
	char *peer, *peer_service; /* "" if there is none */
	double time, overlapping;  /* the second is the part that is only a lower bound */
	uint64_t calls;
	double at_work; /* of a wait for a timer, the part that held up a request */
	bool with_idle; /* some of its rows are labelled idle */
};

typedef VEC(struct wait_total) wait_totals;

/* The function that answers for most of a wait. */
struct wait_place {
	char *function, *text; /* "reserve_stock (cart.py)", and the same with its line; or NULL */
	const char *object;    /* for tasks, as in struct task_reading */
	bool is_own;
	double time;
	uint64_t calls;
	bool connecting; /* most of the time went on connecting */
};

struct query_waiting {
	struct query_extent extent; /* of `remote` */
	wait_totals peers, causes;  /* each the heaviest first */
	double requests;	    /* that the selection served */
	crowd_vec crowds;

	const struct wait_total *main; /* one of those; NULL if nothing waited */
	struct wait_place place;
	const struct wait_total *stacks; /* the one whose stacks have that place */
	const struct crowd *crowd;	 /* the tasks there, if they are many; or NULL */
	char *holder;			 /* for a lock, the place that released it; or NULL */
	double cpu;			 /* the same service's time on the CPU */
	double served;			 /* and its requests */
};

/* The query's kind and `group_by` are not used. `ret` starts as all zeroes, and needs freeing even
 * after a failure. */
MUST_CHECK int query_waiting(struct source *source, const struct query *query,
			     struct query_waiting *ret, struct error *err);

/* Appends the selector of the rows behind a total. */
void wait_total_format_selector(const struct wait_total *total, const struct query *query,
				struct buf *out);

static inline bool wait_total_is_lower_bound(const struct wait_total *total)
{
	return total->overlapping > total->time / 10;
}

void query_waiting_free(struct query_waiting *answer);
DEFINE_AUTO_VALUE(query_waiting, query_waiting_free);
