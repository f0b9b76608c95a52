/* Downloads a debug file from the debuginfod servers that the user named. For the helper only. */
#pragma once

#include "targets/identity.h"

#define DEBUGINFOD_MAX_BYTES GIB(2)

/* Asks each server in turn, and gives a descriptor of a file with that build id and no name, under
 * $TMPDIR or /var/tmp. -ENOENT if every server says that it has none. */
MUST_CHECK int debuginfod_fetch(char *const *urls, size_t count, const struct build_id *id,
				int *ret, struct error *err);
