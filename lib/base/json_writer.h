/* Writes JSON straight into a buffer. The output is valid UTF-8, and inert inside a <script>.
 * `key` is the member's name within an object, and NULL within an array or at the top. */
#pragma once

#include "base/buf.h"

struct json_writer {
	struct buf *out;
	bool needs_comma;
};

void jw_object(struct json_writer *json, const char *key);
void jw_end_object(struct json_writer *json);
void jw_array(struct json_writer *json, const char *key);
void jw_end_array(struct json_writer *json);

/* NULL is written as null. */
void jw_string(struct json_writer *json, const char *key, const char *value);
void jw_int(struct json_writer *json, const char *key, int64_t value);

/* NAN and infinities are written as null. */
void jw_number(struct json_writer *json, const char *key, double value);
void jw_bool(struct json_writer *json, const char *key, bool value);

/* An instant, as Unix seconds to the millisecond. */
void jw_time(struct json_writer *json, const char *key, int64_t time);

/* A value that is JSON text already. */
void jw_raw(struct json_writer *json, const char *key, const char *text);
