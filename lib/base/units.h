/* Numbers, durations, sizes and instants, as people write and read them.
 * A parser's error quotes the text and hints at the syntax; the caller adds whose value it was. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

MUST_CHECK int parse_integer(const char *text, int64_t low, int64_t high, int64_t *ret,
			     struct error *err);

/* Finite and not negative. */
MUST_CHECK int parse_number(const char *text, double *ret, struct error *err);

/* 1, true, yes, on; 0, false, no, off. */
MUST_CHECK int parse_bool(const char *text, bool *ret, struct error *err);

/* 90s, 15m, 1h30m, 1.5h, 30d, 2w, 250ms; or 0. */
MUST_CHECK int parse_duration(const char *text, int64_t *ret, struct error *err);

/* 4096, 64K, 500M, 2G, 1T, in powers of 1024; B or iB may follow. */
MUST_CHECK int parse_size(const char *text, uint64_t *ret, struct error *err);

/* now, now-2h, now+5m, 2h (ago), RFC 3339, or Unix seconds or milliseconds. */
MUST_CHECK int parse_time(const char *text, int64_t now, int64_t *ret, struct error *err);

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct short_text {
	char text[40];
};

/* To three digits: "840 µs", "12.5 s", "3.20 h". */
struct short_text format_duration(double nanoseconds);

/* To three digits: "512 B", "1.50 MiB". */
struct short_text format_size(uint64_t bytes);

/* RFC 3339 in UTC, with milliseconds where there are any. */
struct short_text format_time(int64_t time);
