/* Finds a function in its source, for what its code object does not tell. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/* `name` is the function's co_name, and `line` its co_firstlineno. Returns false, having set
 * nothing, if the source does not define that name there. The source is untrusted.
 *
 * `scope` gets what comes before the name in its __qualname__, such as "Cart." or "main.<locals>.".
 * 3.9 and 3.10 do not keep that. `twin` is 0 unless the scope has several functions of that name,
 * as a property's getter and setter or two lambdas are. It then counts them from 1. */
bool python_source_find(struct cursor source, uint32_t line, const char *name, struct buf *scope,
			uint32_t *twin);
