#include "tiers/tiers.h"

int64_t tier_step(enum tier tier)
{
	static const int64_t steps[TIER_COUNT] = { 0, 5 * MINUTE, HOUR, DAY };

	return steps[tier];
}

uint32_t tier_slice(const struct source_request *request, int64_t time)
{
	if (request->step <= 0 || time <= request->window.from)
		return 0;
	return (uint32_t)(((uint64_t)time - (uint64_t)request->window.from) / request->step);
}

/* Whether a request for this window would take any of the record. */
static bool overlaps(struct window window, struct record_times times)
{
	return times.first < window.to && (times.last >= window.from || times.until > window.from);
}

bool tier_may_hold(const struct source_request *request, struct record_times times)
{
	return overlaps(request->window, times) &&
	       (times.last >= request->taken_until ||
		(tier_can_cut(request, times) && times.until > request->taken_until));
}

bool tier_is_wanted(const struct source_request *request, struct record_times times)
{
	return tier_may_hold(request, times) &&
	       (tier_can_cut(request, times) ||
		(times.first >= request->taken_until && !overlaps(request->except, times)));
}

/* Whether the last bucket of a rollup is to be cut, though it starts where the others do. */
static bool cuts_the_end(const struct source_request *request, struct record_times times)
{
	return tier_can_cut(request, times) &&
	       (times.until > request->cut.to || request->detail == SOURCE_TIMED ||
		(request->slicing != SLICE_BY_BUCKET &&
		 tier_slice(request, times.first) != tier_slice(request, times.until - 1)));
}

bool tier_wants_finer(const struct source_request *request, struct record_times times,
		      uint64_t lost_labels)
{
	if (!tier_may_hold(request, times))
		return false;
	for (const char *const *name = request->label_names; lost_labels && name && *name; name++)
		if (lost_labels & label_bit(*name))
			return true;
	return times.first < MAX(request->window.from, request->taken_until) ||
	       times.last >= request->window.to || overlaps(request->except, times) ||
	       tier_slice(request, times.first) != tier_slice(request, times.last) ||
	       cuts_the_end(request, times);
}
