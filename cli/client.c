#include "client.h"

#include "base/text.h"
#include "progress.h"
#include "remote.h"

#define DEFAULT_SERVER "http://127.0.0.1:7451"

int client_open_store(const char *path, enum store_mode mode, struct client *client,
		      struct error *err)
{
	struct store_options options = { .path = path, .mode = mode };
	int r = store_open(&options, &client->local.store, err);

	if (r == -EBUSY)
		return error_hint(err, "leave out --db, so that the daemon does the writing");
	if (r < 0)
		return r;
	client->local.source = store_source(client->local.store);
	return 0;
}

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value ? value : NULL;
}

int client_open(const struct invocation *invocation, enum store_mode mode, struct client *client,
		struct error *err)
{
	AUTO(buf) struct buf token = {};
	const char *db = flag_value(invocation, "db");
	const char *server = flag_value(invocation, "server");
	const char *token_file = flag_value(invocation, "token-file");

	if (db && server)
		return error_set(err, -EINVAL, "give --db or --server, not both");
	if (db)
		return client_open_store(db, mode, client, err);
	if (!token_file)
		buf_add_text(&token, setting("SMOLDER_TOKEN") ?: "");
	else if (buf_read_file(&token, token_file, KIB(4), err) < 0)
		return error_wrap(err, "bad --token-file");
	token.size = strcspn(buf_text(&token), "\r\n");
	client->remote = remote_new(server			      ?:
					    setting("SMOLDER_SERVER") ?:
									DEFAULT_SERVER,
				    buf_text(&token), flag_value(invocation, "ca-file"));
	return 0;
}

void client_close(struct client *client)
{
	remote_free(client->remote);
	store_free(client->local.store);
}

int client_send(struct client *client, struct call *call, struct error *err)
{
	const struct api_route *route;

	api_reply_free(&call->reply);
	call->reply = (struct api_reply){};
	if (client->remote)
		return remote_send(client->remote, &call->request, &call->reply, err);
	if (api_route(NULL, &call->request, &route, err) < 0)
		return error_code(err->code);
	return route->handler(&client->local, &call->request, &call->reply, err);
}

int send_once(const struct invocation *invocation, struct call *call, struct error *err)
{
	AUTO(client) struct client client = {};
	UNUSED AUTO(progress) struct progress *progress = progress_begin(0, "Working");
	enum store_mode mode = call->request.method == API_GET ? STORE_READ : STORE_WRITE;

	if (client_open(invocation, mode, &client, err) < 0)
		return error_code(err->code);
	return client_send(&client, call, err);
}
