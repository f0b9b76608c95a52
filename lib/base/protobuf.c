#include "base/protobuf.h"

#include "base/text.h"

#define MAX_FIELD_NUMBER ((1U << 29) - 1)

static void read_value(struct cursor *message, struct pb_field *field)
{
	switch (field->wire) {
	case PB_VARINT:
		field->value = cursor_varint(message);
		break;
	case PB_FIXED64:
		field->value = cursor_u64(message);
		break;
	case PB_BYTES:
		field->bytes = cursor_blob(message);
		break;
	case PB_FIXED32:
		field->value = cursor_u32(message);
		break;
	default:
		cursor_fail(message);
	}
}

bool pb_next(struct cursor *message, struct pb_field *field)
{
	const uint8_t *start = message->at;
	uint64_t tag;

	if (cursor_left(message) == 0)
		return false;
	tag = cursor_varint(message);
	*field = (struct pb_field){ .number = (uint32_t)(tag >> 3),
				    .wire = (enum pb_wire)(tag & 7),
				    .bytes = cursor_over(start, 0) };
	read_value(message, field);
	if (!message->failed && field->number != 0 && tag >> 3 <= MAX_FIELD_NUMBER)
		return true;
	message->at = start;
	cursor_fail(message);
	return false;
}

bool pb_read_numbers(const struct pb_field *field, pb_numbers *into)
{
	struct cursor packed = field->bytes;

	if (field->wire == PB_VARINT)
		vec_push(into, field->value);
	else if (field->wire != PB_BYTES)
		return false;
	while (cursor_left(&packed))
		vec_push(into, cursor_varint(&packed));
	return !packed.failed;
}

static void add_tag(struct buf *out, uint32_t number, enum pb_wire wire)
{
	buf_add_varint(out, (uint64_t)number << 3 | wire);
}

void pb_add_varint(struct buf *out, uint32_t number, uint64_t value)
{
	if (value == 0)
		return;
	add_tag(out, number, PB_VARINT);
	buf_add_varint(out, value);
}

void pb_add_double(struct buf *out, uint32_t number, double value)
{
	add_tag(out, number, PB_FIXED64);
	buf_add(out, &value, sizeof(value));
}

void pb_add_string(struct buf *out, uint32_t number, const char *text)
{
	size_t begun = pb_begin(out, number);

	while (*text)
		utf8_add(out, utf8_next(&text));
	pb_end(out, begun);
}

size_t pb_begin(struct buf *out, uint32_t number)
{
	add_tag(out, number, PB_BYTES);
	buf_add_char(out, 0);
	return out->size;
}

/* One byte was left for the length. Where that is too few, the content moves up. */
void pb_end(struct buf *out, size_t begun)
{
	size_t size = out->size - begun;
	size_t more = 0;

	for (size_t rest = size >> 7; rest; rest >>= 7)
		more++;
	buf_reserve(out, more + 10);
	if (more)
		memmove(out->data + begun + more, out->data + begun, size);
	out->size = begun - 1;
	buf_add_varint(out, size);
	out->size += size;
}
