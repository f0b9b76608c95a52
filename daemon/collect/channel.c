#include "collect/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"

struct header {
	uint32_t type, size;
};

struct channel {
	int fd;
	size_t max_queued;
	struct buf out, in;
	size_t out_sent;
	bool in_delivered;
};

struct channel *channel_new(int fd, size_t max_queued)
{
	struct channel *channel = xcalloc(1, sizeof(*channel));

	channel->fd = fd;
	channel->max_queued = MIN(max_queued, UINT32_MAX);
	return channel;
}

void channel_free(struct channel *channel)
{
	if (!channel)
		return;
	close(channel->fd);
	buf_free(&channel->out);
	buf_free(&channel->in);
	free(channel);
}

int channel_fd(const struct channel *channel)
{
	return channel->fd;
}

bool channel_has_queued(const struct channel *channel)
{
	return channel->out.size > 0;
}

static int peer_gone(struct error *err)
{
	return error_set(err, -EPIPE, "the daemon's other process has gone");
}

int channel_flush(struct channel *channel, int64_t timeout, struct error *err)
{
	int64_t deadline = clock_monotonic() + timeout;

	while (channel->out_sent < channel->out.size) {
		struct pollfd writable = { .fd = channel->fd, .events = POLLOUT };
		ssize_t sent =
			send(channel->fd, channel->out.data + channel->out_sent,
			     channel->out.size - channel->out_sent, MSG_DONTWAIT | MSG_NOSIGNAL);
		int64_t left = deadline - clock_monotonic();

		if (sent >= 0)
			channel->out_sent += sent;
		else if (errno != EAGAIN && errno != EINTR)
			return peer_gone(err);
		else if (left <= 0)
			return 0;
		else
			poll(&writable, 1, (int)(left / MILLISECOND) + 1);
	}
	buf_free(&channel->out);
	channel->out_sent = 0;
	return 0;
}

int channel_send(struct channel *channel, enum message_type type, const void *payload, size_t size,
		 struct error *err)
{
	struct header header = { .type = type, .size = (uint32_t)size };
	struct buf *out = &channel->out;

	if (out->size - channel->out_sent + size > channel->max_queued)
		return error_set(err, -ENOBUFS, "the queue to the daemon's other process is full");
	if (channel->out_sent) {
		out->size -= channel->out_sent;
		memmove(out->data, out->data + channel->out_sent, out->size);
		channel->out_sent = 0;
	}
	buf_add(out, &header, sizeof(header));
	buf_add(out, payload, size);
	return channel_flush(channel, 0, err);
}

/* Reads until `size` bytes are held: 1 once they are, 0 if more must arrive first. */
static int fill(struct channel *channel, size_t size, struct error *err)
{
	struct buf *in = &channel->in;

	while (in->size < size) {
		size_t wanted = size - in->size;
		ssize_t got = recv(channel->fd, buf_reserve(in, wanted), wanted, MSG_DONTWAIT);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return 0;
		if (got <= 0)
			return peer_gone(err);
		in->size += got;
	}
	return 1;
}

int channel_receive(struct channel *channel, struct message *ret, struct error *err)
{
	struct header header;
	int r;

	if (channel->in_delivered)
		buf_free(&channel->in);
	channel->in_delivered = false;
	r = fill(channel, sizeof(header), err);
	if (r <= 0)
		return r;
	memcpy(&header, channel->in.data, sizeof(header));
	if (header.type >= MESSAGE_TYPE_COUNT || header.size > channel->max_queued)
		return error_set(err, -EBADMSG, "the daemon's other process sent a bad message");
	r = fill(channel, sizeof(header) + header.size, err);
	if (r <= 0)
		return r;
	channel->in_delivered = true;
	ret->type = header.type;
	ret->payload = cursor_over(channel->in.data + sizeof(header), header.size);
	return 1;
}
