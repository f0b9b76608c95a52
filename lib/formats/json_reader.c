#include "formats/json_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "formats/format.h"

#define EXACT_DIGITS 15 /* a double holds every whole number of this many */

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

static const char *skip_exponent(const char *at, const char *end)
{
	const char *digits = at;

	if (at == end || (*at != 'e' && *at != 'E'))
		return at;
	if (++digits < end && (*digits == '+' || *digits == '-'))
		digits++;
	return digits < end && is_digit(*digits) ? skip_digits(digits, end) : at;
}

const char *decimal_scan(const char *at, const char *end, double *value)
{
	const char *start = at;
	uint64_t whole = 0;
	const char *after;
	AUTO_FREE char *copy = NULL;

	for (; at < end && is_digit(*at); at++)
		whole = whole * 10 + (*at - '0');
	after = at < end && *at == '.' ? skip_digits(at + 1, end) : at;
	if (at == start && after <= start + 1)
		return start;
	after = skip_exponent(after, end);
	if (after == at && at - start <= EXACT_DIGITS) {
		*value = (double)whole;
		return after;
	}
	copy = xstrndup(start, after - start);
	*value = strtod(copy, NULL);
	return after;
}

void json_reader_free(struct json_reader *json)
{
	buf_free(&json->key);
	buf_free(&json->text);
}

bool jr_check(struct json_reader *json, int result)
{
	size_t line = 1;

	if (json->failed || result >= 0)
		return !json->failed;
	for (const char *at = json->start; (at = memchr(at, '\n', json->at - at)); at++)
		line++;
	error_prefix(json->err, "line %zu, byte %td", line, json->at - json->start);
	json->failed = true;
	json->end = json->at;
	return false;
}

void jr_fail(struct json_reader *json, const char *format, ...)
{
	char message[sizeof(json->err->message)];
	va_list args;

	if (json->failed)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	jr_check(json, error_set(json->err, -EBADMSG, "%s", message));
}

/* Moves to the next byte that is not white space and returns it, or -1 at the end. */
static int next_byte(struct json_reader *json)
{
	for (; json->at < json->end; json->at++) {
		uint8_t c = *json->at;

		if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
			return c;
	}
	return -1;
}

static void fail_expecting(struct json_reader *json, const char *what)
{
	int found = next_byte(json);

	if (found < 0)
		jr_fail(json, "the JSON is cut short: expected %s", what);
	else if (isprint(found))
		jr_fail(json, "expected %s, not '%c'", what, found);
	else
		jr_fail(json, "expected %s, not the byte 0x%02x", what, found);
}

static bool take(struct json_reader *json, char c)
{
	if (next_byte(json) != c)
		return false;
	json->at++;
	return true;
}

static bool take_word(struct json_reader *json, const char *word)
{
	size_t length = strlen(word);

	if (next_byte(json) != *word || (size_t)(json->end - json->at) < length ||
	    memcmp(json->at, word, length) != 0)
		return false;
	json->at += length;
	return true;
}

enum json_type jr_peek(struct json_reader *json)
{
	switch (next_byte(json)) {
	case '{':
		return JSON_IS_OBJECT;
	case '[':
		return JSON_IS_ARRAY;
	case '"':
		return JSON_IS_STRING;
	case '-':
	case '0' ... '9':
		return JSON_IS_NUMBER;
	case 't':
	case 'f':
		return JSON_IS_BOOL;
	case 'n':
		return JSON_IS_NULL;
	default:
		return JSON_IS_NOTHING;
	}
}

bool jr_starts_object(struct json_reader *json)
{
	struct json_reader ahead = *json;
	int next;

	if (!take(&ahead, '{'))
		return false;
	next = next_byte(&ahead);
	return next == '"' || next == '}' || next < 0;
}

static uint32_t hex_escape(const char *at, const char *end)
{
	char digits[5] = {};

	if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
		return UINT32_MAX;
	memcpy(digits, at + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) :
							       UINT32_MAX;
}

static uint32_t read_escape(struct json_reader *json)
{
	static const char letters[] = "\"\\/bfnrt";
	const char *letter =
		json->end - json->at > 1 && json->at[1] ? strchr(letters, json->at[1]) : NULL;
	uint32_t character;

	if (letter) {
		json->at += 2;
		return (uint8_t) "\"\\/\b\f\n\r\t"[letter - letters];
	}
	character = hex_escape(json->at, json->end);
	if (character == UINT32_MAX) {
		jr_fail(json, "a string has a bad escape");
		return REPLACEMENT_CHARACTER;
	}
	json->at += 6;
	if (character >= 0xd800 && utf16_join(&character, hex_escape(json->at, json->end)))
		json->at += 6;
	return character ? unicode_scalar(character) : REPLACEMENT_CHARACTER;
}

/* `into` may be NULL. Bytes that are not UTF-8 pass as they are, since names may hold them. */
static void read_string(struct json_reader *json, struct buf *into)
{
	if (!take(json, '"'))
		fail_expecting(json, "a string");
	while (!json->failed) {
		const char *run = json->at;
		const char *at = run;

		while (at < json->end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
			at++;
		json->at = at;
		if (into)
			buf_add(into, run, at - run);
		if (at == json->end) {
			jr_fail(json, "the JSON is cut short inside a string");
		} else if (*at == '"') {
			json->at++;
			return;
		} else if (*at != '\\') {
			jr_fail(json, "a string holds the raw control byte 0x%02x", *at);
		} else {
			uint32_t character = read_escape(json);

			if (into)
				utf8_add(into, character);
		}
	}
}

const char *jr_string(struct json_reader *json)
{
	json->text.size = 0;
	if (!take_word(json, "null"))
		read_string(json, &json->text);
	return buf_text(&json->text);
}

static void open_container(struct json_reader *json, char bracket, const char *what)
{
	if (!take(json, bracket))
		fail_expecting(json, what);
	json->opened = true;
}

static bool container_goes_on(struct json_reader *json, char bracket, const char *expected)
{
	bool first = json->opened;

	json->opened = false;
	if (take(json, bracket))
		return false;
	if (!first && !take(json, ','))
		fail_expecting(json, expected);
	return !json->failed;
}

void jr_object(struct json_reader *json)
{
	open_container(json, '{', "an object");
}

static bool next_member(struct json_reader *json, struct buf *key)
{
	if (!container_goes_on(json, '}', "',' or '}'"))
		return false;
	read_string(json, key);
	if (!take(json, ':'))
		fail_expecting(json, "':'");
	return !json->failed;
}

bool jr_member(struct json_reader *json)
{
	bool more;

	json->key.size = 0;
	more = next_member(json, &json->key);
	buf_text(&json->key);
	return more;
}

void jr_array(struct json_reader *json)
{
	open_container(json, '[', "an array");
}

bool jr_item(struct json_reader *json)
{
	return container_goes_on(json, ']', "',' or ']'");
}

double jr_number(struct json_reader *json)
{
	bool negative = take(json, '-');
	double value = 0;
	const char *after;

	if (json->at == json->end || !is_digit(*json->at)) {
		fail_expecting(json, "a number");
		return 0;
	}
	after = decimal_scan(json->at, json->end, &value);
	if (!isfinite(value)) {
		jr_fail(json, "a number is too large");
		return 0;
	}
	json->at = after;
	return negative ? -value : value;
}

int64_t jr_integer(struct json_reader *json, int64_t low, int64_t high)
{
	double value = jr_number(json);

	if (value >= (double)low && value <= (double)high && fabs(value) < 0x1p63 &&
	    value == (double)(int64_t)value)
		return (int64_t)value;
	jr_fail(json, "expected a whole number from %" PRId64 " to %" PRId64 ", not %.17g", low,
		high, value);
	return low;
}

bool jr_bool(struct json_reader *json)
{
	if (take_word(json, "true"))
		return true;
	if (!take_word(json, "false"))
		fail_expecting(json, "true or false");
	return false;
}

static void skip_scalar(struct json_reader *json, enum json_type type)
{
	if (type == JSON_IS_STRING)
		read_string(json, NULL);
	else if (type == JSON_IS_NUMBER)
		jr_number(json);
	else if (type == JSON_IS_BOOL)
		jr_bool(json);
	else if (!take_word(json, "null"))
		fail_expecting(json, "a value");
}

void jr_skip(struct json_reader *json)
{
	bool in_object[FORMAT_MAX_NESTING];
	size_t depth = 0;

	do {
		enum json_type type = jr_peek(json);

		if (type != JSON_IS_OBJECT && type != JSON_IS_ARRAY) {
			skip_scalar(json, type);
		} else if (depth == FORMAT_MAX_NESTING) {
			jr_check(json, error_set(json->err, -E2BIG,
						 "the JSON nests deeper than the limit of %d",
						 FORMAT_MAX_NESTING));
		} else {
			in_object[depth++] = type == JSON_IS_OBJECT;
			json->at++;
			json->opened = true;
		}
		while (depth && !(in_object[depth - 1] ? next_member(json, NULL) : jr_item(json)))
			depth--;
	} while (depth);
}

void jr_end(struct json_reader *json)
{
	if (next_byte(json) >= 0)
		fail_expecting(json, "nothing after the JSON");
}

void jr_index(struct json_reader *json, struct json_index *index)
{
	next_byte(json);
	index->object = json->at;
	index->count = 0;
	for (jr_object(json); jr_member(json); jr_skip(json)) {
		__typeof__(*index->members) *member = &index->members[index->count];
		enum json_type type = jr_peek(json);

		if (index->count == JSON_INDEX_MAX || json->key.size >= sizeof(member->key) ||
		    type == JSON_IS_NULL)
			continue;
		memcpy(member->key, json->key.data, json->key.size + 1);
		member->type = type;
		member->value = json->at;
		index->count++;
	}
}

static size_t find_member(const struct json_index *index, const char *key)
{
	size_t i = 0;

	while (i < index->count && !text_equal(index->members[i].key, key))
		i++;
	return i;
}

enum json_type json_index_type(const struct json_index *index, const char *key)
{
	size_t i = find_member(index, key);

	return i < index->count ? index->members[i].type : JSON_IS_NOTHING;
}

void jr_resume(struct json_reader *json, const char *at)
{
	if (!json->failed)
		json->at = at;
	json->opened = false;
}

bool jr_find(struct json_reader *json, const struct json_index *index, const char *key)
{
	size_t i = find_member(index, key);

	if (json->failed || i == index->count)
		return false;
	jr_resume(json, index->members[i].value);
	return true;
}

void jr_require(struct json_reader *json, const struct json_index *index, const char *key)
{
	if (jr_find(json, index, key))
		return;
	jr_resume(json, index->object);
	jr_fail(json, "this object has no \"%s\"", key);
}
