/* Where the requests that each side served are known: tells slower from busier. */
#pragma once

#include "diff/diff.h"
#include "diff/model.h"

/* How far the cost of the same work is taken to differ from one run to the next. */
struct spread per_request_spread(const struct diff *diff);

/* Holds the cost that no finding explains against the requests, and adds a finding if that changed.
 * It then states every change as one for each request. */
void per_request_conclude(struct diff *diff, const struct model *model, double threshold);
