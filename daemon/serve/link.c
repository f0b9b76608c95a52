#include "serve/link.h"

#include <poll.h>

#include "base/log.h"
#include "base/monitor.h"

struct link {
	struct channel *channel;
	struct ingest *ingest;

	struct monitor monitor; /* also makes senders take turns */
	bool ready;
	int64_t last_heard;
	json_t *status;
};

struct link *link_new(struct channel *channel, struct ingest *ingest)
{
	struct link *link = xmalloc(sizeof(*link));

	*link = (struct link){ channel, ingest, MONITOR_INIT, .status = json_object() };
	return link;
}

void link_free(struct link *link)
{
	if (!link)
		return;
	json_decref(link->status);
	free(link);
}

struct pollfd link_poll(struct link *link)
{
	HOLD(&link->monitor);

	return (struct pollfd){
		.fd = channel_fd(link->channel),
		.events = channel_has_queued(link->channel) ? POLLIN | POLLOUT : POLLIN,
	};
}

static void keep_status(struct link *link, const struct cursor *payload)
{
	json_error_t fault;
	json_auto_t *status =
		json_loadb((const char *)payload->at, cursor_left(payload), 0, &fault);

	if (!json_is_object(status)) {
		log_warning(NULL, "cannot read the collector's status: %s", fault.text);
		return;
	}
	json_decref(link->status);
	link->status = json_incref(status);
}

static void handle(struct link *link, const struct message *message)
{
	HOLD(&link->monitor);

	link->last_heard = clock_monotonic();
	if (message->type == MESSAGE_READY)
		link->ready = true;
	else if (message->type == MESSAGE_STATUS)
		keep_status(link, &message->payload);
	else if (message->type == MESSAGE_BUCKET || message->type == MESSAGE_CAPTURE ||
		 message->type == MESSAGE_CAPTURE_FAILED)
		ingest_submit(link->ingest, message);
}

static int flush(struct link *link, struct error *err)
{
	HOLD(&link->monitor);

	return channel_flush(link->channel, 0, err);
}

int link_serve(struct link *link, struct error *err)
{
	struct message message;
	int r;

	/* Receiving comes first: a collector that has gone may have left its last bucket. */
	while ((r = channel_receive(link->channel, &message, err)) > 0)
		handle(link, &message);
	if (r == 0 && flush(link, err) < 0)
		log_debug("%s", err->message);
	return r;
}

int link_announce(struct link *link, const char *service, const char *version, int64_t since,
		  struct error *err)
{
	AUTO(buf) struct buf payload = {};
	HOLD(&link->monitor);

	buf_add_string(&payload, service);
	buf_add_string(&payload, version);
	buf_add_zigzag(&payload, since);
	return channel_send(link->channel, MESSAGE_RELEASE, payload.data, payload.size, err);
}

int link_order_capture(struct link *link, const struct capture_order *order, struct error *err)
{
	HOLD(&link->monitor);

	return channel_send(link->channel, MESSAGE_START_CAPTURE, order, sizeof(*order), err);
}

int64_t link_silence(struct link *link)
{
	HOLD(&link->monitor);

	return link->ready ? clock_monotonic() - link->last_heard : -1;
}

json_t *link_status(struct link *link)
{
	HOLD(&link->monitor);

	return json_incref(link->status);
}
