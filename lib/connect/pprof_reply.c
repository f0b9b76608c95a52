#include "connect/pprof_reply.h"

#include "base/protobuf.h"
#include "formats/pprof.h"
#include "formats/writer.h"

/* The JSON is made from the binary message, by this much of its schema: what Smolder writes. */
enum shape { NUMBER, FLAG, NUMBERS, TEXTS, MESSAGE, MESSAGES };

struct pprof_field {
	uint32_t number;
	const char *name;
	enum shape shape;
	const struct pprof_field *fields;
};

#define SCALAR(number, name)                  \
	{                                     \
		number, name, .shape = NUMBER \
	}

static const struct pprof_field type_fields[] = { SCALAR(TYPE_NAME, "type"),
						  SCALAR(TYPE_UNIT, "unit"),
						  {} };

static const struct pprof_field sample_fields[] = {
	{ SAMPLE_LOCATIONS, "locationId", .shape = NUMBERS },
	{ SAMPLE_VALUES, "value", .shape = NUMBERS },
	{},
};

static const struct pprof_field mapping_fields[] = {
	SCALAR(MAPPING_ID, "id"),
	SCALAR(MAPPING_START, "memoryStart"),
	SCALAR(MAPPING_LIMIT, "memoryLimit"),
	SCALAR(MAPPING_FILE, "filename"),
	{ MAPPING_HAS_FUNCTIONS, "hasFunctions", .shape = FLAG },
	{},
};

static const struct pprof_field line_fields[] = { SCALAR(LINE_FUNCTION, "functionId"),
						  SCALAR(LINE_NUMBER, "line"),
						  {} };

static const struct pprof_field location_fields[] = {
	SCALAR(LOCATION_ID, "id"),
	SCALAR(LOCATION_MAPPING, "mappingId"),
	{ LOCATION_LINE, "line", MESSAGES, line_fields },
	{},
};

static const struct pprof_field function_fields[] = {
	SCALAR(FUNCTION_ID, "id"),
	SCALAR(FUNCTION_NAME, "name"),
	SCALAR(FUNCTION_SYSTEM_NAME, "systemName"),
	SCALAR(FUNCTION_FILE, "filename"),
	SCALAR(FUNCTION_LINE, "startLine"),
	{},
};

static const struct pprof_field profile_fields[] = {
	{ PPROF_SAMPLE_TYPE, "sampleType", MESSAGES, type_fields },
	{ PPROF_SAMPLE, "sample", MESSAGES, sample_fields },
	{ PPROF_MAPPING, "mapping", MESSAGES, mapping_fields },
	{ PPROF_LOCATION, "location", MESSAGES, location_fields },
	{ PPROF_FUNCTION, "function", MESSAGES, function_fields },
	{ PPROF_STRING, "stringTable", .shape = TEXTS },
	SCALAR(PPROF_TIME, "timeNanos"),
	SCALAR(PPROF_DURATION, "durationNanos"),
	{ PPROF_PERIOD_TYPE, "periodType", MESSAGE, type_fields },
	SCALAR(PPROF_PERIOD, "period"),
	{ PPROF_COMMENT, "comment", .shape = NUMBERS },
	{},
};

static void add_fields(struct connect_writer *writer, struct cursor message,
		       const struct pprof_field *schema);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the schema */
static void add_value(struct connect_writer *writer, const struct pprof_field *field,
		      const char *name, struct pb_field *wire)
{
	if (field->fields) {
		connect_begin_message(writer, 0, name);
		add_fields(writer, wire->bytes, field->fields);
		connect_end_message(writer);
	} else if (field->shape == TEXTS) {
		AUTO_FREE char *text =
			xstrndup((const char *)wire->bytes.at, cursor_left(&wire->bytes));

		connect_add_text(writer, 0, name, text);
	} else if (field->shape == FLAG) {
		connect_add_bool(writer, 0, name, wire->value);
	} else if (wire->wire == PB_VARINT) {
		connect_add_integer(writer, 0, name, (int64_t)wire->value);
	} else {
		while (cursor_left(&wire->bytes))
			connect_add_integer(writer, 0, name, (int64_t)cursor_varint(&wire->bytes));
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_fields(struct connect_writer *writer, struct cursor message,
		       const struct pprof_field *schema)
{
	for (const struct pprof_field *field = schema; field->name; field++) {
		bool is_list = field->shape == NUMBERS || field->shape == TEXTS ||
			       field->shape == MESSAGES;
		struct cursor rest = message;
		struct pb_field wire;

		if (is_list)
			connect_begin_list(writer, field->name);
		while (pb_next(&rest, &wire))
			if (wire.number == field->number)
				add_value(writer, field, is_list ? NULL : field->name, &wire);
		if (is_list)
			connect_end_list(writer);
	}
}

int connect_add_pprof(struct connect_writer *writer, const struct document *document,
		      const struct budget *budget, struct error *err)
{
	AUTO(buf) struct buf message = {};

	if (pprof_encode(document, &(struct write_options){ .budget = budget }, false, &message,
			 err) < 0)
		return error_code(err->code);
	if (!writer->as_json) {
		buf_add(writer->json.out, message.data, message.size);
		return 0;
	}
	/* A number of one or two bytes takes up to eight in JSON. */
	if (budget_check(budget, 6 * message.size, err) < 0)
		return error_hint(err, "give 'max_nodes', or ask for application/proto");
	add_fields(writer, cursor_over(message.data, message.size), profile_fields);
	return 0;
}
