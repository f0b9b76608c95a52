/* Keeps slow clients from holding the server: each connection has a deadline for what it is doing,
 * and when connections or unsent replies pile up, the stalest are closed to make room.
 * An idle timeout cannot do this, since a client that trickles bytes is never idle. */
#pragma once

#include "base/macros.h"

/* A body or a reply earns a second for each of these, on top of the timeout. */
#define SLOWEST_BYTES_A_SECOND KIB(64)

enum phase {
	PHASE_AWAITING,	 /* a request's headers */
	PHASE_RECEIVING, /* its body */
	PHASE_WORKING,	 /* the server's turn, so no deadline */
	PHASE_SENDING,
};

struct connection_limits {
	size_t count;
	size_t unsent_bytes;
	int64_t timeout;
};

struct connections;
struct connection;

struct connections *connections_new(struct connection_limits limits);
void connections_free(struct connections *all);
DEFINE_AUTO(connections, connections_free);

/* The socket stays the caller's, and must stay open until connection_remove().
 * It is only ever shut down, which makes its owner close it. */
struct connection *connections_add(struct connections *all, int socket, uint64_t client);
void connection_remove(struct connection *connection);

/* Starts a phase and its deadline. `bytes` is the size of the reply, for PHASE_SENDING. */
void connection_enter(struct connection *connection, enum phase phase, size_t bytes);

/* Moves the deadline on, for more of the body. */
void connection_received(struct connection *connection, size_t bytes);

/* Whether the client has hung up, or has been cut off. */
bool connection_is_gone(const struct connection *connection);

/* Cuts off those that are past their deadline at `now`, on the monotonic clock. */
void connections_expire(struct connections *all, int64_t now);

struct connection_counts {
	size_t open, working;
	uint64_t cut_off;
};

struct connection_counts connections_count(struct connections *all);
