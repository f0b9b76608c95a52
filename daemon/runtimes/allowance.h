/* Limits a kind of work to a twentieth of the time, with half a second of it in advance. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

#define ALLOWANCE_PRICE 20
#define ALLOWANCE_BURST (10 * SECOND)

/* It starts as all zeroes. */
struct allowance {
	int64_t paid_until;
};

static inline bool allowance_left(const struct allowance *allowance, int64_t now)
{
	return allowance->paid_until <= now + ALLOWANCE_BURST;
}

/* Charges for work that is taken to last this long. */
static inline void allowance_pay(struct allowance *allowance, int64_t duration)
{
	allowance->paid_until =
		MAX(allowance->paid_until, clock_monotonic()) + duration * ALLOWANCE_PRICE;
}

/* Charges for a worker's pass over some source. That goes by its size, and not by the clock, which
 * a busy machine would run down. */
static inline void allowance_pay_for_parsing(struct allowance *allowance, size_t bytes)
{
	const int64_t for_a_call = 100 * MICROSECOND, for_a_byte = 5;

	allowance_pay(allowance, for_a_call + (int64_t)bytes * for_a_byte);
}

/* Charges for the time from `began` until now. */
static inline void allowance_charge(struct allowance *allowance, int64_t began)
{
	allowance->paid_until =
		MAX(allowance->paid_until, began) + (clock_monotonic() - began) * ALLOWANCE_PRICE;
}
