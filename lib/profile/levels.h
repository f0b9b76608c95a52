/* Makes the mean of a level one of memory that was held at once.
 *
 * A source adds up the means of a level's series. That is right for those that ran side by side.
 * But a release that replaces another never ran beside it, and nor did a process that replaces one
 * that died. So each counts only for its share of the time.
 *
 * - Each bucket has all of a census, such as `rss`. Its mean is its sum over time, divided by the
 *   time for which anything that was chosen had some.
 * - Any other level comes as snapshots, each series at its own pace. Series that agree in their
 *   service, release, pid, pod, container, hostname and same_labels are one *generation*. Its share
 * is its life, from its first snapshot to its last, over the time for which any of its service's
 * lived. */
#pragma once

#include "profile/source.h"

/* As the source's `read`, for any request. */
MUST_CHECK int levels_read(struct source *source, const struct source_request *request,
			   struct source_result *result, struct error *err);
