/* A read's coverage. The fleet "ran" while any of its hosts did, so that a weight over the covered
 * time is the cores of all hosts together. */
#pragma once

#include "fleet/plan.h"

/* Widens the range and the step, for data that was read. A bucket's step is 0. */
void coverage_note(struct source_coverage *coverage, int64_t step, struct window held);

/* Adds the plan's collected records, and its imports too if no label set is looked at. */
void coverage_finish(const struct fleet_plan *plan, int64_t now, struct source_result *result);
