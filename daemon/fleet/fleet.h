/* The fleet's database as a source: the sum of all hosts. Every call is safe from any thread.
 * Until a host has shipped, it is empty. While a shard is down, reads fail with -EBUSY. */
#pragma once

#include "fleet/hosts.h"

struct fleet;
struct source;

/* Connects to nothing yet. The account must outlive it. */
struct fleet *fleet_new(const struct fleet_account *account);
void fleet_free(struct fleet *fleet);

/* What the latest reads found. */
struct fleet_condition {
	struct error outage;   /* why ClickHouse failed; its code is 0 if a read has worked since */
	uint64_t wrong_clocks; /* hosts */
};

/* Never waits for the network. */
struct fleet_condition fleet_get_condition(struct fleet *fleet);

/* Makes every read fail from now on, those under way included. */
void fleet_cancel(struct fleet *fleet);

/* Both live as long as the fleet. The URL has no password. */
struct source *fleet_source(struct fleet *fleet);
const char *fleet_url(const struct fleet *fleet);

MUST_CHECK int fleet_list_hosts(struct fleet *fleet, const struct budget *budget,
				struct fleet_hosts *hosts, struct error *err);
