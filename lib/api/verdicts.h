/* Compares each new release with the one before it, unasked, and keeps the verdict in the store. */
#pragma once

#include "api/api.h"

/* Call about once a minute. It judges the releases whose verdict is due, leaving out the first
 * `warmup` of each, and leaves for the next call what does not fit the budget. */
MUST_CHECK int releases_judge(const struct api *api, int64_t warmup, int64_t now,
			      const struct budget *budget, struct error *err);
