/* The regressions that cost little CPU time: more calls to a peer, and more time waiting for locks,
 * for each request. */
#pragma once

#include "diff/diff.h"

/* Fills in `diff->waiting`, for two sides of CPU time that have been read, and whose work is known.
 */
MUST_CHECK int waiting_compare(struct diff *diff, struct source *source,
			       const struct query queries[SIDES], struct error *err);
