/* A JFR chunk's metadata: a table of strings, and then a tree of elements with attributes, like
 * XML. Only its "class" elements and their "field" elements matter here. */
#include "base/text.h"
#include "formats/jfr_chunk.h"

#define MAX_TYPES	  65536
#define MAX_ELEMENT_DEPTH 16

static const struct {
	const char *name;
	enum jfr_field field;
} field_names[] = {
	{ "allocationSize", JFR_ALLOCATION_SIZE },
	{ "contextId", JFR_CONTEXT },
	{ "descriptor", JFR_DESCRIPTOR },
	{ "duration", JFR_DURATION },
	{ "eventThread", JFR_THREAD },
	{ "frames", JFR_FRAMES },
	{ "id", JFR_ID },
	{ "javaName", JFR_JAVA_NAME },
	{ "lineNumber", JFR_LINE },
	{ "lostSamples", JFR_LOST },
	{ "method", JFR_METHOD },
	{ "name", JFR_NAME },
	{ "osName", JFR_OS_NAME },
	{ "osThreadId", JFR_OS_THREAD },
	{ "parkedClass", JFR_PARKED_CLASS },
	{ "pid", JFR_PID },
	{ "sampledThread", JFR_THREAD },
	{ "samples", JFR_SAMPLES },
	{ "samplingPeriod", JFR_SAMPLING_PERIOD },
	{ "size", JFR_SIZE },
	{ "spanName", JFR_SPAN_NAME },
	{ "stackTrace", JFR_STACK },
	{ "startTime", JFR_START },
	{ "state", JFR_STATE },
	{ "tlabSize", JFR_TLAB_SIZE },
	{ "truncated", JFR_TRUNCATED },
	{ "type", JFR_TYPE },
	{ "value", JFR_VALUE },
	{ "weight", JFR_WEIGHT },
};

static const struct {
	const char *name;
	enum jfr_encoding encoding;
} primitives[] = {
	{ "boolean", JFR_BYTE }, { "byte", JFR_BYTE },	   { "char", JFR_VARINT },
	{ "short", JFR_VARINT }, { "int", JFR_VARINT },	   { "long", JFR_VARINT },
	{ "float", JFR_FLOAT },	 { "double", JFR_DOUBLE }, { "java.lang.String", JFR_TEXT },
};

struct metadata {
	struct jfr_chunk *chunk;
	struct cursor bytes;
	VEC(const char *) strings;
};

struct element {
	const char *tag, *name;
	uint64_t id; /* a class's own, or that of a field's class */
	bool is_array, is_constant;
};

static int read_strings(struct metadata *metadata, struct error *err)
{
	struct jfr_chunk *chunk = metadata->chunk;
	AUTO(buf) struct buf text = {};
	uint64_t constant;

	for (uint64_t left = jfr_varint(&metadata->bytes); left && !metadata->bytes.failed;
	     left--) {
		text.size = 0;
		jfr_read_string(&metadata->bytes, &text, &constant);
		vec_push(&metadata->strings, arena_strdup(&chunk->names, buf_text(&text)));
		chunk->bytes_held += text.size + 4 * sizeof(char *);
		chunk->reader->scratch = chunk->bytes_held;
		if (reader_spend(chunk->reader, 1, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static const char *next_string(struct metadata *metadata)
{
	uint64_t index = jfr_varint(&metadata->bytes);

	if (index < metadata->strings.count)
		return metadata->strings.items[index];
	cursor_fail(&metadata->bytes);
	return "";
}

static uint64_t parse_id(const char *text)
{
	return strnlen(text, 21) < 21 ? strtoull(text, NULL, 10) : UINT64_MAX;
}

static struct element read_attributes(struct metadata *metadata)
{
	struct element element = { .tag = next_string(metadata), .name = "" };

	for (uint64_t left = jfr_varint(&metadata->bytes); left && !metadata->bytes.failed;
	     left--) {
		const char *key = next_string(metadata), *value = next_string(metadata);

		if (text_equal(key, "name"))
			element.name = value;
		else if (text_equal(key, "id") || text_equal(key, "class"))
			element.id = parse_id(value);
		else if (text_equal(key, "dimension"))
			element.is_array = !text_equal(value, "0");
		else if (text_equal(key, "constantPool"))
			element.is_constant = text_equal(value, "true");
	}
	return element;
}

static void add_type(struct jfr_chunk *chunk, const struct element *element)
{
	struct jfr_type type = { element->id, element->name,
				 .first_member = (uint32_t)chunk->members.count };

	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (text_equal(element->name, primitives[i].name))
			type.encoding = primitives[i].encoding;
	vec_push(&chunk->types, type);
}

static void add_member(struct jfr_chunk *chunk, const struct element *element)
{
	struct jfr_member member = { .is_array = element->is_array,
				     .is_constant = element->is_constant,
				     .type_id = element->id };

	for (size_t i = 0; i < ARRAY_SIZE(field_names) && !member.field; i++)
		if (text_equal(element->name, field_names[i].name))
			member.field = field_names[i].field;
	vec_push(&chunk->members, member);
	vec_last(&chunk->types).member_count++;
	chunk->bytes_held += 2 * sizeof(member);
	chunk->reader->scratch = chunk->bytes_held;
}

static int read_elements(struct metadata *metadata, struct error *err)
{
	struct jfr_chunk *chunk = metadata->chunk;
	struct {
		uint64_t children_left;
		bool is_class;
	} open[MAX_ELEMENT_DEPTH] = { { .children_left = 1 } };

	for (int depth = 0; depth >= 0 && !metadata->bytes.failed;) {
		if (open[depth].children_left-- == 0) {
			depth--;
			continue;
		}

		struct element element = read_attributes(metadata);
		bool is_class = text_equal(element.tag, "class");

		if (is_class && chunk->types.count == MAX_TYPES)
			return error_set(err, -E2BIG, "more types than the limit of %d", MAX_TYPES);
		if (is_class)
			add_type(chunk, &element);
		else if (open[depth].is_class && text_equal(element.tag, "field"))
			add_member(chunk, &element);
		if (++depth == MAX_ELEMENT_DEPTH)
			return error_set(err, -E2BIG, "it nests deeper than the limit of %d",
					 MAX_ELEMENT_DEPTH);
		open[depth].children_left = jfr_varint(&metadata->bytes);
		open[depth].is_class = is_class;
		if (reader_spend(chunk->reader, 1, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

int jfr_read_types(struct jfr_chunk *chunk, struct cursor bytes, struct error *err)
{
	struct metadata metadata = { .chunk = chunk, .bytes = bytes };
	int result;

	/* Its start, its duration and its serial number. */
	for (int i = 0; i < 3; i++)
		jfr_varint(&metadata.bytes);
	result = read_strings(&metadata, err) ?: read_elements(&metadata, err);
	vec_free(&metadata.strings);
	if (result < 0)
		return result;
	if (metadata.bytes.failed)
		return error_set(err, -EBADMSG, "it is cut short or malformed");
	vec_for_each(type, &chunk->types) {
		map_insert(&chunk->type_index, type->id, NULL)->pointer = type;
		if (type->encoding == JFR_TEXT)
			chunk->string_type = type;
	}
	/* An unknown type is an error only once a value of it has to be read. */
	vec_for_each(member, &chunk->members)
		member->type = map_pointer(&chunk->type_index, member->type_id);
	chunk->bytes_held += vec_bytes(&chunk->types) + map_bytes(&chunk->type_index);
	return 0;
}
