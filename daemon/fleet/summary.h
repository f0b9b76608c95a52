/* What a host tells the fleet of itself: its row among the hosts, and its sums for each release. */
#pragma once

#include "fleet/schema.h"
#include "fleet/sender.h"

/* Set the first three; the rest starts as zeroes. */
struct host_summary {
	const struct sender *sender;
	struct clickhouse *server;
	const struct layout_list *layouts;

	bool any_deleted;    /* set this when a deleted import is shipped */
	struct map releases; /* for each that the fleet has, a hash of its figures */
};

/* `cursor` says how far the fleet has the store's records. */
MUST_CHECK int summary_send(struct host_summary *summary, struct store *store,
			    const struct store_cursor *cursor, struct error *err);

/* Forgets what was sent. The summary can be used again. */
void summary_clear(struct host_summary *summary);
