/* The store as a source: walks the planned records, and decides how finely to read each. */
#pragma once

#include "profile/source.h"

/* The source's `read`. */
int store_read(struct source *source, const struct source_request *request,
	       struct source_result *result, struct error *err);
