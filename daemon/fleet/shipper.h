/* The thread that sends a store's records to the fleet. The store is its spool: a cursor there
 * moves only once ClickHouse has acknowledged a batch, and sending one again changes nothing. */
#pragma once

#include "fleet/clickhouse.h"
#include "store/store.h"

struct shipper;

/* The account, the store and the host's name must outlive it. */
struct shipper *shipper_start(const struct fleet_account *account, struct store *store,
			      const char *host, bool collecting);

/* Sends what is left, for at most `patience`, and ends the thread. Call it before freeing. */
void shipper_finish(struct shipper *shipper, int64_t patience);
void shipper_free(struct shipper *shipper);

struct shipper_status {
	const char *url; /* with no password; lives as long as the shipper */
	uint64_t behind; /* records that wait */
	int64_t lag;	 /* since the first of those was stored; 0 if none waits */
	int64_t last_success;
	int64_t clock_offset; /* how far this host's clock is ahead of ClickHouse's */
	/* Since it started. */
	uint64_t records, bytes, failures, unreadable, expiry_failures;
	/* The code of each is 0 while that work succeeds. */
	struct error error, expiry_error;
};

/* Never waits for the network. */
void shipper_get_status(struct shipper *shipper, struct shipper_status *status);
