/* Sums a selection's rows into the result's cells and total, without their stacks. */
#pragma once

#include "fleet/selection.h"

/* Also marks the plan's imports that have a chosen row. For SOURCE_COVERAGE it does no more. */
MUST_CHECK int cells_read(const struct row_selection *selection, struct error *err);
