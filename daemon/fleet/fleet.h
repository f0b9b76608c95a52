/* The fleet's database as a source: the sum of all hosts. Every call is safe from any thread.
 * Until a host has shipped, it is empty. While a shard is down, reads fail with -EBUSY. */
#pragma once

#include "base/arena.h"
#include "fleet/clickhouse.h"

struct fleet;
struct source;

/* Connects to nothing yet. The account must outlive it. */
struct fleet *fleet_new(const struct account *account);
void fleet_free(struct fleet *fleet);

/* Why ClickHouse last failed a read; its code is 0 if one has worked since. */
struct error fleet_outage(struct fleet *fleet);

/* Makes every read fail from now on, those under way included. */
void fleet_cancel(struct fleet *fleet);

/* Both live as long as the fleet. The URL has no password. */
struct source *fleet_source(struct fleet *fleet);
const char *fleet_url(const struct fleet *fleet);

/* One store that has shipped. Several may have one name. */
struct fleet_host {
	const char *name, *uuid, *version;
	bool collecting;
	bool silent;		/* it has missed several heartbeats */
	int64_t last_heard;	/* by ClickHouse's clock */
	int64_t oldest, newest; /* of its data; 0 if it has none */
	uint64_t behind;	/* records that were still waiting then */
};

struct fleet_hosts {
	VEC(struct fleet_host) list; /* by name */
	struct arena strings;
};

MUST_CHECK int fleet_list_hosts(struct fleet *fleet, const struct budget *budget,
				struct fleet_hosts *hosts, struct error *err);
void fleet_hosts_free(struct fleet_hosts *hosts);
DEFINE_AUTO_VALUE(fleet_hosts, fleet_hosts_free);
