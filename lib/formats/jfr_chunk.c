#include "formats/jfr_chunk.h"

#include <endian.h>

#include "base/text.h"

#define HEADER_SIZE 68
#define MAX_NESTING 8 /* of records within records; the JDK's own go to 2 */

#define FLAG_VARINTS 1

enum { EVENT_METADATA, EVENT_CONSTANTS };

enum { STRING_NULL, STRING_EMPTY, STRING_CONSTANT, STRING_UTF8, STRING_UTF16, STRING_LATIN1 };

/* Like LEB128, but a ninth byte is the last and holds eight bits. */
uint64_t jfr_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 56; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return value | (uint64_t)cursor_u8(cursor) << 56;
}

bool jfr_read_string(struct cursor *cursor, struct buf *out, uint64_t *constant)
{
	uint8_t encoding = cursor_u8(cursor);
	uint64_t length = encoding > STRING_EMPTY ? jfr_varint(cursor) : 0;
	uint32_t high = 0;

	*constant = length;
	if (encoding == STRING_CONSTANT)
		return true;
	if (encoding > STRING_LATIN1 || length > cursor_left(cursor)) {
		cursor_fail(cursor);
		return false;
	}
	if (encoding == STRING_UTF8 || (encoding == STRING_LATIN1 && !out)) {
		const void *bytes = cursor_take(cursor, length);

		if (out)
			buf_add(out, bytes, MIN(length, FORMAT_MAX_NAME + 1));
		return false;
	}
	while (length--) {
		uint32_t unit = encoding == STRING_LATIN1 ? cursor_u8(cursor) :
							    (uint16_t)jfr_varint(cursor);
		bool is_high = (unit & 0xfc00) == 0xd800, is_low = (unit & 0xfc00) == 0xdc00;

		if (is_low)
			unit = high ? 0x10000 + ((high & 0x3ff) << 10) + (unit & 0x3ff) :
				      REPLACEMENT_CHARACTER;
		high = is_high ? unit : 0;
		if (out && !is_high && out->size <= FORMAT_MAX_NAME)
			utf8_add(out, unit);
	}
	return false;
}

static void read_fields(const struct jfr_chunk *chunk, const struct jfr_type *type,
			struct cursor *cursor, struct jfr_record *ret, int depth);

/* Every value takes a byte or more, so the work is bounded by the bytes.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING */
static uint64_t read_value(const struct jfr_chunk *chunk, const struct jfr_type *type,
			   struct cursor *cursor, int depth)
{
	uint64_t constant;

	if (!type || (type->encoding == JFR_FIELDS && (!type->member_count || !depth)))
		cursor_fail(cursor);
	else if (type->encoding == JFR_VARINT)
		return jfr_varint(cursor);
	else if (type->encoding == JFR_BYTE)
		return cursor_u8(cursor);
	else if (type->encoding == JFR_TEXT)
		jfr_read_string(cursor, NULL, &constant);
	else if (type->encoding == JFR_FIELDS)
		read_fields(chunk, type, cursor, NULL, depth - 1);
	else
		cursor_take(cursor, type->encoding == JFR_FLOAT ? 4 : 8);
	return 0;
}

/* `ret` may be NULL. NOLINTNEXTLINE(misc-no-recursion) */
static void read_fields(const struct jfr_chunk *chunk, const struct jfr_type *type,
			struct cursor *cursor, struct jfr_record *ret, int depth)
{
	if (ret)
		ret->present = 0;
	for (uint32_t i = 0; i < type->member_count && !cursor->failed; i++) {
		const struct jfr_member *member = &chunk->members.items[type->first_member + i];
		uint64_t count = member->is_array ? jfr_varint(cursor) : 1, number = 0;
		size_t offset = cursor->at - chunk->bytes.start;

		for (uint64_t item = 0; item < count && !cursor->failed; item++)
			number = member->is_constant ?
					 jfr_varint(cursor) :
					 read_value(chunk, member->type, cursor, depth);
		if (!ret)
			continue;
		ret->present |= UINT64_C(1) << member->field;
		ret->of[member->field] =
			(struct jfr_value){ member, member->is_array ? count : number, offset };
	}
}

static struct cursor cursor_at(const struct jfr_chunk *chunk, uint64_t offset)
{
	struct cursor cursor = chunk->bytes;

	cursor_seek(&cursor, offset);
	return cursor;
}

/* An event starts with its size, which counts itself, and its type. Returns what follows those. */
static struct cursor next_event(struct cursor *events, uint64_t *type)
{
	struct cursor head = *events;
	struct cursor event = cursor_slice(events, jfr_varint(&head));

	jfr_varint(&event);
	*type = jfr_varint(&event);
	return event;
}

static int malformed(const struct jfr_chunk *chunk, const uint8_t *at, const char *what,
		     struct error *err)
{
	return error_set(err, -EBADMSG, "JFR byte %td: %s is cut short or malformed",
			 (const char *)at - chunk->reader->input.start, what);
}

static int charge(struct jfr_chunk *chunk, struct error *err)
{
	size_t work = 1 + chunk->work / 16;

	chunk->work = 0;
	chunk->reader->scratch = chunk->bytes_held;
	return reader_spend(chunk->reader, work, err);
}

static int index_constants(struct jfr_chunk *chunk, struct cursor *event, struct error *err)
{
	/* Its start, its duration, the way to the one before, and why it was written. */
	for (int i = 0; i < 3; i++)
		jfr_varint(event);
	cursor_u8(event);
	for (uint64_t pools = jfr_varint(event); pools && !event->failed; pools--) {
		struct jfr_type *type = map_pointer(&chunk->type_index, jfr_varint(event));
		uint64_t left = jfr_varint(event);

		if (!type)
			cursor_fail(event);
		for (; type && left && !event->failed; left--) {
			size_t before = map_bytes(&type->constants);
			bool added;
			struct map_entry *entry =
				map_insert(&type->constants, jfr_varint(event), &added);

			if (added)
				entry->value = event->at - chunk->bytes.start;
			read_value(chunk, type, event, MAX_NESTING);
			chunk->bytes_held += map_bytes(&type->constants) - before;
			if (charge(chunk, err) < 0)
				return error_code(err->code);
		}
	}
	return 0;
}

static int index_events(struct jfr_chunk *chunk, struct error *err)
{
	for (struct cursor events = cursor_at(chunk, HEADER_SIZE); cursor_left(&events);) {
		const uint8_t *at = events.at;
		uint64_t type;
		struct cursor event = next_event(&events, &type);

		if (event.failed)
			return malformed(chunk, at, "an event", err);
		if ((type == EVENT_CONSTANTS && index_constants(chunk, &event, err) < 0) ||
		    charge(chunk, err) < 0)
			return error_code(err->code);
		if (event.failed)
			return malformed(chunk, at, "a pool of constants", err);
	}
	return 0;
}

struct __attribute__((packed)) chunk_header {
	char magic[4];
	uint16_t major, minor;
	uint64_t size, constants, metadata, start, length, start_ticks, ticks_per_second;
	uint8_t state, unused[2], flags;
};

static int check_header(const struct chunk_header *header, size_t bytes_left, struct error *err)
{
	if (memcmp(header->magic, JFR_MAGIC, sizeof(header->magic)) != 0)
		return error_set(err, -EBADMSG, "no chunk starts here");
	if (be16toh(header->major) < 1 || be16toh(header->major) > 2 ||
	    (header->metadata && !(header->flags & FLAG_VARINTS))) {
		error_fill(err, -EBADMSG, "this kind of chunk, of version %u.%u, cannot be read",
			   be16toh(header->major), be16toh(header->minor));
		return error_hint(err, "record with OpenJDK 8u262 or later, or async-profiler");
	}
	if (!header->constants || !header->metadata)
		return error_set(err, -EINPROGRESS, "the recorder did not finish this chunk");
	if (be64toh(header->size) > bytes_left) {
		error_fill(err, -EBADMSG, "the chunk is cut short, at %zu of its %llu bytes",
			   bytes_left, (unsigned long long)be64toh(header->size));
		return error_hint(err, "copy the file again, as binary, once it has been written");
	}
	if (be64toh(header->size) < HEADER_SIZE || !header->ticks_per_second ||
	    be64toh(header->start) >= INT64_MAX - READER_MAX_TIME ||
	    be64toh(header->length) > READER_MAX_TIME)
		return error_set(err, -EBADMSG, "the chunk's header is malformed");
	return 0;
}

int jfr_chunk_open(struct reader *reader, struct cursor *file, struct jfr_chunk *ret,
		   struct error *err)
{
	struct cursor head = *file, metadata;
	struct chunk_header header;
	uint64_t type;

	_Static_assert(sizeof(header) == HEADER_SIZE, "as in a file");
	ret->reader = reader;
	cursor_read(&head, &header, sizeof(header));
	if (head.failed)
		return malformed(ret, file->at, "a chunk's header", err);
	if (check_header(&header, cursor_left(file), err) < 0)
		return error_wrap(err, "JFR byte %zu", cursor_offset(file));
	ret->bytes = cursor_slice(file, be64toh(header.size));
	ret->start = (int64_t)be64toh(header.start);
	ret->length = (int64_t)be64toh(header.length);
	ret->start_ticks = be64toh(header.start_ticks);
	ret->tick = (double)SECOND / (double)be64toh(header.ticks_per_second);

	head = cursor_at(ret, be64toh(header.metadata));
	metadata = next_event(&head, &type);
	if (metadata.failed || type != EVENT_METADATA)
		return malformed(ret, ret->bytes.start, "the chunk's metadata", err);
	if (jfr_read_types(ret, metadata, err) < 0)
		return error_wrap(err, "JFR byte %td: the metadata",
				  (const char *)metadata.start - reader->input.start);
	return index_events(ret, err);
}

void jfr_chunk_free(struct jfr_chunk *chunk)
{
	vec_for_each(type, &chunk->types)
		map_free(&type->constants);
	vec_free(&chunk->types);
	vec_free(&chunk->members);
	map_free(&chunk->type_index);
	arena_free(&chunk->names);
}

int jfr_visit(struct jfr_chunk *chunk, int least, int most, jfr_visitor *visit, void *context,
	      struct error *err)
{
	for (struct cursor events = cursor_at(chunk, HEADER_SIZE); cursor_left(&events);) {
		const uint8_t *at = events.at;
		uint64_t id;
		struct cursor event = next_event(&events, &id);
		const struct jfr_type *type =
			id > EVENT_CONSTANTS ? map_pointer(&chunk->type_index, id) : NULL;
		struct jfr_record record;

		if (!type || type->purpose < least || type->purpose > most)
			continue;
		read_fields(chunk, type, &event, &record, MAX_NESTING);
		if (event.failed)
			return malformed(chunk, at, "an event", err);
		if (visit(context, type, &record, err) < 0)
			return error_wrap(err, "JFR byte %td",
					  (const char *)at - chunk->reader->input.start);
		if (charge(chunk, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

/* Where the constant starts. The cursor has failed if there is none. */
static struct cursor find_constant(const struct jfr_chunk *chunk, const struct jfr_type *type,
				   uint64_t number)
{
	const struct map_entry *entry = type ? map_find(&type->constants, number) : NULL;

	return cursor_at(chunk, entry ? entry->value : UINT64_MAX);
}

static const struct jfr_value *find_single(const struct jfr_record *record, enum jfr_field field)
{
	const struct jfr_value *value = &record->of[field];

	return jfr_has(record, field) && value->member->type && !value->member->is_array ? value :
											   NULL;
}

void jfr_follow(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_field field,
		struct jfr_record *ret)
{
	const struct jfr_value *value = find_single(record, field);

	if (!value || !value->member->is_constant || value->member->type->encoding != JFR_FIELDS) {
		ret->present = 0;
		return;
	}

	const struct jfr_type *type = value->member->type;
	struct cursor cursor = find_constant(chunk, type, value->number);
	const uint8_t *start = cursor.at;

	read_fields(chunk, type, &cursor, ret, MAX_NESTING);
	chunk->work += cursor.at - start;
}

const char *jfr_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_field field,
		     struct buf *out)
{
	const struct jfr_value *value = find_single(record, field);
	const struct jfr_type *type = value ? value->member->type : NULL;
	struct cursor cursor;
	uint64_t constant;

	out->size = 0;
	if (!type)
		return buf_text(out);
	cursor = value->member->is_constant ? find_constant(chunk, type, value->number) :
					      cursor_at(chunk, value->offset);
	if (type->encoding == JFR_FIELDS && type->member_count == 1)
		type = chunk->members.items[type->first_member].type;
	if (type && type->encoding == JFR_TEXT && jfr_read_string(&cursor, out, &constant)) {
		cursor = find_constant(chunk, chunk->string_type, constant);
		jfr_read_string(&cursor, out, &constant);
	}
	chunk->work += out->size;
	return buf_text(out);
}

struct jfr_items jfr_items_of(const struct jfr_chunk *chunk, const struct jfr_record *record,
			      enum jfr_field field)
{
	const struct jfr_value *value = &record->of[field];

	if (!jfr_has(record, field) || !value->member->is_array || value->member->is_constant ||
	    !value->member->type)
		return (struct jfr_items){};
	return (struct jfr_items){ value->member->type, cursor_at(chunk, value->offset),
				   value->number };
}

bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_items *items, struct jfr_record *ret)
{
	if (!items->left)
		return false;
	items->left--;
	read_fields(chunk, items->type, &items->at, ret, MAX_NESTING);
	return true;
}
