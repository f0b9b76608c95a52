/* A selection's stalls, and their repeats in groups. */
#pragma once

#include "query/query.h"
#include "stalls/cause.h"

/* Stalls of one service, with one cause, in one function. */
struct stall_group {
	id_vec members; /* indexes in the list, longest first */
	uint64_t count; /* how many times it happened; stalls that overlap are one time */
	int64_t usual;	/* the median length */
	int64_t every;	/* 0 unless it comes at even intervals */
	struct window span;
};

struct stall_answer {
	struct query_extent extent;
	struct episodes stalls;		/* longest first */
	VEC(struct stall_group) groups; /* by their longest */
	id_vec group_of;		/* by stall */
	int64_t threshold; /* the highest under which the selection's waits were sampled */
	double parked;	   /* how long its tasks waited, other than idle or asleep */
};

/* `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_stalls(struct source *source, const struct query *query, int64_t min_length,
			    struct stall_answer *ret, struct error *err);
void stall_answer_free(struct stall_answer *answer);
DEFINE_AUTO_VALUE(stall_answer, stall_answer_free);

/* What one stall was. */
struct stall_account {
	struct episode_story story;
	const struct stall_cause *cause;
	/* The functions that its stack and the other stack go by; NULL where there is none. */
	const char *function, *other_function;
};

/* `ret` is as above. A story that is damaged gives an empty stack. */
MUST_CHECK int stall_explain(const struct stall_answer *answer, const struct episode *stall,
			     const struct query *query, struct stall_account *ret,
			     struct error *err);

static inline void stall_account_free(struct stall_account *account)
{
	episode_story_free(&account->story);
}
DEFINE_AUTO_VALUE(stall_account, stall_account_free);
