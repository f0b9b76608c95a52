/* Gzip, whole in memory. */
#pragma once

#include "base/budget.h"
#include "base/buf.h"

static inline bool gzip_detect(const void *data, size_t size)
{
	return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

/* Appends one member, packed for speed rather than size. */
void gzip_compress(const void *data, size_t size, struct buf *out);

/* Appends the content of every member. -EBADMSG names the byte; -E2BIG if there are more than
 * `limit` bytes. `budget` may be NULL. */
MUST_CHECK int gzip_inflate(const void *data, size_t size, size_t limit,
			    const struct budget *budget, struct buf *out, struct error *err);
