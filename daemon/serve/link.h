/* The server's end of the channel to the collector: what it has heard, and what it asks. */
#pragma once

#include <jansson.h>

#include "serve/ingest.h"

struct link;

/* Both must outlive it. */
struct link *link_new(struct channel *channel, struct ingest *ingest);
void link_free(struct link *link);

/* For one thread, which calls link_serve() when this descriptor is ready. */
struct pollfd link_poll(struct link *link);

/* Sends what is queued and deals with what has arrived. -EPIPE once the collector has gone. */
MUST_CHECK int link_serve(struct link *link, struct error *err);

/* The rest is safe from any thread. */

MUST_CHECK int link_announce(struct link *link, const char *service, const char *version,
			     int64_t since, struct error *err);
MUST_CHECK int link_order_capture(struct link *link, const struct capture_order *order,
				  struct error *err);

/* How long the collector has been silent, in nanoseconds; negative until it samples. */
int64_t link_silence(struct link *link);

/* The collector's last status, which is an empty object at first. The caller releases it with
 * json_decref(), and must not change it. */
json_t *link_status(struct link *link);
