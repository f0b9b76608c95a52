/* A daemon, reached over HTTP. */
#pragma once

#include "api/api.h"

struct remote;

/* `token` may be empty, and `ca_file` NULL. */
ALLOCATES struct remote *remote_new(const char *url, const char *token, const char *ca_file);
void remote_free(struct remote *remote);

/* A refusal comes back in the daemon's own words: as -EINVAL if the request was at fault. */
MUST_CHECK int remote_send(struct remote *remote, const struct api_request *request,
			   struct api_reply *reply, struct error *err);
