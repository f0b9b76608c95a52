/* Qualified names from source text, for the versions whose code objects have none (3.9, 3.10). */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/* Adds what comes before `name` in its __qualname__, such as "Cart." or "main.<locals>.".
 * `line` is its co_firstlineno. Returns false, having added nothing, if the source does not define
 * that name there. The source is untrusted. */
bool python_source_qualify(struct cursor source, uint32_t line, const char *name, struct buf *out);
