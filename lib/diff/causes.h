/* The search for the few causes that explain how two sides differ. */
#pragma once

#include "diff/diff.h"

#define MAX_CAUSES 40

/* Fills in the findings and shifts, the scale, and what was detectable. */
MUST_CHECK int causes_find(struct diff *diff, const struct budget *budget, struct error *err);
