/* Tells whether a function will come back to a call that it has made. A goroutine that receives
 * from a channel in a loop is a worker between jobs; one that receives once is waiting for a
 * result.
 */
#pragma once

#include "targets/workers.h"

#define GO_LOOP_REACH KIB(8) /* how far the code is followed, on either side of the call */

/* The request. It is followed by the code. Places count from the start of that. */
struct go_loop_question {
	int64_t resume; /* where the call returns to */
	/* Functions whose callers start afresh, and so seem to loop. */
	int64_t restarts[2];
};

/* The reply is one byte: whether it loops. */
worker_task go_find_loop;
