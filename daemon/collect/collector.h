/* The collector process: samples in the kernel, names what it saw, and sends buckets on.
 * It holds the capabilities, and touches neither the network nor the store. */
#pragma once

#include "collect/channel.h"
#include "targets/settings.h"

/* Finds the usual mistakes at once: a bad scope, no privilege, no BTF, a locked kernel. */
MUST_CHECK int collector_precheck(const struct collector_options *options, struct error *err);

/* Whether this kernel and these privileges allow collecting; if not, what to change.
 * It loads the programs, but samples nothing. */
MUST_CHECK int collector_check(const struct collector_options *options, struct error *err);

/* Sends MESSAGE_READY once it samples, then a bucket and a status at each bucket's end.
 * On SIGTERM or SIGINT, which the caller has blocked, it sends the open bucket and returns 0.
 * It returns -EPIPE if the server goes. Call it after collector_precheck(), before any thread, and
 * exit afterwards. */
MUST_CHECK int collector_run(const struct collector_options *options, struct channel *server,
			     struct error *err);
