/* The server's process: stores what the collector sends, and answers over HTTP. */
#pragma once

#include <signal.h>

#include "fleet/fleet.h"
#include "fleet/shipper.h"
#include "push/scraper.h"
#include "serve/child.h"
#include "serve/http.h"
#include "serve/link.h"
#include "serve/upkeep.h"
#include "serve/usage.h"

/* Its fields are set before any request is served. Handlers reach it through server_of(). */
struct server {
	const struct options *options;
	int64_t started;
	struct api api;
	struct api_daemon hooks;

	struct http *http;   /* NULL with --listen none */
	struct child *child; /* NULL with --no-collect, as is `link` */
	struct link *link;
	struct ingest *ingest;
	struct services *services;
	struct receiver *receiver;
	struct scraper *scraper; /* NULL without --scrape */
	struct upkeep *upkeep;
	struct fleet_account *account; /* for ClickHouse; NULL if both of the next are */
	struct shipper *shipper;       /* NULL without --ship-to */
	struct fleet *fleet;	       /* NULL without --fleet */
	struct usage_meter meter;
	_Atomic bool stopping;
};

/* The routes that only a running daemon has. */
extern const struct api_route *const server_tables[];

static inline struct server *server_of(const struct api *api)
{
	return api->daemon->context;
}

/* Runs until one of `stop_signals`, which the caller has blocked, or until the collector ends.
 * Logs its own failures, and returns the exit status. */
int server_run(const struct options *options, struct child *child, const sigset_t *stop_signals);
