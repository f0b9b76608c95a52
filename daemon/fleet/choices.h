/* Makes a selection, by showing the request each distinct choice among the planned rows. */
#pragma once

#include "fleet/selection.h"

/* Also fills the result's sets, where the request wants them. If nothing is chosen, `choices`
 * stays empty. For SOURCE_COVERAGE it looks at imports only. */
MUST_CHECK int choices_make(struct row_selection *selection, struct error *err);
