#include "base/budget.h"

#include "base/units.h"

struct budget budget_start(int64_t duration, size_t max_bytes)
{
	return (struct budget){ .deadline = duration ? clock_monotonic() + duration : 0,
				.duration = duration,
				.max_bytes = max_bytes };
}

int budget_check(const struct budget *budget, size_t bytes_held, struct error *err)
{
	if (!budget)
		return 0;
	if (budget->max_bytes && bytes_held > budget->max_bytes)
		return error_set(err, -ENOMEM, "this needs more than its memory budget of %s",
				 format_size(budget->max_bytes).text);
	if (budget->deadline && clock_monotonic() > budget->deadline)
		return error_set(err, -ETIME, "this takes longer than its deadline of %s",
				 format_duration((double)budget->duration).text);
	return 0;
}
