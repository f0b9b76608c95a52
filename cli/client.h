/* Where calls go: to a daemon over HTTP, or with --db to the same handlers in this process. */
#pragma once

#include "call.h"
#include "store/store.h"

struct client {
	struct remote *remote; /* NULL with --db */
	struct api local;
};

/* `mode` matters only with --db. */
MUST_CHECK int client_open(const struct invocation *invocation, enum store_mode mode,
			   struct client *client, struct error *err);
MUST_CHECK int client_open_store(const char *path, enum store_mode mode, struct client *client,
				 struct error *err);
void client_close(struct client *client);
DEFINE_AUTO_VALUE(client, client_close);

/* Replaces the call's reply. */
MUST_CHECK int client_send(struct client *client, struct call *call, struct error *err);

/* Opens a client, sends one call, and closes it. */
MUST_CHECK int send_once(const struct invocation *invocation, struct call *call, struct error *err);
