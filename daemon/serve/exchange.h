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

	struct gate *queries, *imports, *pushes;
	struct gate *uploads; /* for the memory of large bodies */
	_Atomic uint64_t replies[HTTP_STATUS_LIMIT];
};

/* The other end of one connection. */
struct peer {
	struct MHD_Connection *http;
	struct connection *connection;
	uid_t owner;	 /* or NO_OWNER */
	uint64_t client; /* the same for all connections that share one client's turns and limits */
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
