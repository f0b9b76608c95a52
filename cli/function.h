/* What `function` and `source` share. */
#pragma once

#include "call.h"

/* Asks about the function that the first argument names: in the store, or in the file that the
 * second one names. `call` is a new one to /api/v1/function. */
MUST_CHECK int function_fetch(const struct invocation *invocation, struct call *call,
			      struct error *err);

/* Which release a reply's lines are of, and which they leave out. */
void print_line_releases(const json_t *reply);

/* Warns if the "file" and "line" of this object, which may be NULL, are the JVM's. */
void print_line_doubt(const json_t *line);
