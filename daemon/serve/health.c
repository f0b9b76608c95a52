#include "serve/health.h"

#include "base/units.h"

#define SILENCE_GRACE (30 * SECOND)
#define LONGEST_WRITE (5 * MINUTE)

static bool collector_is_silent(struct server *server)
{
	return server->link &&
	       link_silence(server->link) > 2 * server->options->collector.bucket + SILENCE_GRACE;
}

bool health_is_stuck(struct server *server)
{
	return collector_is_silent(server) ||
	       ingest_count(server->ingest).writing_for > LONGEST_WRITE;
}

int health_check_ready(struct server *server, struct error *err)
{
	if (server->stopping)
		return error_set(err, -EBUSY, "the daemon is stopping");
	if (server->link && link_silence(server->link) < 0)
		return error_set(err, -EBUSY, "sampling has not begun yet");
	if (collector_is_silent(server))
		error_fill(err, -EBUSY, "the collector has sent nothing for %s",
			   format_duration((double)link_silence(server->link)).text);
	else if (ingest_count(server->ingest).failing)
		error_fill(err, -EBUSY, "buckets cannot be stored");
	else
		return 0;
	return error_hint(err, "see /api/v1/status and the daemon's log");
}

static int get_alive(UNUSED const struct api *api, UNUSED const struct api_request *request,
		     struct api_reply *reply, UNUSED struct error *err)
{
	reply->content_type = "text/plain; charset=utf-8";
	buf_add_text(&reply->body, "ok\n");
	return 0;
}

static int get_ready(const struct api *api, const struct api_request *request,
		     struct api_reply *reply, struct error *err)
{
	return health_check_ready(server_of(api), err) ?: get_alive(api, request, reply, err);
}

const struct api_route health_routes[] = {
	{ API_GET, "/healthz", get_alive, .access = ACCESS_PUBLIC, .cheap = true },
	{ API_GET, "/readyz", get_ready, .access = ACCESS_PUBLIC, .cheap = true },
	{},
};
