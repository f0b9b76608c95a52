/* The functions in which many tasks are parked, and whether there are ever more of them. */
#pragma once

#include "profile/capture.h"
#include "query/query.h"

/* One service's tasks that one function answers for, and that wait in one way. */
struct crowd {
	char *service, *function;
	enum wait_cause wait; /* WAIT_IDLE only if they never had another */
	bool was_idle;	      /* the daemon takes some buckets to tell a leak from a pool */
	double time;
	double tasks; /* how many were parked when the service was last seen */
	/* If their number is growing: for how long it has, and what it was then. Otherwise 0. */
	int64_t growing_for;
	double tasks_before;
};

typedef VEC(struct crowd) crowd_vec;

/* Reads the kind `await`, whatever the query's is, and its idle tasks too. `ret` starts as all
 * zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_crowds(struct source *source, const struct query *query, crowd_vec *ret,
			    struct error *err);

void crowds_free(crowd_vec *crowds);
