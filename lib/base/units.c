#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* About 146 years, so that the sum or difference of two times never overflows. */
#define MAX_NANOSECONDS (INT64_MAX / 2)

struct unit {
	const char *name;
	int64_t size;
};

static int refuse(struct error *err, const char *text, const char *what, const char *example)
{
	error_fill(err, -EINVAL, "'%.80s' is not %s", text, what);
	return error_hint(err, "write it as %s", example);
}

int parse_integer(const char *text, int64_t low, int64_t high, int64_t *ret, struct error *err)
{
	char *end;
	int64_t value;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (end == text || *end || errno || value < low || value > high)
		return error_set(err, -EINVAL,
				 "'%.80s' is not a whole number from %" PRId64 " to %" PRId64, text,
				 low, high);
	*ret = value;
	return 0;
}

int parse_number(const char *text, double *ret, struct error *err)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !isfinite(value) || value < 0)
		return refuse(err, text, "a number of 0 or more", "1200 or 0.5");
	*ret = value;
	return 0;
}

int parse_bool(const char *text, bool *ret, struct error *err)
{
	static const char *const words[] = { "0", "1", "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*ret = i % 2;
			return 0;
		}
	}
	return refuse(err, text, "a yes or a no", "true or false");
}

/* Reads "12" or "1.5" and moves on. Unlike strtod, it takes no sign, exponent or hex. */
static bool take_decimal(const char **text, long double *ret)
{
	const char *at = *text;
	long double value = 0;
	long double scale = 1;

	if (!isdigit((unsigned char)*at))
		return false;
	for (; isdigit((unsigned char)*at); at++)
		value = value * 10 + (*at - '0');
	if (at[0] == '.' && isdigit((unsigned char)at[1])) {
		for (at++; isdigit((unsigned char)*at); at++) {
			value = value * 10 + (*at - '0');
			scale *= 10;
		}
	}
	*text = at;
	*ret = value / scale;
	return isfinite(*ret);
}

static bool take_duration_unit(const char **text, int64_t *ret)
{
	static const struct unit units[] = {
		{ "ns", 1 },	 { "us", MICROSECOND }, { "ms", MILLISECOND }, { "s", SECOND },
		{ "m", MINUTE }, { "h", HOUR },		{ "d", DAY },	       { "w", 7 * DAY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t length = strlen(units[i].name);

		if (strncmp(*text, units[i].name, length) == 0) {
			*text += length;
			*ret = units[i].size;
			return true;
		}
	}
	return false;
}

static bool read_duration(const char *text, int64_t *ret)
{
	long double total = 0;

	do {
		long double count;
		int64_t unit;

		if (!take_decimal(&text, &count) || !take_duration_unit(&text, &unit))
			return false;
		total += count * unit;
	} while (*text);
	if (total > MAX_NANOSECONDS)
		return false;
	*ret = llroundl(total);
	return true;
}

int parse_duration(const char *text, int64_t *ret, struct error *err)
{
	if (!read_duration(strcmp(text, "0") == 0 ? "0s" : text, ret))
		return refuse(err, text, "a duration", "90s, 15m, 48h or 30d");
	return 0;
}

int parse_size(const char *text, uint64_t *ret, struct error *err)
{
	static const char prefixes[] = "KMGT";
	const char *at = text;
	const char *prefix;
	long double value = 0;
	bool valid = take_decimal(&at, &value);

	prefix = *at ? strchr(prefixes, toupper((unsigned char)*at)) : NULL;
	if (prefix) {
		value = ldexpl(value, 10 * (int)(prefix - prefixes + 1));
		at += at[1] == 'i' ? 2 : 1;
	}
	if (toupper((unsigned char)*at) == 'B')
		at++;
	if (!valid || *at || value > INT64_MAX / 2)
		return refuse(err, text, "a size", "500M or 2G");
	*ret = (uint64_t)value;
	return 0;
}

static bool read_unix_time(const char *text, int64_t *ret)
{
	long double value;

	if (!take_decimal(&text, &value) || *text)
		return false;
	/* As seconds, 10^11 is the year 5138; as milliseconds, 1973. */
	value *= value < 1e11L ? SECOND : MILLISECOND;
	if (value > MAX_NANOSECONDS)
		return false;
	*ret = llroundl(value);
	return true;
}

/* An unescaped '+' in a URL arrives as a space, so a space is read as one. */
static int sign_of(char c)
{
	if (c == '-')
		return -1;
	return c == '+' || c == ' ';
}

static bool read_zone(const char *text, int64_t *ret)
{
	struct tm zone = {};
	const char *end;

	if (strcasecmp(text, "Z") == 0) {
		*ret = 0;
		return true;
	}
	if (!sign_of(*text))
		return false;
	end = strptime(text + 1, "%H:%M", &zone);
	*ret = sign_of(*text) * (zone.tm_hour * HOUR + zone.tm_min * MINUTE);
	return end && !*end;
}

static bool read_rfc3339(const char *text, int64_t *ret)
{
	struct tm tm = {};
	const char *at = strptime(text, "%Y-%m-%d", &tm);
	int64_t fraction = 0;
	int64_t zone;
	time_t seconds;
	int day;

	if (!at || !*at || !strchr("Tt ", *at))
		return false;
	at = strptime(at + 1, "%H:%M:%S", &tm);
	if (!at)
		return false;
	if (*at == '.') {
		int64_t place = SECOND / 10;

		for (at++; isdigit((unsigned char)*at); at++, place /= 10)
			fraction += (*at - '0') * place;
	}
	day = tm.tm_mday;
	seconds = timegm(&tm);
	/* timegm() turns 30 February into a day in March. */
	if (tm.tm_mday != day || !read_zone(at, &zone) || seconds < 0 ||
	    seconds > MAX_NANOSECONDS / SECOND)
		return false;
	*ret = seconds * SECOND + fraction - zone;
	return true;
}

int parse_time(const char *text, int64_t now, int64_t *ret, struct error *err)
{
	int64_t span;

	if (strcmp(text, "now") == 0)
		*ret = now;
	else if (strncmp(text, "now", 3) == 0 && sign_of(text[3]) && read_duration(text + 4, &span))
		*ret = now + sign_of(text[3]) * span;
	else if (read_duration(text + (*text == '-'), &span))
		*ret = now - span;
	else if (!read_unix_time(text, ret) && !read_rfc3339(text, ret))
		return refuse(
			err, text, "a time",
			"now, now-2h, 2h, 2026-03-01T03:10:00Z, or Unix seconds or milliseconds");
	return 0;
}

/* `units` runs from the smallest, which is shown with no decimals. */
static struct short_text format_scaled(double value, const struct unit *units, size_t count)
{
	struct short_text out;
	size_t at = 0;
	int decimals = 0;

	while (at + 1 < count && fabs(value) >= (double)units[at + 1].size * 0.9995)
		at++;
	value /= (double)units[at].size;
	if (at > 0)
		decimals = (fabs(value) < 9.995) + (fabs(value) < 99.95);
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[at].name);
	return out;
}

struct short_text format_duration(double nanoseconds)
{
	static const struct unit units[] = {
		{ "ns", 1 },	   { "µs", MICROSECOND }, { "ms", MILLISECOND }, { "s", SECOND },
		{ "min", MINUTE }, { "h", HOUR },	  { "d", DAY },
	};

	if (nanoseconds == 0)
		return (struct short_text){ "0 s" };
	return format_scaled(nanoseconds, units, ARRAY_SIZE(units));
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },	   { "KiB", KIB(1) },	 { "MiB", MIB(1) },
		{ "GiB", GIB(1) }, { "TiB", GIB(1024) },
	};

	return format_scaled((double)bytes, units, ARRAY_SIZE(units));
}

struct short_text format_time(int64_t time)
{
	time_t seconds = time_floor(time, SECOND) / SECOND;
	int milliseconds = (int)((time - seconds * SECOND) / MILLISECOND);
	struct short_text out;
	struct tm tm;
	size_t used;

	used = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &tm));
	if (milliseconds)
		snprintf(out.text + used, sizeof(out.text) - used, ".%03dZ", milliseconds);
	else
		snprintf(out.text + used, sizeof(out.text) - used, "Z");
	return out;
}
