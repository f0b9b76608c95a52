/* Pulls values out of JSON text one at a time, building no tree.
 *
 * The first fault fills the error, naming the line and byte, and sets `failed` for good. From then
 * on loops end and values are empty, so callers check once, afterwards. */
#pragma once

#include "base/buf.h"

#define JSON_INDEX_MAX 64

enum json_type {
	JSON_IS_NOTHING,
	JSON_IS_OBJECT,
	JSON_IS_ARRAY,
	JSON_IS_STRING,
	JSON_IS_NUMBER,
	JSON_IS_BOOL,
	JSON_IS_NULL
};

struct json_reader {
	const char *start, *at, *end;
	struct error *err;
	bool failed;
	bool opened; /* nothing has been read of the innermost array or object */
	struct buf key, text;
};

/* Where the values of an object's first members start, so that they can be read in any order. */
struct json_index {
	const char *object; /* NULL while it is empty */
	size_t count;
	struct {
		char key[24]; /* longer ones are left out, and so are nulls */
		enum json_type type;
		const char *value;
	} members[JSON_INDEX_MAX];
};

static inline struct json_reader json_reader_over(const char *start, const char *end,
						  struct error *err)
{
	return (struct json_reader){ .start = start, .at = start, .end = end, .err = err };
}

void json_reader_free(struct json_reader *json);
DEFINE_AUTO_VALUE(json_reader, json_reader_free);

static inline int jr_result(const struct json_reader *json)
{
	return json->failed ? error_code(json->err->code) : 0;
}

/* Fails with -EBADMSG, at the current place. */
PRINTF(2, 3) void jr_fail(struct json_reader *json, const char *format, ...);

/* If `result` is negative, fails with the error that its call left in json->err. */
bool jr_check(struct json_reader *json, int result);

/* What comes next; it is not consumed. */
enum json_type jr_peek(struct json_reader *json);

/* Whether what comes next is an object, and not other text that starts with a brace. */
bool jr_starts_object(struct json_reader *json);

/* for (jr_object(json); jr_member(json);) must read or skip one value each time round. */
void jr_object(struct json_reader *json);
bool jr_member(struct json_reader *json);

static inline bool jr_key_is(const struct json_reader *json, const char *key)
{
	return strcmp(json->key.data, key) == 0;
}

/* Likewise: for (jr_array(json); jr_item(json);) */
void jr_array(struct json_reader *json);
bool jr_item(struct json_reader *json);

/* Valid until the next string is read. Null gives "". A NUL or a lone surrogate becomes U+FFFD. */
const char *jr_string(struct json_reader *json);

/* Finite. */
double jr_number(struct json_reader *json);
int64_t jr_integer(struct json_reader *json, int64_t low, int64_t high);
bool jr_bool(struct json_reader *json);

/* Checks and passes over one value, which may nest FORMAT_MAX_NESTING deep. */
void jr_skip(struct json_reader *json);

/* Fails unless only white space is left. */
void jr_end(struct json_reader *json);

/* Checks and passes over an object, noting where its members are. */
void jr_index(struct json_reader *json, struct json_index *index);

/* JSON_IS_NOTHING if it is absent. */
enum json_type json_index_type(const struct json_index *index, const char *key);

/* Moves to a member's value, if the object has it. jr_require() fails where it does not. */
bool jr_find(struct json_reader *json, const struct json_index *index, const char *key);
void jr_require(struct json_reader *json, const struct json_index *index, const char *key);

/* Goes back to where `at` was just after a value. */
void jr_resume(struct json_reader *json, const char *at);

/* Reads digits, a fraction and an exponent, with no sign, as far as they go. Returns where they
 * end: `at` if no number starts there. The value may be infinite. */
const char *decimal_scan(const char *at, const char *end, double *value);

/* If the two are a surrogate pair, makes *high their character. */
static inline bool utf16_join(uint32_t *high, uint32_t low)
{
	if (*high >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
		return false;
	*high = 0x10000 + ((*high & 0x3ff) << 10 | (low & 0x3ff));
	return true;
}

/* The character itself if UTF-8 can hold it, else U+FFFD. */
static inline uint32_t unicode_scalar(uint32_t character)
{
	return character > 0x10ffff || character >> 11 == 0xd800 >> 11 ? 0xfffd : character;
}
