/* Writing a selection from a store to a file, which `flame` and `record` share. */
#pragma once

#include "client.h"
#include "files.h"

/* `call` is a new call to /api/v1/profile, with any defaults set; the flags override them. */
MUST_CHECK int write_selection(struct client *client, const struct invocation *invocation,
			       struct call *call, const struct output *output, struct error *err);
