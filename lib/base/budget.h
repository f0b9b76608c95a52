/* What one query or import may spend. Long loops check it now and then, and stop with its error. */
#pragma once

#include "base/error.h"

struct budget {
	int64_t deadline; /* on the monotonic clock; 0 for none */
	int64_t duration;
	size_t max_bytes; /* 0 for no limit */
};

/* Either may be 0, for no limit. */
struct budget budget_start(int64_t duration, size_t max_bytes);

/* -ETIME past the deadline, -ENOMEM if `bytes_held` is too many. A NULL budget allows anything. */
MUST_CHECK int budget_check(const struct budget *budget, size_t bytes_held, struct error *err);
