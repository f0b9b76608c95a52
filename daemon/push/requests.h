/* Pyroscope's two ways of sending a profile. What these fill in borrows from the request. */
#pragma once

#include "api/api.h"
#include "push/push.h"

#define INGEST_PARAMS "name from until format sampleRate spyName units aggregationType"

/* POST /ingest. `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int ingest_request_read(const struct api_request *request, struct push *ret,
				   struct error *err);

typedef int push_taker(void *context, struct push *push, struct error *err);

/* POST /push.v1.PusherService/Push, in protobuf or JSON. It calls `take` for each profile. If some
 * are refused, the rest are still taken, and the first refusal is returned. */
MUST_CHECK int pusher_request_read(const struct api_request *request, push_taker *take,
				   void *context, struct error *err);
