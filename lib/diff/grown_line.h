/* Points each regression at the service's own code, and at the line where its cost grew. */
#pragma once

#include "diff/diff.h"

/* Fills in `owner` for every finding. */
void findings_find_owners(struct diff *diff);

/* Fills in `line` for the costliest regressions, where the two sides' lines can be matched. */
MUST_CHECK int findings_find_lines(struct diff *diff, struct source *source,
				   const struct query queries[SIDES], struct error *err);
