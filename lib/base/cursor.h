/* The bounds-checked reader behind all binary parsing. Integers are little-endian.
 * A read past the end gives zero and sets `failed` for good, so callers check once, afterwards. */
#pragma once

#include <string.h>

#include "base/macros.h"

struct cursor {
	const uint8_t *start, *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *start = data ? data : (const void *)"";

	return (struct cursor){ .start = start, .at = start, .end = start + (data ? size : 0) };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return cursor->at - cursor->start;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->end = cursor->at;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->failed || offset > (size_t)(cursor->end - cursor->start))
		cursor_fail(cursor);
	else
		cursor->at = cursor->start + offset;
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

static inline void cursor_read(struct cursor *cursor, void *into, size_t size)
{
	const void *from = cursor_take(cursor, size);

	if (from)
		memcpy(into, from, size);
	else
		memset(into, 0, size);
}

#define CURSOR_SCALAR(name, type)                           \
	static inline type name(struct cursor *cursor)      \
	{                                                   \
		type value;                                 \
		cursor_read(cursor, &value, sizeof(value)); \
		return value;                               \
	}
CURSOR_SCALAR(cursor_u8, uint8_t)
CURSOR_SCALAR(cursor_u16, uint16_t)
CURSOR_SCALAR(cursor_u32, uint32_t)
CURSOR_SCALAR(cursor_u64, uint64_t)
CURSOR_SCALAR(cursor_double, double)

/* Unsigned LEB128, which is also protobuf's varint. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline int64_t cursor_zigzag(struct cursor *cursor)
{
	uint64_t value = cursor_varint(cursor);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	const uint8_t *from = cursor->at;
	uint64_t value = cursor_varint(cursor);
	size_t bits = 7 * (size_t)(cursor->at - from);

	if (!cursor->failed && bits < 64 && (cursor->at[-1] & 0x40))
		value |= ~0ULL << bits;
	return (int64_t)value;
}

/* A cursor over the next `size` bytes; it starts out failed if they are not there. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	struct cursor slice = cursor_over(cursor_take(cursor, size), size);

	slice.failed = cursor->failed;
	return slice;
}

/* Bytes that follow their length as a varint. */
static inline struct cursor cursor_blob(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_varint(cursor));
}

/* A NUL-terminated string, in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->at, cursor_left(cursor));

	return (const char *)cursor_take(cursor, length + 1) ?: "";
}

/* A varint count of items that each take a byte or more, so it is safe to allocate or loop by. */
static inline size_t cursor_count(struct cursor *cursor)
{
	uint64_t count = cursor_varint(cursor);

	if (count <= cursor_left(cursor))
		return count;
	cursor_fail(cursor);
	return 0;
}
