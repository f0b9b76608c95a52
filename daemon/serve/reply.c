#include "serve/reply.h"

#include <inttypes.h>

#include "base/gzip.h"
#include "base/text.h"
#include "connect/querier.h"
#include "formats/html.h"
#include "formats/svg.h"
#include "serve/push_routes.h"

#define GZIP_LEAST_SIZE 1024

#define PAGE_POLICY                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " \
	"img-src 'self' data: blob:; worker-src 'self'; base-uri 'none'; "              \
	"form-action 'none'; frame-ancestors 'none'"
#define DATA_POLICY "default-src 'none'; frame-ancestors 'none'"

/* An export runs in an origin of its own, away from the token that the page keeps. */
#define EXPORT_POLICY HTML_EXPORT_POLICY "; sandbox allow-scripts allow-downloads"

static const struct {
	int code;
	unsigned int status;
	const char *connect_code;
	const char *hint; /* for an error that brings none */
} statuses[] = {
	{ -EINVAL, 400, "invalid_argument", "/api/v1/openapi.json describes each parameter" },
	{ -ENOKEY, 401, "unauthenticated", "send a token" },
	{ -EPERM, 403, "permission_denied", "ask the daemon's operator" },
	{ -ENOENT, 404, "unimplemented", "check the name; it may also have expired" },
	{ -EPROTOTYPE, 405, "unimplemented", "use GET, POST or DELETE" },
	{ -ENOTSUP, 409, "failed_precondition", "ask a daemon that is set up for this" },
	{ -EROFS, 409, "failed_precondition", "ask the daemon that holds the store" },
	{ -ECANCELED, 410, "canceled", "start again" },
	{ -E2BIG, 413, "resource_exhausted", "send less at a time" },
	{ -EBADMSG, 422, "invalid_argument",
	  "check that the file is whole, and of a supported format" },
	{ -ENOMEM, 422, "resource_exhausted",
	  "ask for less, or raise --query-memory or --import-memory" },
	{ -EBUSY, 503, "unavailable", "try again shortly" },
	{ -ETIME, 504, "deadline_exceeded", "ask for less, or raise --query-timeout" },
	{ -ENOSPC, 507, "resource_exhausted", "free some space on the daemon's disk" },
	{ 0, 500, "internal", "the daemon's log may say more" },
};

void reply_add_header(struct reply *reply, const char *name, const char *value)
{
	if (reply->response)
		MHD_add_response_header(reply->response, name, value);
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
	AUTO_FREE char *list = xstrdup(request_header(connection, "Accept-Encoding") ?: "");
	char *rest = list;

	for (char *coding; (coding = strsep(&rest, ","));) {
		const char *quality = strcasestr(coding, "q=");

		coding += strspn(coding, " \t");
		if (strcspn(coding, "; \t") == 4 && strncasecmp(coding, "gzip", 4) == 0)
			return !quality || strtod(quality + 2, NULL) > 0;
	}
	return false;
}

/* Takes the body over. */
static struct reply make_reply(unsigned int status, struct buf *body)
{
	struct reply reply = { .status = status, .size = body->size };
	char *data = buf_take(body);

	reply.response = MHD_create_response_from_buffer_with_free_callback(reply.size, data, free);
	if (!reply.response)
		free(data);
	reply_add_header(&reply, "X-Content-Type-Options", "nosniff");
	reply_add_header(&reply, "Referrer-Policy", "same-origin");
	reply_add_header(&reply, "Vary", "Accept-Encoding, Origin");
	return reply;
}

static struct reply make_typed_reply(struct MHD_Connection *connection, unsigned int status,
				     const char *content_type, struct buf *body)
{
	bool packs = body->size >= GZIP_LEAST_SIZE && !gzip_detect(body->data, body->size) &&
		     accepts_gzip(connection);
	AUTO(buf) struct buf packed = {};
	struct reply reply;

	if (packs)
		gzip_compress(body->data, body->size, &packed);
	reply = make_reply(status, packs ? &packed : body);
	reply_add_header(&reply, "Content-Type", content_type);
	if (packs)
		reply_add_header(&reply, "Content-Encoding", "gzip");
	return reply;
}

static struct reply make_api_reply(struct MHD_Connection *connection, unsigned int status,
				   struct api_reply *result)
{
	const char *type = result->content_type ?: "application/octet-stream";
	struct reply reply = make_typed_reply(connection, status, type, &result->body);
	const char *policy = DATA_POLICY;

	if (text_after(type, "text/html"))
		policy = EXPORT_POLICY;
	else if (text_after(type, "image/svg+xml"))
		policy = svg_content_security_policy;
	reply_add_header(&reply, "Content-Security-Policy", policy);
	reply_add_header(&reply, "Cache-Control", "no-store");
	return reply;
}

struct reply reply_with_result(struct MHD_Connection *connection, struct api_reply *result)
{
	return make_api_reply(connection, result->pending ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK,
			      result);
}

/* A Basic challenge makes a browser open its own dialog. That suits a link to a picture, but not
 * the page, which has a form. Browsers send Sec-Fetch-* only to HTTPS and localhost, so the page is
 * known by its Referer too. */
static void add_challenge(struct MHD_Connection *connection, struct reply *reply)
{
	const char *accept = request_header(connection, "Accept") ?: "";
	bool scripted = request_header(connection, "Sec-Fetch-Dest") ||
			request_header(connection, "Referer");

	reply_add_header(reply, "WWW-Authenticate", "Bearer realm=\"smolder\"");
	if (!scripted || strstr(accept, "text/html"))
		reply_add_header(reply, "WWW-Authenticate", "Basic realm=\"smolder\"");
}

struct reply reply_with_error(struct MHD_Connection *connection, const char *path,
			      const struct error *err)
{
	AUTO(api_reply) struct api_reply result = {};
	struct json_writer json = api_begin_json(&result);
	struct reply reply;
	const char *hint;
	size_t row = 0;

	while (statuses[row].code && statuses[row].code != err->code)
		row++;
	hint = *err->hint ? err->hint : statuses[row].hint;
	jw_string(&json, "error", err->message);
	jw_string(&json, "hint", hint);
	if (connect_serves(path) || text_after(path, PUSHER_PREFIX)) {
		AUTO_FREE char *message = xasprintf("%s; %s", err->message, hint);

		jw_string(&json, "code", statuses[row].connect_code);
		jw_string(&json, "message", message);
	}
	api_end_json(&json);
	reply = make_api_reply(connection, statuses[row].status, &result);
	if (err->code == -ENOKEY)
		add_challenge(connection, &reply);
	if (err->code == -EBUSY)
		reply_add_header(&reply, "Retry-After", "1");
	return reply;
}

struct reply reply_with_asset(struct MHD_Connection *connection, const struct asset *asset)
{
	AUTO_FREE char *tag =
		xasprintf("W/\"%016" PRIx64 "\"", hash_bytes(asset->data, asset->size, 0));
	bool known = strstr(request_header(connection, "If-None-Match") ?: "", tag);
	AUTO(buf) struct buf body = {};
	struct reply reply;

	/* libmicrohttpd sends no body with a 304, but takes the length from it. */
	buf_add(&body, asset->data, asset->size);
	reply = make_typed_reply(connection, known ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
				 asset->content_type, &body);
	reply_add_header(&reply, "ETag", tag);
	reply_add_header(&reply, "Cache-Control", "no-cache");
	reply_add_header(&reply, "Content-Security-Policy", PAGE_POLICY);
	return reply;
}

struct reply reply_to_preflight(void)
{
	struct reply reply = make_reply(MHD_HTTP_NO_CONTENT, &(struct buf){});

	reply_add_header(&reply, "Access-Control-Allow-Methods", "GET, POST, DELETE");
	reply_add_header(&reply, "Access-Control-Allow-Headers", "Authorization, Content-Type");
	reply_add_header(&reply, "Access-Control-Max-Age", "600");
	return reply;
}
