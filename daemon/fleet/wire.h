/* What passes to and from ClickHouse: RowBinary rows, and literals in SQL.
 * Fixed-width values are read with cursor_u64() and the like, and an array's length with
 * cursor_count(). */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "profile/labels.h"

#define WIRE_SCALAR(name, type)                              \
	static inline void name(struct buf *out, type value) \
	{                                                    \
		buf_add(out, &value, sizeof(value));         \
	}
WIRE_SCALAR(wire_u8, uint8_t)
WIRE_SCALAR(wire_u16, uint16_t)
WIRE_SCALAR(wire_u32, uint32_t)
WIRE_SCALAR(wire_u64, uint64_t)
WIRE_SCALAR(wire_double, double)

/* NULL is written as "". */
static inline void wire_text(struct buf *out, const char *text)
{
	buf_add_blob(out, text ?: "", text ? strlen(text) : 0);
}

/* Two arrays: the names, and the values. */
void wire_labels(struct buf *out, const struct labels *labels);

static inline char *wire_read_text(struct cursor *cursor, struct arena *arena)
{
	struct cursor text = cursor_blob(cursor);

	return arena_strndup(arena, (const char *)text.at, cursor_left(&text));
}

/* An array of numbers of 64 bits, as a cursor over them. */
static inline struct cursor wire_read_numbers(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_count(cursor) * sizeof(uint64_t));
}

/* An array of strings, as a cursor over them. */
struct cursor wire_read_texts(struct cursor *cursor);

/* The only way by which a name or a value enters SQL. Any byte but a letter or a digit is escaped.
 */
void sql_add_literal(struct buf *sql, const char *text);

/* A day since the epoch, as a quoted date. */
void sql_add_date(struct buf *sql, uint16_t day);
