/* The container of a Java Flight Recorder file.
 *
 * A file is a run of chunks, each of which stands alone. A chunk is a run of events. One of them,
 * the metadata, describes the types of all the others, field by field. Some others hold constants,
 * such as stacks, methods and names, to which a field can refer by number. Types and their fields
 * differ among JDKs and profilers, so both are found by name, never by number or place. */
#pragma once

#include "base/cursor.h"
#include "formats/reader.h"

#define JFR_MAGIC "FLR\0"

/* The fields that Smolder reads, of any type. jfr_types.c has their names. */
enum jfr_field {
	JFR_UNUSED,
	JFR_ALLOCATION_SIZE,
	JFR_CONTEXT,
	JFR_DESCRIPTOR,
	JFR_DURATION,
	JFR_FRAMES,
	JFR_ID,
	JFR_JAVA_NAME,
	JFR_LINE,
	JFR_LOST,
	JFR_METHOD,
	JFR_NAME,
	JFR_OS_NAME,
	JFR_OS_THREAD,
	JFR_PARKED_CLASS,
	JFR_PID,
	JFR_SAMPLES,
	JFR_SAMPLING_PERIOD,
	JFR_SIZE,
	JFR_SPAN_NAME,
	JFR_STACK,
	JFR_START,
	JFR_STATE,
	JFR_THREAD,
	JFR_TLAB_SIZE,
	JFR_TRUNCATED,
	JFR_TYPE,
	JFR_VALUE,
	JFR_WEIGHT,
	JFR_FIELD_COUNT,
};

enum jfr_encoding { JFR_FIELDS, JFR_VARINT, JFR_BYTE, JFR_FLOAT, JFR_DOUBLE, JFR_TEXT };

struct jfr_member {
	enum jfr_field field;
	bool is_array, is_constant;
	uint64_t type_id;
	const struct jfr_type *type;
};

struct jfr_type {
	uint64_t id;
	const char *name;
	enum jfr_encoding encoding;
	uint32_t first_member, member_count; /* in the chunk's `members` */
	struct map constants;		     /* where each starts in the chunk, by its number */
	int purpose;			     /* for the caller; starts as 0 */
};

struct jfr_chunk {
	struct reader *reader;
	struct cursor bytes;
	int64_t start, length; /* in nanoseconds, the first since 1970 */
	uint64_t start_ticks;
	double tick; /* nanoseconds in one */

	VEC(struct jfr_type) types;
	VEC(struct jfr_member) members;
	struct map type_index;
	const struct jfr_type *string_type;
	struct arena names;
	size_t bytes_held;
	size_t work; /* bytes decoded that the reader has not been charged for */
};

/* A field as it was found. An array's `number` is its length. */
struct jfr_value {
	const struct jfr_member *member;
	uint64_t number;
	size_t offset; /* in the chunk: of the value, or of an array's first item */
};

/* One event, constant or item of an array. Read it with the functions below. */
struct jfr_record {
	uint64_t present; /* a bit for each field */
	struct jfr_value of[JFR_FIELD_COUNT];
};

/* Reads the header, the types and the places of the constants of the chunk at `file`, and moves
 * past it. `ret` starts as all zeroes, and needs freeing even after a failure.
 * -EINPROGRESS if its recorder never finished it. */
MUST_CHECK int jfr_chunk_open(struct reader *reader, struct cursor *file, struct jfr_chunk *ret,
			      struct error *err);
void jfr_chunk_free(struct jfr_chunk *chunk);
DEFINE_AUTO_VALUE(jfr_chunk, jfr_chunk_free);

typedef int jfr_visitor(void *context, const struct jfr_type *type, const struct jfr_record *event,
			struct error *err);

/* Visits each event whose type has a `purpose` from `least` to `most`. */
MUST_CHECK int jfr_visit(struct jfr_chunk *chunk, int least, int most, jfr_visitor *visit,
			 void *context, struct error *err);

static inline bool jfr_has(const struct jfr_record *record, enum jfr_field field)
{
	return record->present >> field & 1;
}

/* A number, or that of a constant. 0 if there is no such field. */
static inline uint64_t jfr_number(const struct jfr_record *record, enum jfr_field field)
{
	return jfr_has(record, field) ? record->of[field].number : 0;
}

/* Reads the constant that a field refers to. `ret` may be `record`, and is left with no fields if
 * there is no such constant, which is how a recorder says null. */
void jfr_follow(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_field field,
		struct jfr_record *ret);

/* Replaces `out` with a field's text, and returns it; "" for none. The field may be a string, or
 * refer to one, or to a constant that is only a string, such as a symbol. A text that is longer
 * than FORMAT_MAX_NAME is cut just past that. */
const char *jfr_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_field field,
		     struct buf *out);

/* The items of an array of records, which jfr_next_item() reads one by one. */
struct jfr_items {
	const struct jfr_type *type;
	struct cursor at;
	uint64_t left;
};

struct jfr_items jfr_items_of(const struct jfr_chunk *chunk, const struct jfr_record *record,
			      enum jfr_field field);
bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_items *items, struct jfr_record *ret);

/* For jfr_types.c and jfr_chunk.c alone. */
uint64_t jfr_varint(struct cursor *cursor);
/* Appends the string if `out` is not NULL. For one that is a constant, returns true with its
 * number instead. */
bool jfr_read_string(struct cursor *cursor, struct buf *out, uint64_t *constant);
MUST_CHECK int jfr_read_types(struct jfr_chunk *chunk, struct cursor metadata, struct error *err);
