#include "serve/exchange.h"

#include <malloc.h>

#include "base/gzip.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "serve/form.h"

/* Any connection may hold this much of a body; for more it needs a place among the uploads. */
#define SMALL_BODY KIB(256)

/* A client that is still sending sees a reset, not our reply, if we close. So the body of a refused
 * request is read and thrown away, up to this much. */
#define MAX_DISCARDED MIB(64)

#define IMPORT_TIME (5 * MINUTE)

struct exchange {
	struct dispatcher *dispatcher;
	struct peer peer;
	const char *method;
	int64_t began;

	struct api_request request;
	struct caller caller;
	char *basic_password;
	uint64_t declared_size;

	/* What to answer with: the first of these that is set. */
	struct error refusal;
	bool preflight;
	const struct asset *asset;
	const struct api_route *route;

	struct buf body;
	size_t discarded;
	bool holds_upload, heavy;
};

static const char *header(const struct exchange *exchange, const char *name)
{
	return request_header(exchange->peer.http, name);
}

static void identify_caller(struct exchange *exchange)
{
	const char *authorization = header(exchange, "Authorization");
	struct caller *caller = &exchange->caller;

	caller->owner = exchange->peer.owner;
	caller->host = header(exchange, "Host");
	caller->origin = header(exchange, "Origin");
	caller->fetch_site = header(exchange, "Sec-Fetch-Site");
	if (authorization && strncasecmp(authorization, "Bearer ", 7) == 0) {
		caller->token = authorization + 7 + strspn(authorization + 7, " ");
	} else if (authorization) {
		MHD_free(MHD_basic_auth_get_username_password(exchange->peer.http,
							      &exchange->basic_password));
		caller->token = exchange->basic_password;
	}
}

static enum MHD_Result add_param(void *context, UNUSED enum MHD_ValueKind kind, const char *name,
				 size_t name_size, const char *value, size_t value_size)
{
	struct exchange *exchange = context;

	if (strlen(name) != name_size || (value && strlen(value) != value_size)) {
		error_fill(&exchange->refusal, -EINVAL, "the parameter '%.80s' holds a NUL byte",
			   name);
		return MHD_NO;
	}
	if (name_size || value_size)
		vec_push(&exchange->request.params, { name, value ?: "" });
	return MHD_YES;
}

static int refuse_size(const struct exchange *exchange, struct error *err)
{
	const struct api_route *route = exchange->route;

	if (!route || !route->max_body) {
		error_fill(err, -EINVAL, "%s %.200s takes no body", exchange->method,
			   exchange->request.path);
		return error_hint(err, "put the parameters in the URL");
	}
	error_fill(err, -E2BIG, "the body is larger than the limit of %s",
		   format_size(route->max_body).text);
	return error_hint(err, "send less at a time; a profile may be gzipped");
}

static int choose_route(struct exchange *exchange, struct error *err)
{
	const struct dispatcher *dispatcher = exchange->dispatcher;
	int r;

	MHD_get_connection_values_n(exchange->peer.http, MHD_GET_ARGUMENT_KIND, add_param,
				    exchange);
	r = err->code ?: api_route(dispatcher->tables, &exchange->request, &exchange->route, err);
	/* A caller who may not read learns only that. */
	if (access_check(dispatcher->access, &exchange->caller,
			 r < 0 ? ACCESS_READ : exchange->route->access, err) < 0)
		return error_code(err->code);
	if (r == 0 && exchange->declared_size > exchange->route->max_body)
		return refuse_size(exchange, err);
	return r;
}

static int choose_preflight(struct exchange *exchange, struct error *err)
{
	exchange->preflight = true;
	if (access_allowed_origin(exchange->dispatcher->access, exchange->caller.origin))
		return 0;
	error_fill(err, -EPERM, "pages of %.80s may not call this daemon", exchange->caller.origin);
	return error_hint(err, "to allow them, start smolderd with --cors-origin for that origin");
}

static int choose_answer(struct exchange *exchange, struct error *err)
{
	const char *method = exchange->method;

	if (access_check_host(exchange->dispatcher->access, &exchange->caller, err) < 0)
		return -EPERM;
	if (text_equal(method, "OPTIONS") && exchange->caller.origin)
		return choose_preflight(exchange, err);
	if (text_equal(method, "POST"))
		exchange->request.method = API_POST;
	else if (text_equal(method, "DELETE"))
		exchange->request.method = API_DELETE;
	else if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
		return error_set(err, -EPROTOTYPE, "no route takes the method %.20s", method);
	else
		exchange->asset = asset_find(exchange->request.path);
	return exchange->asset ? 0 : choose_route(exchange, err);
}

struct exchange *exchange_begin(struct dispatcher *dispatcher, struct peer peer, const char *method,
				const char *path)
{
	struct exchange *exchange = xmalloc(sizeof(*exchange));

	*exchange = (struct exchange){ dispatcher, peer, method, clock_monotonic(),
				       .request.path = path };
	exchange->request.content_type = header(exchange, "Content-Type");
	exchange->declared_size = strtoull(header(exchange, "Content-Length") ?: "0", NULL, 10);
	identify_caller(exchange);
	if (choose_answer(exchange, &exchange->refusal) == 0)
		exchange->refusal.code = 0;
	connection_enter(peer.connection, PHASE_RECEIVING, 0);
	return exchange;
}

bool exchange_ends_early(const struct exchange *exchange)
{
	return exchange->refusal.code &&
	       (header(exchange, "Expect") || exchange->declared_size > MAX_DISCARDED);
}

static void release_body(struct exchange *exchange)
{
	buf_free(&exchange->body);
	form_free(&exchange->request);
	if (exchange->holds_upload)
		gate_leave(exchange->dispatcher->uploads);
	exchange->holds_upload = false;
}

static int make_room(struct exchange *exchange, size_t size, struct error *err)
{
	int r;

	if (!exchange->route || size > exchange->route->max_body)
		return refuse_size(exchange, err);
	if (size <= SMALL_BODY || exchange->holds_upload)
		return 0;
	connection_enter(exchange->peer.connection, PHASE_WORKING, 0);
	r = gate_enter(exchange->dispatcher->uploads, exchange->peer.client, IMPORT_TIME, err);
	connection_enter(exchange->peer.connection, PHASE_RECEIVING, 0);
	exchange->holds_upload = r >= 0;
	exchange->heavy = true;
	return r;
}

bool exchange_add_body(struct exchange *exchange, const char *data, size_t size)
{
	connection_received(exchange->peer.connection, size);
	if (!exchange->refusal.code &&
	    make_room(exchange, exchange->body.size + size, &exchange->refusal) >= 0) {
		buf_add(&exchange->body, data, size);
		return true;
	}
	release_body(exchange);
	exchange->discarded += size;
	return exchange->discarded <= MAX_DISCARDED;
}

static struct reply refuse(const struct exchange *exchange, const struct error *err)
{
	const struct api_daemon *daemon = exchange->dispatcher->api->daemon;

	if (exchange->route && exchange->route->is_push)
		daemon->note_refused_push(daemon->context, err);
	return reply_with_error(exchange->peer.http, exchange->request.path, err);
}

static int unpack_push(struct exchange *exchange, struct error *err)
{
	const char *encoding = header(exchange, "Content-Encoding") ?: "identity";
	struct api_request *request = &exchange->request;
	AUTO(buf) struct buf inflated = {};

	if (strcasecmp(encoding, "gzip") == 0) {
		if (gzip_inflate(request->body, request->body_size, 4 * exchange->route->max_body,
				 &request->budget, &inflated, err) < 0)
			return error_code(err->code);
		buf_free(&exchange->body);
		exchange->body = inflated;
		inflated = (struct buf){};
		request->body = buf_text(&exchange->body);
		request->body_size = exchange->body.size;
	} else if (strcasecmp(encoding, "identity") != 0) {
		error_fill(err, -EINVAL, "the Content-Encoding '%.40s' is not supported", encoding);
		return error_hint(err, "use gzip, or none");
	}
	request->socket =
		MHD_get_connection_info(exchange->peer.http, MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd;
	return form_read(exchange->peer.http, request, err);
}

static struct reply call_handler(struct exchange *exchange, struct budget budget)
{
	AUTO(api_reply) struct api_reply result = {};
	struct api_request *request = &exchange->request;
	struct error err = {};
	struct reply reply;

	request->body = buf_text(&exchange->body);
	request->body_size = exchange->body.size;
	request->now = clock_wall();
	request->budget = budget;
	if ((!exchange->route->is_push || unpack_push(exchange, &err) == 0) &&
	    exchange->route->handler(exchange->dispatcher->api, request, &result, &err) >= 0)
		return reply_with_result(exchange->peer.http, &result);
	reply = refuse(exchange, &err);
	if (reply.status == MHD_HTTP_INTERNAL_SERVER_ERROR)
		log_error(&err, "%s %s failed", exchange->method, exchange->route->path);
	return reply;
}

static struct reply run_route(struct exchange *exchange)
{
	const struct dispatcher *dispatcher = exchange->dispatcher;
	const struct options *options = dispatcher->options;
	bool imports = exchange->route->access == ACCESS_WRITE;
	struct gate *gate = exchange->route->is_push ? dispatcher->pushes :
			    imports		     ? dispatcher->imports :
						       dispatcher->queries;
	int64_t time = imports ? IMPORT_TIME : options->query_timeout;
	size_t memory = imports ? options->import_memory : options->query_memory;
	struct reply reply = {};
	struct error err = {};
	int waited;

	if (exchange->route->cheap)
		return call_handler(exchange, budget_start(time, memory));
	waited = gate_enter(gate, exchange->peer.client, time, &err);
	if (waited < 0)
		return refuse(exchange, &err);
	exchange->heavy |= !exchange->route->is_push;
	/* The page abandons a query whenever its user moves on. */
	if (imports || !waited || !connection_is_gone(exchange->peer.connection))
		reply = call_handler(exchange, budget_start(time, memory));
	gate_leave(gate);
	return reply;
}

static void add_allowed_methods(const struct exchange *exchange, struct reply *reply)
{
	struct api_request probe = { .method = API_GET, .path = exchange->request.path };
	const struct api_route *const *tables = exchange->dispatcher->tables;
	const struct api_route *route;
	struct error ignored;
	AUTO(buf) struct buf allowed = {};

	for (; probe.method < API_METHOD_COUNT; probe.method++) {
		bool gets = probe.method == API_GET;

		if ((gets && asset_find(probe.path)) ||
		    api_route(tables, &probe, &route, &ignored) == 0)
			buf_printf(&allowed, "%s%s%s", allowed.size ? ", " : "",
				   api_method_name(probe.method), gets ? ", HEAD" : "");
	}
	reply_add_header(reply, "Allow", allowed.size ? buf_text(&allowed) : "GET, HEAD");
}

static struct reply make_reply(struct exchange *exchange)
{
	if (exchange->refusal.code)
		return refuse(exchange, &exchange->refusal);
	if (exchange->preflight)
		return reply_to_preflight();
	if (exchange->asset)
		return reply_with_asset(exchange->peer.http, exchange->asset);
	return run_route(exchange);
}

enum MHD_Result exchange_answer(struct exchange *exchange)
{
	struct dispatcher *dispatcher = exchange->dispatcher;
	const char *origin = access_allowed_origin(dispatcher->access, exchange->caller.origin);
	enum MHD_Result queued;
	struct reply reply;

	connection_enter(exchange->peer.connection, PHASE_WORKING, 0);
	reply = make_reply(exchange);
	release_body(exchange);
	if (!reply.response)
		return MHD_NO;
	if (origin)
		reply_add_header(&reply, "Access-Control-Allow-Origin", origin);
	if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
		add_allowed_methods(exchange, &reply);
	dispatcher->replies[reply.status]++;
	/* The route's pattern, since a path or a parameter could hold a misplaced token. */
	log_debug("%.20s %s: %u, %s in %s", exchange->method,
		  exchange->route ? exchange->route->path : "-", reply.status,
		  format_size(reply.size).text,
		  format_duration((double)(clock_monotonic() - exchange->began)).text);
	connection_enter(exchange->peer.connection, PHASE_SENDING, reply.size);
	queued = MHD_queue_response(exchange->peer.http, reply.status, reply.response);
	MHD_destroy_response(reply.response);
	return queued;
}

void exchange_free(struct exchange *exchange)
{
	struct gate_load load;

	if (!exchange)
		return;
	release_body(exchange);
	load = gate_load(exchange->dispatcher->queries);
	/* free() keeps small blocks for reuse. With more queries waiting, that is just as well. */
	if (exchange->heavy && !load.waiting)
		malloc_trim(0);
	connection_enter(exchange->peer.connection, PHASE_AWAITING, 0);
	MHD_free(exchange->basic_password);
	vec_free(&exchange->request.params);
	free(exchange);
}
