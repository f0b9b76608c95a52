/* Who ships: one store, in one run of a daemon. The fleet knows a store by a hash of its UUID.
 *
 * A store that is copied, in a machine image or a backup, must become a host of its own: each
 * rollup claims to hold all of its store's data, so two stores with one UUID would hide each
 * other's. Mostly a copy notices that by itself when it is opened. The rest show in the fleet. */
#pragma once

#include "fleet/clickhouse.h"
#include "fleet/layout.h"
#include "store/changes.h"

struct sender {
	const char *host;
	bool collecting;
	int64_t retention; /* in the fleet */
	int64_t heartbeat; /* how often it reports, at least */
	int64_t run;	   /* when this daemon started */

	char uuid[37];
	uint64_t store;
	/* The store that it began as a copy of, and when it became its own; else zeroes. */
	uint64_t former;
	int64_t parted;
	int64_t clock_offset; /* how far this host's clock is ahead of ClickHouse's, at least */
	/* Up to this version, what other runs shipped under its UUID is known to be its own.
	 * It is -1 until the store's cursor has been read. */
	int64_t trusted;
};

static inline uint64_t sender_store_key(const char *uuid)
{
	return hash_string(uuid, 0);
}

/* Takes the store's identity as it is now. */
void sender_identify(struct sender *sender, struct store *store);

MUST_CHECK int sender_measure_clock(struct sender *sender, struct clickhouse *server,
				    struct error *err);

/* Sets *shipped to the version up to which the fleet was last told that it has the store. If
 * another store has shipped under the same UUID, this one takes a new UUID, and it returns 1. */
MUST_CHECK int sender_check_in(struct sender *sender, struct store *store,
			       struct clickhouse *server, struct layout_list list, int64_t *shipped,
			       struct error *err);

/* Whether it is a rollup of what the store held before it was copied. */
bool sender_inherited_rollup(const struct sender *sender, const struct store_change *change);

/* For such a rollup: 1 if the fleet has finer records from its start on, else 0. Then it must not
 * be shipped, since it would hide what the original store went on to add to its slot. */
MUST_CHECK int sender_find_finer(const struct sender *sender, struct clickhouse *server,
				 struct layout_list list, const struct store_change *rollup,
				 struct error *err);
