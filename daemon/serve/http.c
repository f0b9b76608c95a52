#include "serve/http.h"

#include <netinet/in.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"

#define PEM_MAX_SIZE	   MIB(1)
#define HEADERS_MAX_SIZE   KIB(128)
#define MAX_UNSENT_BYTES   MIB(256)
#define CONCURRENT_UPLOADS 2
#define TLS_PRIORITIES	   "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

struct http {
	struct dispatcher dispatcher;
	struct access *access;
	struct connections *connections;
	struct buf certificate, key;
	int socket;
	bool on_loopback;
	char *url;
	struct MHD_Daemon *daemon;
};

/* A local user can call from any of loopback's addresses, so is one client whichever it is.
 * An IPv6 host is usually given a whole /64. */
static uint64_t client_of(const struct sockaddr *address, uid_t owner)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

	if (owner != NO_OWNER || address_is_loopback(address))
		return 1ULL << 32 | owner;
	if (address->sa_family == AF_INET)
		return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
	return hash_bytes(&v6->sin6_addr, IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr) ? 16 : 8, 0);
}

static struct peer *peer_new(struct http *http, struct MHD_Connection *connection)
{
	int socket =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	const struct sockaddr *address =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;
	struct peer *peer = xmalloc(sizeof(*peer));

	peer->http = connection;
	peer->owner = http->on_loopback || address_is_loopback(address) ?
			      socket_peer_owner(socket) :
			      NO_OWNER;
	peer->client = client_of(address, peer->owner);
	peer->connection = connections_add(http->connections, socket, peer->client);
	return peer;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode event)
{
	AUTO_FREE struct peer *closed = NULL;

	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*slot = peer_new(context, connection);
	else if ((closed = MOVE(*slot)))
		connection_remove(closed->connection);
}

static struct peer peer_of(struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);

	return *(struct peer *)info->socket_context;
}

/* Called with the headers, then with each piece of the body, then once more. A reply to the first
 * call ends the connection, so only a refusal is given then. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, UNUSED const char *version,
				  const char *data, size_t *size, void **slot)
{
	struct http *http = context;
	size_t received = *size;

	if (!*slot) {
		*slot = exchange_begin(&http->dispatcher, peer_of(connection), method, path);
		return exchange_ends_early(*slot) ? exchange_answer(*slot) : MHD_YES;
	}
	if (!received)
		return exchange_answer(*slot);
	*size = 0;
	return exchange_add_body(*slot, data, received) ? MHD_YES : MHD_NO;
}

static void on_completed(UNUSED void *context, UNUSED struct MHD_Connection *connection,
			 void **slot, UNUSED enum MHD_RequestTerminationCode why)
{
	exchange_free(MOVE(*slot));
}

/* The library's first words while it starts become the error; the rest concern single clients. */
static __thread struct error *start_error;

PRINTF(2, 0) static void on_log(UNUSED void *context, const char *format, va_list args)
{
	char text[256];

	if (!start_error)
		return;
	vsnprintf(text, sizeof(text), format, args);
	text[strcspn(text, "\n")] = '\0';
	error_fill(start_error, -EIO, "%s", text);
	start_error = NULL;
}

/* With no socket it starts no thread either, and only tries the certificate. */
static struct MHD_Daemon *start_library(struct http *http, int socket, struct error *err)
{
	const struct options *options = http->dispatcher.options;
	unsigned int flags = MHD_USE_ERROR_LOG | (options->tls_cert ? MHD_USE_TLS : 0);
	struct MHD_OptionItem serving[] = {
		{ MHD_OPTION_LISTEN_SOCKET, socket, NULL },
		/* Room for those that were cut off and have yet to close. */
		{ MHD_OPTION_CONNECTION_LIMIT, options->max_connections * 3 / 2 + 32, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADERS_MAX_SIZE, NULL },
		{ MHD_OPTION_END, 0, NULL },
	};
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, buf_text(&http->certificate) },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, buf_text(&http->key) },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};
	struct MHD_OptionItem none[] = { { MHD_OPTION_END, 0, NULL } };
	struct MHD_Daemon *daemon;

	flags |= socket < 0 ?
			 MHD_USE_NO_LISTEN_SOCKET :
			 MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
	error_fill(err, -EIO, "libmicrohttpd gave no reason");
	start_error = err;
	daemon = MHD_start_daemon(
		flags, 0, NULL, NULL, on_request, http, MHD_OPTION_EXTERNAL_LOGGER, on_log, NULL,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_NOTIFY_COMPLETED,
		on_completed, NULL, MHD_OPTION_ARRAY, socket < 0 ? none : serving, MHD_OPTION_ARRAY,
		options->tls_cert ? tls : none, MHD_OPTION_END);
	start_error = NULL;
	return daemon;
}

static int load_certificate(struct http *http, const struct options *options, struct error *err)
{
	struct MHD_Daemon *trial;

	if (buf_read_file(&http->certificate, options->tls_cert, PEM_MAX_SIZE, err) < 0)
		return error_wrap(err, "bad --tls-cert");
	if (buf_read_file(&http->key, options->tls_key, PEM_MAX_SIZE, err) < 0)
		return error_wrap(err, "bad --tls-key");
	trial = start_library(http, -1, err);
	if (!trial) {
		error_prefix(err, "cannot serve HTTPS with %s and %s", options->tls_cert,
			     options->tls_key);
		return error_hint(err, "give --tls-cert a PEM certificate chain, and --tls-key its "
				       "PEM key, with no passphrase");
	}
	MHD_stop_daemon(trial);
	return 0;
}

static struct http *http_new(const struct options *options)
{
	struct http *http = xcalloc(1, sizeof(*http));
	/* Waiting requests cannot be cut off, so they must leave connections for the rest. */
	size_t connections = options->max_connections;

	http->socket = -1;
	http->dispatcher.options = options;
	http->dispatcher.queries = gate_new(options->max_queries, connections / 2);
	http->dispatcher.imports = gate_new(1, connections / 4);
	http->dispatcher.pushes = gate_new(1, connections / 4);
	http->dispatcher.uploads = gate_new(CONCURRENT_UPLOADS, connections / 4);
	http->connections = connections_new((struct connection_limits){
		connections, MAX_UNSENT_BYTES, options->client_timeout });
	return http;
}

int http_open(const struct options *options, struct http **ret, struct error *err)
{
	AUTO(http) struct http *http = http_new(options);
	struct listener listener;

	if (listener_resolve(options->listen, &listener, err) < 0 ||
	    access_load(options, listener.loopback, &http->access, err) < 0 ||
	    (options->tls_cert && load_certificate(http, options, err) < 0))
		return error_code(err->code);
	http->dispatcher.access = http->access;
	http->on_loopback = listener.loopback;
	if (options->action == ACTION_RUN && (http->socket = listener_bind(&listener, err)) < 0)
		return http->socket;
	if (!listener.loopback && !options->tls_cert && !options->no_auth)
		log_warning(NULL, "tokens and profiles cross the network unencrypted; "
				  "add --tls-cert and --tls-key");
	http->url = xasprintf("%s://%s", options->tls_cert ? "https" : "http", listener.text);
	*ret = MOVE(http);
	return 0;
}

int http_start(struct http *http, const struct api *api, const struct api_route *const *tables,
	       struct error *err)
{
	http->dispatcher.api = api;
	http->dispatcher.tables = tables;
	http->daemon = start_library(http, MOVE_FD(http->socket), err);
	return http->daemon ? 0 : error_wrap(err, "cannot serve %s", http->url);
}

const char *http_url(const struct http *http)
{
	return http->url;
}

void http_tick(struct http *http)
{
	connections_expire(http->connections, clock_monotonic());
}

void http_count(struct http *http, struct http_counts *counts)
{
	counts->connections = connections_count(http->connections);
	counts->queries = gate_load(http->dispatcher.queries);
	counts->imports = gate_load(http->dispatcher.imports);
	for (size_t status = 0; status < HTTP_STATUS_LIMIT; status++)
		counts->replies[status] = http->dispatcher.replies[status];
}

bool http_drain(struct http *http, int64_t patience)
{
	struct dispatcher *dispatcher = &http->dispatcher;
	int64_t deadline = clock_monotonic() + patience;
	struct timespec pause = to_timespec(10 * MILLISECOND);

	gate_close(dispatcher->queries);
	gate_close(dispatcher->imports);
	gate_close(dispatcher->pushes);
	gate_close(dispatcher->uploads);
	while (connections_count(http->connections).working && clock_monotonic() < deadline)
		nanosleep(&pause, NULL);
	return !gate_load(dispatcher->queries).running && !gate_load(dispatcher->imports).running &&
	       !gate_load(dispatcher->pushes).running;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	if (http->socket >= 0)
		close(http->socket);
	gate_free(http->dispatcher.queries);
	gate_free(http->dispatcher.imports);
	gate_free(http->dispatcher.pushes);
	gate_free(http->dispatcher.uploads);
	connections_free(http->connections);
	access_free(http->access);
	buf_free(&http->certificate);
	buf_free(&http->key);
	free(http->url);
	free(http);
}
