/* How long something usually takes, and what is far longer than that. */
#pragma once

#include <math.h>

#include "base/clock.h"
#include "base/macros.h"

#define FAR_LONGER	 5
#define USUAL_REMEMBERED 32

/* The geometric mean of the latest lengths, so that a few long ones hardly move it. */
struct usual_length {
	double log_mean;
	uint32_t count;
};

static inline double usual_log(double length)
{
	return log(MAX(length, (double)MILLISECOND));
}

static inline void usual_add(struct usual_length *usual, double length, uint32_t count)
{
	count = MIN(count, USUAL_REMEMBERED);
	usual->count = MIN(usual->count + count, USUAL_REMEMBERED);
	if (count)
		usual->log_mean += (usual_log(length) - usual->log_mean) * count / usual->count;
}

/* Nothing is, until `known` lengths have been added. */
static inline bool is_unusual(const struct usual_length *usual, int64_t length, uint32_t known)
{
	return usual->count >= known && (double)length >= FAR_LONGER * exp(usual->log_mean);
}
