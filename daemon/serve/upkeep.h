/* Background work: the store's rollups and expiry, and the verdicts on new releases.
 * Each has a thread of its own, so that a long comparison cannot let the store pass its cap. */
#pragma once

#include "api/api.h"
#include "options/options.h"

struct upkeep;

/* Both arguments must outlive it. */
struct upkeep *upkeep_start(const struct api *api, const struct options *options);

/* Waits for the steps in progress. */
void upkeep_free(struct upkeep *upkeep);
