/* Deleting things before their time, to stay within the size cap. Each such eviction is noted in
 * the store, so that the status and queries can tell of it.
 *
 * Imports have a share of the cap, and collected data has the rest. Either may use room that the
 * other leaves free, and gives it back first. Pushes have no share. They use what both leave free,
 * and a part of the headroom, so that neither is ever evicted for them. */
#pragma once

#include "store/state.h"

/* Whether a store with so many bytes in use should evict, to keep its headroom. */
bool store_is_crowded(struct store *store, uint64_t used);

/* Takes one step towards freeing space. Its context may point to the size, as a uint64_t, of an
 * import that the room is for. */
store_job store_evict;

/* Deletes a capture if captures take more than their quarter of the cap. */
store_job store_trim_captures;

void evictions_read(struct db *db, struct eviction evictions[static EVICTION_SORTS]);
