/* Whether the daemon is doing its job: /healthz, /readyz, and the test behind the watchdog. */
#pragma once

#include "serve/server.h"

extern const struct api_route health_routes[];

/* -EBUSY, saying why, unless it samples and stores. */
MUST_CHECK int health_check_ready(struct server *server, struct error *err);

/* Whether a restart would help. A full disk is not such a case: the queue would be lost. */
bool health_is_stuck(struct server *server);
