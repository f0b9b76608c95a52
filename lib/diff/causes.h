/* The search for the few causes that explain how two sides differ. */
#pragma once

#include "diff/diff.h"

/* How far the cost of the same work is taken to differ from one run to the next, at the least. */
#define RUN_TO_RUN_TOTAL 0.02

#define MAX_CAUSES 40

/* Fills in the findings and shifts, the scale, and what was detectable. */
MUST_CHECK int causes_find(struct diff *diff, const struct budget *budget, struct error *err);
