/* HTTP and HTTPS by libmicrohttpd, with a thread for each connection. */
#pragma once

#include "serve/exchange.h"
#include "serve/listener.h"

struct http;

/* Reads the tokens and the key, and binds the port unless only checking. It starts no thread, so it
 * can come before the process gives up its privileges. `options` must outlive it. */
MUST_CHECK int http_open(const struct options *options, struct http **ret, struct error *err);

/* Both must outlive it; `tables` adds routes to those of lib/api. */
MUST_CHECK int http_start(struct http *http, const struct api *api,
			  const struct api_route *const *tables, struct error *err);

/* As in http://127.0.0.1:7451. */
const char *http_url(const struct http *http);

/* Call about once a second, to cut off clients that are too slow. */
void http_tick(struct http *http);

struct http_counts {
	struct connection_counts connections;
	struct gate_load queries, imports;
	uint64_t replies[HTTP_STATUS_LIMIT];
};

void http_count(struct http *http, struct http_counts *counts);

/* Turns new work away, and gives what is running `patience` nanoseconds. False if handlers still
 * run, in which case http_free() would wait for them. */
bool http_drain(struct http *http, int64_t patience);

void http_free(struct http *http);
DEFINE_AUTO(http, http_free);
