/* The requests that a side served, as the daemon counted them. */
#pragma once

#include "diff/side.h"

/* The labels that pick among a process's samples, and say nothing of its requests. */
#define LABELS_WITHIN_PROCESS "thread wait peer peer_service calls"

/* For a side that has been read with this query. Sets *ret to 0 where the query is not of one
 * service's CPU time, or the requests are too few to be what that time was spent on. */
MUST_CHECK int work_count(struct source *source, const struct query *query, const struct side *side,
			  double *ret, struct error *err);
