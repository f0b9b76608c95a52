/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finds calls and requests in a connection's traffic, whatever its protocol.
 *
 * On a socket that the process opened, a call lasts from a send to the next arrival of data. On one
 * that it accepted, a request is an arrival that a send follows.
 *
 * Not every send awaits a reply: think of a log line, or an acknowledgement in HTTP/2. So time that
 * ends in no reply is counted only where there is reason to believe that somebody waits. */
#pragma once

#include "bpf/sockets/routes.h"
#include "bpf/sockets/tls.h"

/* Sends that are closer than this are parts of one request. */
#define REQUEST_GAP (10 * MILLISECOND)
/* A send of no more than this, so soon after an arrival, may be a mere acknowledgement. */
#define TINY_MESSAGE 64
#define ACK_DELAY    (200 * MILLISECOND)
/* So many sends in a row of no more than this are taken for separate requests. */
#define SMALL_MESSAGE 1024
#define SMALL_SENDS   4
/* A tiny reply that takes this long to follow an acknowledgement may be the peer's next ping. */
#define HEARTBEAT_GAP (9 * SECOND)

/* A peer is reliable once it has answered so many calls, and left few unanswered. */
#define RELIABLE_ANSWERS 8
#define FEW_UNANSWERED	 16 /* one in this many */
#define RECENT_ANSWERS	 1024
/* A peer with no record is taken to be awaited between these ages of a call. */
#define UNPROVEN_FROM  SECOND
#define UNPROVEN_UNTIL (120 * SECOND)

/* Each sign of calls that overlap counts for so many answers without one. */
#define OVERLAP_SIGN 256

/* A TLS 1.3 server sends session tickets as soon as the handshake ends, and they look like the
 * reply to the first request. So that call goes on past this many prompt arrivals. */
#define TICKET_ARRIVALS 3
#define TICKET_SLACK	(50 * MILLISECOND)

#define CHECK_INTERVAL 16 /* in buckets; see is_due_a_check() */

enum turn {
	TURN_CALL,
	TURN_MAYBE_ACK,
	TURN_CONNECT,
	TURN_HANDSHAKE,
	TURN_PAST_TICKET, /* what came may have been the reply */
};

struct connection {
	__u64 sock, sender; /* kernel addresses */
	__u64 inode;
	__u64 owner;	   /* a route's id, or if accepted a process's; 0 if it is not followed */
	__u64 owned_until; /* the epoch in which to look the owner up again */
	__u64 received;	   /* bytes of TCP */
	__u64 sent_at, arrived_at, answered_at;
	/* The turn that is open. `since` is the start of the time that is still to be charged, and
	 * 0 if there is none. Sends, arrivals and sweeps may race, so they take it atomically. */
	__u64 began, since;
	__u64 ticket_time; /* how soon after a request a ticket can come */
	struct call_site site;
	__u32 tgid; /* of the last sender */
	__u32 payer, arrival_size;
	__u8 side; /* enum socket_side */
	__u8 is_tcp, is_tls;
	__u8 turn; /* enum turn */
	__u8 sends, sends_in_turn, sent_again;
	__u8 tickets;		 /* arrivals that may yet be part of the handshake */
	__u8 connecting;	 /* the time to connect awaits the stack of the first request */
	__u8 is_checked, waiter; /* a sweep has looked at the socket in this turn, and who waited */
	__u8 was_awaited;	 /* at the last sweep */
	__u8 has_checked_server;
};

static __always_inline bool is_reliable(const struct route *route)
{
	return route->answered >= RELIABLE_ANSWERS &&
	       route->unanswered * FEW_UNANSWERED < route->answered;
}

static __always_inline bool is_doubtful(const struct route *route)
{
	return route->unanswered && route->unanswered * FEW_UNANSWERED >= route->answered;
}

static __always_inline void note_answer(struct route *route)
{
	if (++route->answered > RECENT_ANSWERS) {
		route->answered /= 2;
		route->unanswered /= 2;
	}
	if (route->overlap && !--route->overlap)
		route->peer.overlapping = false;
}

static __always_inline void note_overlap(struct route *route)
{
	route->overlap = at_most(route->overlap + OVERLAP_SIGN, 64 * OVERLAP_SIGN);
	if (route->overlap > 3 * OVERLAP_SIGN)
		route->peer.overlapping = true;
}

/* Charges the open turn from `since` to `until`. A call is counted with the first of its time. */
GLOBAL int charge_turn(struct sample *sample, struct connection *connection, struct route *route,
		       __u64 since, __u64 until)
{
	__u32 index;

	if (!connection || !route)
		return 0;
	until = at_least(until, since);
	if (connection->turn == TURN_CONNECT || connection->turn == TURN_HANDSHAKE) {
		add_to_share(route, SHARE_CONNECT, since, until, false);
		return 0;
	}
	index = length_class(until - connection->began);
	add_to_share(route, index, since, until, since == connection->began);
	if (connection->site.expires)
		claim_share(sample, route, index, &connection->site);
	return 0;
}

static __always_inline bool is_heartbeat(const struct connection *connection,
					 const struct route *route, __u64 length, __u32 size)
{
	return connection->turn == TURN_MAYBE_ACK && length >= HEARTBEAT_GAP &&
	       size <= TINY_MESSAGE && (size == connection->arrival_size || is_doubtful(route));
}

/* Data has come, at `now`, on an opened socket. It ends the open turn, if there is one. */
GLOBAL int end_turn(struct sample *sample, struct connection *connection, __u64 now, __u32 size)
{
	__u64 since = connection ? __sync_lock_test_and_set(&connection->since, 0) : 0;
	struct route *route = since ? find_route(connection->owner) : NULL;
	__u64 length;

	if (!connection || !route)
		return 0;
	length = at_least(now, connection->began) - connection->began;
	connection->answered_at = now;
	if (connection->turn == TURN_PAST_TICKET && size <= TINY_MESSAGE)
		return 0;
	if (is_heartbeat(connection, route, length, size)) {
		route->has_heartbeats = true;
		add_to_share(route, SHARE_HEARTBEAT, since, now, since == connection->began);
		claim_share(sample, route, SHARE_HEARTBEAT, &connection->site);
		return 0;
	}
	charge_turn(sample, connection, route, since, now);
	if (!connection->has_checked_server) {
		connection->has_checked_server = true;
		check_server(route);
	}
	if (connection->turn == TURN_HANDSHAKE) {
		connection->ticket_time = 2 * length + TICKET_SLACK;
		return 0;
	}
	note_call_length(route, length);
	note_answer(route);
	if (connection->tickets && length < connection->ticket_time) {
		connection->tickets--;
		connection->turn = TURN_PAST_TICKET;
		connection->is_checked = connection->was_awaited = false;
		connection->since = at_least(now, connection->began + 1);
	} else {
		connection->tickets = 0;
	}
	return 0;
}

/* A send comes while a turn is open. Returns whether that turn goes on; if not, nobody was waiting
 * for it, or else its reply cannot be told from the next one's, and it is dropped. */
static __always_inline bool extends_turn(struct connection *connection, struct route *route,
					 __u64 now, __u32 size)
{
	bool apart = now - connection->sent_at > REQUEST_GAP;
	bool was_ack = connection->turn == TURN_MAYBE_ACK;
	bool reliable = is_reliable(route);

	if (connection->turn != TURN_CALL && !was_ack) {
		if (connection->turn == TURN_PAST_TICKET)
			connection->tickets = 0;
		return false;
	}
	if ((apart && !was_ack) ||
	    (size <= SMALL_MESSAGE && ++connection->sends_in_turn == SMALL_SENDS))
		note_overlap(route);
	if ((apart || was_ack) && !connection->sent_again) {
		connection->sent_again = true;
		route->unanswered = at_most(route->unanswered + 1, RECENT_ANSWERS);
	}
	if (apart && (was_ack || !reliable))
		return false;
	connection->turn = TURN_CALL;
	return true;
}

/* An opened socket sends, at `now`. Returns whether that begins a call. */
GLOBAL int begin_turn(struct connection *connection, struct route *route, __u64 now, __u32 size,
		      __u32 message)
{
	if (!connection || !route || message == MESSAGE_NOTICE)
		return false;
	/* The hook may run so late that this send's reply has already ended the turn. */
	if (connection->answered_at > now ||
	    (connection->since && extends_turn(connection, route, now, size)))
		return false;
	connection->since = 0;
	connection->began = now;
	connection->site.expires = 0;
	connection->sends_in_turn = 1;
	connection->sent_again = connection->was_awaited = connection->is_checked = false;
	if (message == MESSAGE_HANDSHAKE) {
		connection->turn = TURN_HANDSHAKE;
		connection->tickets = TICKET_ARRIVALS;
		connection->connecting = true;
	} else if (size <= TINY_MESSAGE && now - connection->arrived_at < ACK_DELAY) {
		connection->turn = TURN_MAYBE_ACK;
	} else {
		connection->turn = TURN_CALL;
	}
	return true;
}

/* Call it when the turn that has begun has its site. From then on an arrival can end it. */
static __always_inline void open_turn(struct sample *sample, struct connection *connection,
				      struct route *route)
{
	__u64 arrived_at;

	if (connection->connecting && connection->turn != TURN_HANDSHAKE) {
		connection->connecting = false;
		claim_share(sample, route, SHARE_CONNECT, &connection->site);
	}
	/* An arrival sets its time and then takes `since`, so one of the two sees the other. */
	(void)__sync_lock_test_and_set(&connection->since, connection->began);
	arrived_at = *(volatile __u64 *)&connection->arrived_at;
	if (arrived_at > connection->began)
		end_turn(sample, connection, arrived_at, connection->arrival_size);
}

/* Whether the open turn's time counts, though no reply has come. It is `age` old. */
static __always_inline bool is_awaited(const struct connection *connection,
				       const struct route *route, enum socket_waiter waiter,
				       __u64 age, __u64 unproven_from)
{
	bool maybe_ack = connection->turn == TURN_MAYBE_ACK;

	if (connection->turn == TURN_CONNECT || connection->turn == TURN_HANDSHAKE)
		return true;
	if (waiter == WAITER_NONE || (maybe_ack && route->has_heartbeats))
		return false;
	if (waiter == WAITER_TASK)
		return true;
	if (connection->turn == TURN_PAST_TICKET || is_doubtful(route))
		return false;
	return is_reliable(route) ? age >= REQUEST_GAP :
				    !maybe_ack && age >= unproven_from && age < UNPROVEN_UNTIL;
}

/* An opened socket is closed, or fails to connect, with no reply: as at a timeout. */
GLOBAL int abandon_turn(struct sample *sample, struct connection *connection, __u64 now)
{
	__u64 since = connection ? __sync_lock_test_and_set(&connection->since, 0) : 0;
	struct route *route = since ? find_route(connection->owner) : NULL;

	if (!connection || !route)
		return 0;
	if (!connection->was_awaited &&
	    !is_awaited(connection, route, WAITER_OTHER, now - connection->began, REQUEST_GAP))
		return 0;
	charge_turn(sample, connection, route, since, now);
	if (connection->turn == TURN_CONNECT || connection->turn == TURN_HANDSHAKE)
		add_to_share(route, SHARE_CONNECT, now, now, true); /* a call that failed */
	return 0;
}

/* A hook does not run again while it is running, so it can miss what an interrupt brings. */
static __always_inline bool missed_end_of_turn(const struct connection *connection)
{
	__u32 state = READ_SOCKET(connection->sock, __sk_common.skc_state);

	if (connection->turn == TURN_CONNECT)
		return state != STATE_SYN_SENT;
	return READ_SOCKET(connection->sock, sk_shutdown) & RECEIVE_IS_SHUT ||
	       (connection->is_tcp &&
		READ_TCP(connection->sock, bytes_received) != connection->received);
}

/* Reading a socket that has long been still costs many cache misses. So a sweep does that once in
 * each turn, and then only now and then. No hook sees a Unix socket close, so it always reads one
 * that has a turn open. */
static __always_inline bool is_due_a_check(const struct control *control,
					   const struct connection *connection)
{
	return (connection->since && !(connection->is_tcp && connection->is_checked)) ||
	       (connection->inode + control->epoch) % CHECK_INTERVAL == 0;
}

/* At a bucket's end, charges a call that is still awaited. */
GLOBAL int sweep_turn(struct sample *sample, struct connection *connection)
{
	const struct control *control = get_control();
	__u64 since = connection ? connection->since : 0;
	struct route *route = since ? find_route(connection->owner) : NULL;
	__u64 until;

	if (!connection || !route || !control)
		return 0;
	if (is_due_a_check(control, connection)) {
		connection->is_checked = !missed_end_of_turn(connection);
		if (!connection->is_checked)
			return 0;
		connection->waiter = socket_waiter(connection->sock, connection->sender);
	}
	until = control->sweep_until;
	route->used_epoch = control->epoch;
	connection->was_awaited =
		since < until && is_awaited(connection, route, connection->waiter,
					    until - connection->began, UNPROVEN_FROM);
	/* A call with no stack waits for its class to be known, or it could get a quicker call's.
	 */
	if (connection->was_awaited &&
	    (connection->site.expires ||
	     length_class(until - connection->began) == LENGTH_CLASSES - 1) &&
	    __sync_val_compare_and_swap(&connection->since, since, until) == since) {
		route->used_at = until;
		if (until - connection->began > route->mean * MEAN_OF_CALLS)
			note_call_length(route, until - connection->began);
		return charge_turn(sample, connection, route, since, until);
	}
	return until < connection->began + UNPROVEN_UNTIL ?
		       keep_site(sample, route, &connection->site) :
		       0;
}

/* Data has come on an accepted socket. `since` is the time of the first that awaits a reply. */
static __always_inline void note_request(struct connection *connection, __u64 now, __u32 size)
{
	bool is_finished = connection->tickets && size <= TLS_FINISHED_SIZE;

	connection->tickets = 0;
	if (!is_finished && !connection->since)
		connection->since = now;
}

/* An accepted socket sends, at `now`. The next request may have come before the hook ran. */
static __always_inline void note_reply(struct connection *connection, __u64 now,
				       enum message message)
{
	struct socket_user *user;

	if (!connection->since || connection->since > now)
		return;
	(void)__sync_lock_test_and_set(&connection->since, 0);
	if (connection->arrived_at > now)
		connection->since = connection->arrived_at;
	else if (message == MESSAGE_HANDSHAKE)
		connection->tickets = 1;
	user = message == MESSAGE_DATA ? find_socket_user(connection->owner) : NULL;
	if (user)
		__sync_fetch_and_add(&user->requests, 1);
}
