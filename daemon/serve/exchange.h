/* The dispatcher: takes one request from its headers to its reply. It checks access and size and
 * waits for a turn, so that handlers see neither HTTP nor each other. */
#pragma once

#include "serve/access.h"
#include "serve/connections.h"
#include "serve/gate.h"
#include "serve/reply.h"

#define HTTP_STATUS_LIMIT 600

/* What all exchanges share. */
struct dispatcher {
	const struct options *options;
	const struct access *access;
	const struct api *api;
	const struct api_route *const *tables; /* routes beyond those of lib/api */

	struct gate *queries, *imports;
	struct gate *uploads; /* for the memory of large bodies */
	_Atomic uint64_t replies[HTTP_STATUS_LIMIT];
};

struct peer {
	struct MHD_Connection *http;
	struct connection *connection;
	uint64_t client;
};

struct exchange;

/* The strings must outlive the result. */
struct exchange *exchange_begin(struct dispatcher *dispatcher, struct peer peer, const char *method,
				const char *path);

/* Whether it is refused already, and should be answered without reading its body. */
bool exchange_ends_early(const struct exchange *exchange);

/* False if the connection should be closed instead. */
bool exchange_add_body(struct exchange *exchange, const char *data, size_t size);

/* Runs the handler, waiting for a turn if need be, and queues the reply. */
enum MHD_Result exchange_answer(struct exchange *exchange);

void exchange_free(struct exchange *exchange);
