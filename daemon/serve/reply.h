/* Turns what a handler made, an error, or a file of the page into an HTTP reply. */
#pragma once

#include <microhttpd.h>

#include "api/api.h"
#include "formats/assets.h"

struct reply {
	unsigned int status;
	struct MHD_Response *response; /* NULL if memory ran out */
	size_t size;
};

static inline const char *request_header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Each suits the reply to the request's headers. The first takes the body over. */
struct reply reply_with_result(struct MHD_Connection *connection, struct api_reply *result);
struct reply reply_with_error(struct MHD_Connection *connection, const char *path,
			      const struct error *err);
struct reply reply_with_asset(struct MHD_Connection *connection, const struct asset *asset);

/* Agrees to a CORS preflight. */
struct reply reply_to_preflight(void);

void reply_add_header(struct reply *reply, const char *name, const char *value);
