/* What a host tells the fleet of itself: its row in `hosts`, and its own sums in `releases`. */
#pragma once

#include "fleet/batch.h"

/* Set `origin`; the rest starts as zeroes. */
struct summary {
	const struct origin *origin;
	struct map releases; /* for each that the fleet has, a hash of its figures */
};

/* `cursor` says how far the fleet has the store's records. */
MUST_CHECK int summary_send(struct summary *summary, struct store *store,
			    const struct store_cursor *cursor, struct clickhouse *server,
			    struct error *err);

/* The version of the last summary's cursor; 0 if the fleet does not know this store. */
MUST_CHECK int summary_read_position(const struct summary *summary, struct clickhouse *server,
				     int64_t *version, struct error *err);

/* Forgets what was sent. The summary can be used again. */
void summary_clear(struct summary *summary);
