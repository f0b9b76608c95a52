/* Fills a read's coverage from what its records note about themselves. The fleet "ran" while any of
 * its hosts did, so that a weight over the covered time is the cores of all hosts together. */
#pragma once

#include "fleet/plan.h"

/* Counts the plan's collected records, and those of its imports that are marked as chosen. */
void notes_fill_coverage(const struct fleet_plan *plan, int64_t now, struct source_result *result);
