/* Sums a selection's stacks inside ClickHouse, and then fetches the names of those that came. */
#pragma once

#include "fleet/selection.h"

/* The result has its cells and its total already, and an empty profile. */
MUST_CHECK int stacks_read(const struct row_selection *selection, struct error *err);
