/* Request bodies that are multipart forms, as curl -F and most of Pyroscope's SDKs send. */
#pragma once

#include <microhttpd.h>

#include "api/api.h"

/* If the request's body is such a form, fills in its `parts`. They need freeing even after a
 * failure. */
MUST_CHECK int form_read(struct MHD_Connection *connection, struct api_request *request,
			 struct error *err);
void form_free(struct api_request *request);
