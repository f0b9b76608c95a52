/* Works out a result's coverage and slices from the records that went into it. */
#pragma once

#include "store/plan.h"

/* Set the first two members, and free `spans` afterwards. */
struct tally {
	const struct plan *plan;
	struct source_result *result;
	span_vec spans; /* when the daemon ran */
};

void tally_add(struct tally *tally, const struct record *record);
void tally_finish(struct tally *tally, int64_t now);
