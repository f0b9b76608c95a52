/* Whether growth may be no more than a runtime warming up.
 *
 * A JVM or .NET touches new pages of its heap until that is full, and only then collects garbage.
 * For minutes after its start, or after its load rises, its size climbs as steadily as in a leak.
 */
#pragma once

#include "memory/usage.h"

/* For a usage that is growing, of the series with these labels. Returns 1 or 0. */
MUST_CHECK int may_be_warming_up(struct source *source, const struct query *query,
				 const struct labels *labels, const struct usage *usage,
				 struct error *err);
