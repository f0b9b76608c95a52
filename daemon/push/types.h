/* Which kind a pushed sample type is. Each SDK has its own names for them. */
#pragma once

#include "formats/measure.h"
#include "push/push.h"

/* Gives the kind and scale of the type that `document` holds; a NULL kind if it only counts the
 * samples of another type. Bare numbers may have their type at the end of the service's name, as in
 * "shop.cpu", which is then taken off in `labels`. */
MUST_CHECK int push_measure(const struct push *push, const struct document *document,
			    struct labels *labels, struct measure *ret, struct error *err);

bool push_is_cumulative(const struct push *push, const struct document *document);
