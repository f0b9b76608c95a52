/* Protocol Buffers' wire format, with no schema: the caller knows what its field numbers mean. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/vec.h"

enum pb_wire { PB_VARINT = 0, PB_FIXED64 = 1, PB_BYTES = 2, PB_FIXED32 = 5 };

struct pb_field {
	uint32_t number;
	enum pb_wire wire;
	uint64_t value;	     /* 0 for PB_BYTES */
	struct cursor bytes; /* a string, a message or packed numbers; empty for the other types */
};

typedef VEC(uint64_t) pb_numbers;

/* False at the message's end. If that came too soon, or the field is malformed, the cursor has
 * failed and stands at the start of that field. */
bool pb_next(struct cursor *message, struct pb_field *field);

/* Appends the values of a repeated varint field, packed or not. False if they are malformed. */
bool pb_read_numbers(const struct pb_field *field, pb_numbers *into);

/* Leaves 0 out, as it is the default. Pass a negative int64 as it is. */
void pb_add_varint(struct buf *out, uint32_t number, uint64_t value);
void pb_add_double(struct buf *out, uint32_t number, double value);

/* A string must be UTF-8, so each byte that is not becomes U+FFFD. */
void pb_add_string(struct buf *out, uint32_t number, const char *text);

/* What is appended between the two is one field: a message, or packed numbers. They may nest. */
size_t pb_begin(struct buf *out, uint32_t number);
void pb_end(struct buf *out, size_t begun);
