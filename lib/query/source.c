#include "query/source.h"

#include "base/units.h"

int source_make_slices(const struct source_request *request, struct source_result *result,
		       struct error *err)
{
	uint64_t length = (uint64_t)request->window.to - (uint64_t)request->window.from;
	uint64_t count = 1;

	if (request->step > 0 && request->window.to > request->window.from)
		count = (length - 1) / request->step + 1;
	if (count > SOURCE_MAX_SLICES) {
		error_fill(err, -EINVAL, "a step of %s cuts the window into more than %d parts",
			   format_duration((double)request->step).text, SOURCE_MAX_SLICES);
		return error_hint(err, "use a longer step or a shorter window");
	}
	vec_resize(&result->slices, count);
	return 0;
}

int64_t source_bucket_grain(int64_t longest)
{
	int64_t seconds = (CLAMP(longest, 0, MINUTE) + SECOND / 2) / SECOND;

	while (seconds && 60 % seconds)
		seconds++;
	return seconds * SECOND;
}
