#include "formats/time_unit.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/kind.h"

int64_t unit_nanoseconds(const char *unit)
{
	const struct time_unit *known = time_unit_find(unit);

	return known ? known->nanoseconds : 0;
}

const struct time_unit *time_unit_find(const char *name)
{
	static const struct time_unit units[] = {
		{ UNIT_NANOSECONDS, "nanoseconds", 1 },
		{ "us", "microseconds", MICROSECOND },
		{ "ms", "milliseconds", MILLISECOND },
		{ "s", "seconds", SECOND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(name, units[i].symbol) || text_equal(name, units[i].word))
			return &units[i];
	return NULL;
}
