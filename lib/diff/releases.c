#include "diff/releases.h"

#include "base/text.h"
#include "query/scan.h"

/* An overlap or a pause shorter than this is only a restart. */
#define MIN_OVERLAP (30 * SECOND)
/* The most that is read to learn whether a release was running. */
#define MAX_PROBE HOUR

/* Returns 1 or 0, or -errno. First and last sightings cannot tell a pause from a steady run. */
static int ran_within(const struct release_history *history, const struct source_release *release,
		      struct window window, struct error *err)
{
	AUTO(query) struct query query = { .kind = KIND_WALL, .budget = history->budget };
	AUTO(scan) struct scan scan = { .query = &query,
					.window = window,
					.detail = SOURCE_TOTALS };

	if (window.from >= window.to)
		return 0;
	release_select(release, &query.selector);
	if (scan_run(history->source, &scan, err) < 0)
		return error_code(err->code);
	return scan.result.cells.count > 0;
}

/* Sets *ret to the release that took this one's place until it was rolled back, or to NULL. A
 * canary that was withdrawn also lies within this one's time, but ran beside it. */
static int find_stand_in(const struct release_history *history,
			 const struct source_release *release, const struct source_release **ret,
			 struct error *err)
{
	const struct source_release *last = NULL;
	struct window probe;
	int64_t length;
	int ran;

	*ret = NULL;
	for (const struct source_release *other = release + 1;
	     other <= &vec_last(&history->releases->list) && other->first_seen < release->last_seen;
	     other++)
		if (other->first_seen > release->first_seen &&
		    other->last_seen < release->last_seen &&
		    text_equal(other->service, release->service) &&
		    (!last || other->last_seen > last->last_seen))
			last = other;
	if (!last)
		return 0;
	/* Clear of both hand-overs, in which the two may overlap. */
	length = MIN(last->last_seen - last->first_seen, MAX_PROBE);
	probe = (struct window){ last->last_seen - length * 3 / 4, last->last_seen - length / 4 };
	ran = ran_within(history, release, probe, err);
	if (ran != 0)
		return MIN(ran, 0);
	ran = ran_within(history, last, probe, err);
	*ret = ran > 0 ? last : NULL;
	return MIN(ran, 0);
}

/* The release that was first seen last before this one; unless that was withdrawn, and an older one
 * ran in the meantime. */
static int find_replaced(const struct release_history *history,
			 const struct source_release *release, const struct source_release **ret,
			 struct error *err)
{
	const struct source_release *newest = NULL;
	struct window since = { 0, release->first_seen };

	for (size_t i = release - history->releases->list.items; i-- > 0;) {
		const struct source_release *other = &history->releases->list.items[i];
		int ran;

		if (!text_equal(other->service, release->service))
			continue;
		if (!newest) {
			newest = other;
			since.from = MAX(other->last_seen, since.to - MAX_PROBE);
			if (since.to - since.from < MIN_OVERLAP)
				break;
		} else if (other->last_seen > newest->last_seen + MIN_OVERLAP) {
			ran = other->last_seen <= since.to ? 1 :
							     ran_within(history, other, since, err);
			if (ran < 0)
				return ran;
			newest = ran ? other : newest;
		}
	}
	*ret = newest;
	return 0;
}

static struct window life_of(const struct source_release *release,
			     const struct source_release *stand_in, bool after_return)
{
	if (!stand_in)
		return (struct window){ release->first_seen, release->last_seen };
	return after_return ? (struct window){ stand_in->last_seen, release->last_seen } :
			      (struct window){ release->first_seen, stand_in->first_seen };
}

int release_find_spells(const struct release_history *history, struct spell spells[SIDES],
			struct error *err)
{
	struct spell *base = &spells[BASE], *target = &spells[TARGET];
	const struct source_release *stand_in;

	if (find_stand_in(history, target->release, &stand_in, err) < 0)
		return error_code(err->code);
	base->release = base->release ?: stand_in;
	if (!base->release && find_replaced(history, target->release, &base->release, err) < 0)
		return error_code(err->code);
	if (!base->release)
		return 0;
	target->life = life_of(target->release, stand_in,
			       base->release->first_seen > target->release->first_seen);
	if (find_stand_in(history, base->release, &stand_in, err) < 0)
		return error_code(err->code);
	base->life = life_of(base->release, stand_in,
			     stand_in && stand_in->last_seen < target->life.from);
	return 0;
}

struct window spell_window(const struct spell *spell, int64_t warmup)
{
	struct window life = spell->life;

	return (struct window){ life.from + MIN(warmup, life.to - life.from), life.to };
}

void release_match_windows(const struct spell *base, int64_t warmup, int64_t longest,
			   struct window windows[SIDES])
{
	struct window own = spell_window(base, warmup), target = windows[TARGET];
	struct window overlap = { MAX(own.from, target.from), MIN(own.to, target.to) };

	if (overlap.to - overlap.from >= MAX(MIN_OVERLAP, (target.to - target.from) / 2)) {
		windows[BASE] = windows[TARGET] = overlap;
		return;
	}
	/* A cold base can only hide a regression, which is better than no comparison. */
	if (own.from >= own.to)
		own.from = base->life.from;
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
