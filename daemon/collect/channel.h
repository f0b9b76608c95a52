/* The stream socket between the collector and the server: typed messages, and nothing else.
 * Sending never blocks. What the socket will not take yet waits in a bounded queue.
 * One thread at a time may send, and one may receive. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

enum message_type {
	/* From the collector. */
	MESSAGE_READY,		/* sampling has begun; no payload */
	MESSAGE_BUCKET,		/* bucket_encode() */
	MESSAGE_STATUS,		/* a JSON object, whose members join /api/v1/status */
	MESSAGE_CAPTURE,	/* the order's id as a varint, then capture_encode() */
	MESSAGE_CAPTURE_FAILED, /* the order's id as a varint, then two strings: message, hint */

	/* From the server. */
	MESSAGE_START_CAPTURE, /* a struct capture_order */
	MESSAGE_RELEASE,       /* two strings, service and version; then "since" as a zigzag */
	MESSAGE_TYPE_COUNT,
};

struct message {
	enum message_type type;
	struct cursor payload; /* valid until the next channel_receive() */
};

struct channel;

/* Takes the descriptor over. No message, sent or received, may be larger than `max_queued`. */
struct channel *channel_new(int fd, size_t max_queued);
void channel_free(struct channel *channel);
DEFINE_AUTO(channel, channel_free);

int channel_fd(const struct channel *channel);

/* -ENOBUFS if the queue has no room, and the message is dropped; -EPIPE if the peer has gone. */
MUST_CHECK int channel_send(struct channel *channel, enum message_type type, const void *payload,
			    size_t size, struct error *err);

/* While this is true, wait for POLLOUT and call channel_flush(). */
bool channel_has_queued(const struct channel *channel);

/* Writes what the socket takes within `timeout` nanoseconds, which may be 0. */
MUST_CHECK int channel_flush(struct channel *channel, int64_t timeout, struct error *err);

/* 1 with a message, 0 if none is whole yet (wait for POLLIN), -EPIPE once the peer has gone. */
MUST_CHECK int channel_receive(struct channel *channel, struct message *ret, struct error *err);
