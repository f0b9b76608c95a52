#include "diff/releases.h"

#include "base/text.h"

/* An overlap shorter than this is a restart, not a canary. */
#define MIN_OVERLAP (30 * SECOND)

const struct source_release *release_before(const struct source_releases *releases,
					    const struct source_release *release)
{
	for (size_t i = release - releases->list.items; i-- > 0;)
		if (text_equal(releases->list.items[i].service, release->service))
			return &releases->list.items[i];
	return NULL;
}

struct window release_window(const struct source_release *release, int64_t warmup)
{
	int64_t length = release->last_seen - release->first_seen;

	return (struct window){ release->first_seen + MIN(warmup, length), release->last_seen };
}

void release_match_windows(const struct source_release *base, int64_t warmup, int64_t longest,
			   struct window windows[SIDES])
{
	struct window own = release_window(base, warmup), target = windows[TARGET];
	struct window overlap = { MAX(own.from, target.from), MIN(own.to, target.to) };

	if (overlap.to - overlap.from >= MAX(MIN_OVERLAP, (target.to - target.from) / 2)) {
		windows[BASE] = windows[TARGET] = overlap;
		return;
	}
	/* A cold base can only hide a regression, which is better than no comparison. */
	if (own.from >= own.to)
		own.from = base->first_seen;
	if (target.to > own.from)
		own.to = MIN(own.to, target.to);
	windows[BASE] = (struct window){ MAX(own.from, own.to - longest), own.to };
}

void release_select(const struct source_release *release, struct selector *selector)
{
	if (!selector_mentions(selector, "service"))
		selector_require(selector, "service", release->service);
	selector_require(selector, "release", release->release);
}
