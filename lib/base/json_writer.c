#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

static void add_quoted(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	while (*text) {
		uint32_t c = utf8_next(&text);

		if (c == '"' || c == '\\')
			buf_printf(out, "\\%c", (char)c);
		else if (c < 0x20 || c == '<' || (c >= 0x7f && c < 0xa0) || c == 0x2028 ||
			 c == 0x2029)
			buf_printf(out, "\\u%04x", c);
		else
			utf8_add(out, c);
	}
	buf_add_char(out, '"');
}

static struct buf *begin_value(struct json_writer *json, const char *key)
{
	if (json->needs_comma)
		buf_add_char(json->out, ',');
	json->needs_comma = true;
	if (key) {
		add_quoted(json->out, key);
		buf_add_char(json->out, ':');
	}
	return json->out;
}

void jw_object(struct json_writer *json, const char *key)
{
	buf_add_char(begin_value(json, key), '{');
	json->needs_comma = false;
}

void jw_end_object(struct json_writer *json)
{
	buf_add_char(json->out, '}');
	json->needs_comma = true;
}

void jw_array(struct json_writer *json, const char *key)
{
	buf_add_char(begin_value(json, key), '[');
	json->needs_comma = false;
}

void jw_end_array(struct json_writer *json)
{
	buf_add_char(json->out, ']');
	json->needs_comma = true;
}

void jw_raw(struct json_writer *json, const char *key, const char *text)
{
	buf_add_text(begin_value(json, key), text);
}

void jw_string(struct json_writer *json, const char *key, const char *value)
{
	if (value)
		add_quoted(begin_value(json, key), value);
	else
		jw_raw(json, key, "null");
}

void jw_int(struct json_writer *json, const char *key, int64_t value)
{
	if (value >= 0 && value <= INT32_MAX)
		buf_add_number(begin_value(json, key), (double)value);
	else
		buf_printf(begin_value(json, key), "%" PRId64, value);
}

void jw_number(struct json_writer *json, const char *key, double value)
{
	if (isfinite(value))
		buf_add_number(begin_value(json, key), value);
	else
		jw_raw(json, key, "null");
}

void jw_bool(struct json_writer *json, const char *key, bool value)
{
	jw_raw(json, key, value ? "true" : "false");
}

void jw_time(struct json_writer *json, const char *key, int64_t time)
{
	int64_t milliseconds = time / MILLISECOND;

	jw_number(json, key, (double)milliseconds / 1000);
}
