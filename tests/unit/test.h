/* What every unit test includes: cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#ifdef __clang_analyzer__
/* cmocka leaves a failed test by longjmp, which its header does not say. */
#define _fail(file, line)			     abort()
#define _assert_true(result, expression, file, line) ((result) ? (void)0 : abort())
#define _assert_int_equal(left, right, file, line)   ((left) == (right) ? (void)0 : abort())
#endif

/* Fails with the error's own words. */
#define assert_ok(call, err)                                       \
	do {                                                       \
		if ((call) < 0)                                    \
			fail_msg("%s: %s", #call, (err)->message); \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("'%s' is not in '%s'", part, text); \
	} while (0)

/* SplitMix64: the same numbers for the same seed on any machine. */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_next(seed) % limit;
}

/* In [0, 1). */
static inline double random_fraction(uint64_t *seed)
{
	return (double)(random_next(seed) >> 11) * 0x1p-53;
}
