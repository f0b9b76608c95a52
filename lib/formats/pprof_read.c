/* pprof's protobuf. Its tables come in any order, so each pass takes those that the next needs. */
#include <inttypes.h>

#include "base/protobuf.h"
#include "base/text.h"
#include "formats/pprof.h"
#include "formats/reader.h"

#define MAX_TYPES   256
#define MAX_INLINED 1024 /* frames at one location */
#define MAX_SCALAR  FUNCTION_LINE

struct value_type {
	const char *name, *unit;
};

/* Its frames, outermost first, within `chains`. */
struct location {
	uint32_t first, count;
};

struct pprof {
	struct reader *reader;
	struct profile *profile;
	bool own;

	struct arena arena;
	VEC(const char *) strings;
	VEC(struct value_type) types;
	VEC(struct frame) functions;
	VEC(struct location) locations;
	id_vec chains;
	struct map mapping_files, function_ids, location_ids;

	const char *default_type;
	struct value_type period_type;
	uint64_t period;
	size_t weight_column, count_column;

	pb_numbers numbers, values;
};

/* A message's varint fields, by number. */
struct scalars {
	uint64_t of[MAX_SCALAR + 1];
};

typedef int field_handler(struct pprof *pprof, const struct pb_field *field, struct error *err);

static bool fits_schema(const struct pb_field *field)
{
	bool message = field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE;

	if (field->number == PPROF_COMMENT)
		return field->wire == PB_VARINT || field->wire == PB_BYTES;
	return field->wire == (message ? PB_BYTES : PB_VARINT);
}

/* Text can parse as a few fields by chance, but has none of the small numbers that these hold. */
bool pprof_detect(const struct reader *reader)
{
	struct cursor file = cursor_over(reader->input.start, span_length(reader->input));
	struct pb_field field;
	bool binary = false;
	int fields = 0;

	for (; fields < 4 && pb_next(&file, &field); fields++)
		if (field.number > PPROF_DOC_URL || !fits_schema(&field))
			return false;
	for (const uint8_t *at = file.start; at < file.at && !binary; at++)
		binary = *at < '\t';
	return binary;
}

static int malformed(struct error *err)
{
	return error_set(err, -EBADMSG, "a field is malformed");
}

static int read_scalars(struct cursor message, struct scalars *ret, struct error *err)
{
	struct pb_field field;

	*ret = (struct scalars){};
	while (pb_next(&message, &field))
		if (field.number <= MAX_SCALAR && field.wire == PB_VARINT)
			ret->of[field.number] = field.value;
	return message.failed ? malformed(err) : 0;
}

static int find_string(const struct pprof *pprof, uint64_t index, const char **ret,
		       struct error *err)
{
	if (index >= pprof->strings.count)
		return error_set(err, -EBADMSG, "there is no string %" PRIu64 ": the table has %zu",
				 index, pprof->strings.count);
	*ret = pprof->strings.items[index];
	return 0;
}

static int read_string(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	size_t length = cursor_left(&field->bytes);

	if (reader_check_name(length, err) < 0)
		return error_code(err->code);
	vec_push(&pprof->strings,
		 length ? arena_strndup(&pprof->arena, (const char *)field->bytes.at, length) : "");
	return 0;
}

static int read_value_type(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	struct value_type type;
	struct scalars fields;

	if (read_scalars(field->bytes, &fields, err) < 0 ||
	    find_string(pprof, fields.of[TYPE_NAME], &type.name, err) < 0 ||
	    find_string(pprof, fields.of[TYPE_UNIT], &type.unit, err) < 0)
		return error_code(err->code);
	if (field->number == PPROF_PERIOD_TYPE)
		pprof->period_type = type;
	else if (pprof->types.count < MAX_TYPES)
		vec_push(&pprof->types, type);
	else
		return error_set(err, -E2BIG, "more sample types than the limit of %d", MAX_TYPES);
	return 0;
}

static int read_setting(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	struct document *document = &pprof->reader->document;

	if (field->number == PPROF_DEFAULT_TYPE)
		return find_string(pprof, field->value, &pprof->default_type, err);
	if (field->number == PPROF_TIME && field->value < INT64_MAX - READER_MAX_TIME)
		document->start = (int64_t)field->value;
	if (field->number == PPROF_DURATION && field->value <= READER_MAX_TIME)
		document->length = (int64_t)field->value;
	if (field->number == PPROF_PERIOD)
		pprof->period = field->value;
	return 0;
}

static int read_comments(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	pprof->numbers.count = 0;
	if (!pb_read_numbers(field, &pprof->numbers))
		return malformed(err);
	vec_for_each(index, &pprof->numbers) {
		const char *comment;

		if (find_string(pprof, *index, &comment, err) < 0)
			return error_code(err->code);
		pprof->own |= text_equal(comment, PPROF_OWN_COMMENT);
		pprof->reader->document.whole_run |= text_equal(comment, PPROF_WHOLE_RUN_COMMENT);
	}
	return 0;
}

static int add_id(struct map *ids, const char *what, uint64_t id, uint64_t value, struct error *err)
{
	bool added;

	map_insert(ids, id, &added)->value = value;
	return added ? 0 : error_set(err, -EBADMSG, "two %ss have the id %" PRIu64, what, id);
}

static int find_id(const struct map *ids, const char *what, uint64_t id, uint64_t *ret,
		   struct error *err)
{
	const struct map_entry *entry = map_find(ids, id);

	if (!entry)
		return error_set(err, -EBADMSG, "no %s has the id %" PRIu64, what, id);
	*ret = entry->value;
	return 0;
}

static int read_mapping(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	struct scalars fields;
	const char *file;

	if (read_scalars(field->bytes, &fields, err) < 0 ||
	    find_string(pprof, fields.of[MAPPING_FILE], &file, err) < 0)
		return error_code(err->code);
	return add_id(&pprof->mapping_files, "mapping", fields.of[MAPPING_ID],
		      fields.of[MAPPING_FILE], err);
}

static int read_function_entry(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	struct frame frame = {};
	struct scalars fields;
	const char *system_name;

	if (read_scalars(field->bytes, &fields, err) < 0 ||
	    find_string(pprof, fields.of[FUNCTION_NAME], &frame.name, err) < 0 ||
	    find_string(pprof, fields.of[FUNCTION_SYSTEM_NAME], &system_name, err) < 0 ||
	    find_string(pprof, fields.of[FUNCTION_FILE], &frame.file, err) < 0)
		return error_code(err->code);
	if (pprof->own) {
		AUTO_FREE char *kind = xstrndup(system_name, MIN(strcspn(system_name, ":"), 16));

		frame.kind = frame_kind_named(kind);
	}
	if (!*frame.name)
		frame.name = *system_name ? system_name : FRAME_UNKNOWN;
	frame.line = fields.of[FUNCTION_LINE] <= INT32_MAX ? fields.of[FUNCTION_LINE] : 0;
	vec_push(&pprof->functions, frame);
	return add_id(&pprof->function_ids, "function", fields.of[FUNCTION_ID],
		      pprof->functions.count - 1, err);
}

/* The functions of a location's lines, innermost first, into `numbers`. */
static int read_lines(struct pprof *pprof, struct cursor location, struct error *err)
{
	struct pb_field field;

	pprof->numbers.count = 0;
	while (pb_next(&location, &field)) {
		struct scalars line;
		uint64_t function;

		if (field.number != LOCATION_LINE)
			continue;
		if (read_scalars(field.bytes, &line, err) < 0)
			return error_code(err->code);
		if (line.of[LINE_FUNCTION] == 0 && !map_find(&pprof->function_ids, 0))
			continue;
		if (find_id(&pprof->function_ids, "function", line.of[LINE_FUNCTION], &function,
			    err) < 0)
			return error_code(err->code);
		if (pprof->numbers.count == MAX_INLINED)
			return error_set(err, -E2BIG,
					 "a location has more lines than the limit of %d",
					 MAX_INLINED);
		vec_push(&pprof->numbers, function);
	}
	return 0;
}

static int add_to_chain(struct pprof *pprof, struct frame frame, const char *path, bool inlined,
			struct error *err)
{
	size_t length = strlen(path);

	frame.module = path_base(path);
	if (!pprof->own && inlined)
		frame.kind = FRAME_INLINED;
	else if (!pprof->own && module_is_kernel((struct span){ path, path + length }))
		frame.kind = FRAME_KERNEL;
	vec_push(&pprof->chains, profile_frame(pprof->profile, &frame));
	return reader_spend(pprof->reader, 1 + (length + strlen(frame.name)) / 64, err);
}

static int read_location(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	struct location location = { .first = pprof->chains.count };
	const struct map_entry *mapping;
	struct scalars fields;
	const char *path;

	if (read_scalars(field->bytes, &fields, err) < 0 ||
	    read_lines(pprof, field->bytes, err) < 0)
		return error_code(err->code);
	mapping = map_find(&pprof->mapping_files, fields.of[LOCATION_MAPPING]);
	path = mapping ? pprof->strings.items[mapping->value] : "";
	do {
		struct frame frame = { .name = FRAME_UNKNOWN };

		if (pprof->numbers.count)
			frame = pprof->functions.items[vec_pop(&pprof->numbers)];
		if (add_to_chain(pprof, frame, path, location.count++ > 0, err) < 0)
			return error_code(err->code);
	} while (pprof->numbers.count);
	vec_push(&pprof->locations, location);
	return add_id(&pprof->location_ids, "location", fields.of[LOCATION_ID],
		      pprof->locations.count - 1, err);
}

/* Its locations into `numbers`, and its values into `values`. */
static int read_sample_fields(struct pprof *pprof, struct cursor sample, struct error *err)
{
	struct pb_field field;

	pprof->numbers.count = pprof->values.count = 0;
	while (pb_next(&sample, &field)) {
		bool stack = field.number == SAMPLE_LOCATIONS;

		if (!stack && field.number != SAMPLE_VALUES)
			continue;
		/* A varint takes ten bytes at most, so this refuses before it allocates. */
		if (reader_check_depth(pprof->numbers.count + pprof->values.count / 2 +
					       cursor_left(&field.bytes) / 10,
				       err) < 0)
			return error_code(err->code);
		if (!pb_read_numbers(&field, stack ? &pprof->numbers : &pprof->values))
			return malformed(err);
	}
	if (sample.failed)
		return malformed(err);
	if (pprof->values.count != pprof->types.count)
		return error_set(err, -EBADMSG, "a sample has %zu values for %zu sample types",
				 pprof->values.count, pprof->types.count);
	return 0;
}

static uint64_t count_samples(const struct pprof *pprof, double weight)
{
	const struct document *document = &pprof->reader->document;
	double unit = (double)unit_nanoseconds(pprof->profile->unit);

	if (pprof->count_column != SIZE_MAX)
		return CLAMP((int64_t)pprof->values.items[pprof->count_column], 0,
			     INT64_C(1) << 53);
	return unit > 0 && document->period ?
		       samples_in_count(weight * unit / (double)document->period) :
		       1;
}

static int read_sample(struct pprof *pprof, const struct pb_field *field, struct error *err)
{
	uint32_t node = PROFILE_ROOT;
	size_t depth = 0;
	double weight;

	if (read_sample_fields(pprof, field->bytes, err) < 0)
		return error_code(err->code);
	weight = (double)(int64_t)pprof->values.items[pprof->weight_column];
	if (reader_check_weight(weight, err) < 0)
		return error_code(err->code);
	while (weight > 0 && pprof->numbers.count) {
		struct location location;
		uint64_t index;

		if (find_id(&pprof->location_ids, "location", vec_pop(&pprof->numbers), &index,
			    err) < 0)
			return error_code(err->code);
		location = pprof->locations.items[index];
		depth += location.count;
		if (reader_check_depth(depth, err) < 0)
			return error_code(err->code);
		for (uint32_t i = 0; i < location.count; i++)
			node = profile_child(pprof->profile, node,
					     pprof->chains.items[location.first + i]);
	}
	reader_add(pprof->reader, node, weight, count_samples(pprof, weight));
	return reader_spend(pprof->reader, depth, err);
}

static size_t table_bytes(const struct pprof *pprof)
{
	return pprof->arena.bytes + vec_bytes(&pprof->strings) + vec_bytes(&pprof->functions) +
	       vec_bytes(&pprof->locations) + vec_bytes(&pprof->chains) +
	       vec_bytes(&pprof->numbers) + map_bytes(&pprof->mapping_files) +
	       map_bytes(&pprof->function_ids) + map_bytes(&pprof->location_ids);
}

enum pass { PASS_STRINGS = 1, PASS_SETTINGS, PASS_FUNCTIONS, PASS_LOCATIONS, PASS_SAMPLES };

static const struct {
	enum pass pass;
	field_handler *read;
} handlers[PPROF_DOC_URL + 1] = {
	[PPROF_STRING] = { PASS_STRINGS, read_string },
	[PPROF_SAMPLE_TYPE] = { PASS_SETTINGS, read_value_type },
	[PPROF_PERIOD_TYPE] = { PASS_SETTINGS, read_value_type },
	[PPROF_TIME] = { PASS_SETTINGS, read_setting },
	[PPROF_DURATION] = { PASS_SETTINGS, read_setting },
	[PPROF_PERIOD] = { PASS_SETTINGS, read_setting },
	[PPROF_DEFAULT_TYPE] = { PASS_SETTINGS, read_setting },
	[PPROF_COMMENT] = { PASS_SETTINGS, read_comments },
	[PPROF_MAPPING] = { PASS_FUNCTIONS, read_mapping },
	[PPROF_FUNCTION] = { PASS_FUNCTIONS, read_function_entry },
	[PPROF_LOCATION] = { PASS_LOCATIONS, read_location },
	[PPROF_SAMPLE] = { PASS_SAMPLES, read_sample },
};

static int run_pass(struct pprof *pprof, enum pass pass, struct error *err)
{
	struct reader *reader = pprof->reader;
	struct cursor file = cursor_over(reader->input.start, span_length(reader->input));
	struct pb_field field;

	for (size_t offset = 0; pb_next(&file, &field); offset = cursor_offset(&file)) {
		if (reader_spend(reader, 1, err) < 0)
			return error_code(err->code);
		if (field.number > PPROF_DOC_URL || handlers[field.number].pass != pass)
			continue;
		if ((fits_schema(&field) ? handlers[field.number].read(pprof, &field, err) :
					   malformed(err)) < 0)
			return error_wrap(err, "pprof byte %zu", offset);
		reader->scratch = table_bytes(pprof);
	}
	if (file.failed)
		return error_set(err, -EBADMSG, "pprof byte %zu: a field is cut short or malformed",
				 cursor_offset(&file));
	return 0;
}

static size_t find_type(const struct pprof *pprof, const char *name)
{
	for (size_t i = 0; name && i < pprof->types.count; i++)
		if (text_equal(pprof->types.items[i].name, name))
			return i;
	return SIZE_MAX;
}

static const struct kind *kind_of_type(const char *name)
{
	const struct kind *kind = kind_known(name);

	return kind && kind_includes(KIND_WALL, kind) ? kind : NULL;
}

/* A count of objects or goroutines takes its type's name, so that it is not turned into time. */
static const char *unit_of_type(struct value_type type)
{
	const struct time_unit *time = time_unit_find(type.unit);
	bool counted = text_equal(type.unit, "count") || !*type.unit;

	if (time)
		return time->symbol;
	if (!counted)
		return text_equal(type.unit, "samples") ? UNIT_COUNT : type.unit;
	if (text_after(type.name, "sample") || !*type.name || kind_of_type(type.name) ||
	    time_unit_find(type.name))
		return UNIT_COUNT;
	return type.name;
}

static int refuse_type(const struct pprof *pprof, const char *asked, struct error *err)
{
	AUTO(buf) struct buf names = {};

	vec_for_each(type, &pprof->types)
		buf_printf(&names, "%s%.60s", names.size ? ", " : "", type->name);
	error_fill(err, -EINVAL, "the file has no sample type '%s'", asked);
	return error_hint(err, "it has %s", buf_text(&names));
}

static int choose_type(struct pprof *pprof, struct error *err)
{
	struct document *document = &pprof->reader->document;
	const char *asked = pprof->reader->options.sample_type;
	int64_t period_unit =
		pprof->period_type.unit ? unit_nanoseconds(pprof->period_type.unit) : 0;
	struct value_type type;

	if (pprof->types.count == 0)
		return error_set(err, -EBADMSG, "this pprof file has no sample types");
	pprof->weight_column = find_type(pprof, asked ?: pprof->default_type);
	if (pprof->weight_column == SIZE_MAX && asked)
		return refuse_type(pprof, asked, err);
	pprof->weight_column = MIN(pprof->weight_column, pprof->types.count - 1);
	type = pprof->types.items[pprof->weight_column];
	profile_set_unit(pprof->profile, unit_of_type(type));
	pprof->count_column = MIN(find_type(pprof, "samples"), find_type(pprof, "sample"));
	if (pprof->count_column == SIZE_MAX && text_equal(type.unit, "count"))
		pprof->count_column = pprof->weight_column;
	document->kind = kind_of_type(type.name);
	if (period_unit && pprof->period <= (uint64_t)(HOUR / period_unit))
		document->period = (int64_t)pprof->period * period_unit;
	document->kinds_inferred = !pprof->own;
	return 0;
}

static void pprof_free(struct pprof *pprof)
{
	arena_free(&pprof->arena);
	vec_free(&pprof->strings);
	vec_free(&pprof->types);
	vec_free(&pprof->functions);
	vec_free(&pprof->locations);
	vec_free(&pprof->chains);
	vec_free(&pprof->numbers);
	vec_free(&pprof->values);
	map_free(&pprof->mapping_files);
	map_free(&pprof->function_ids);
	map_free(&pprof->location_ids);
}
DEFINE_AUTO_VALUE(pprof, pprof_free);

int pprof_read(struct reader *reader, struct error *err)
{
	AUTO(pprof) struct pprof pprof = { .reader = reader, .profile = reader->document.profile };

	for (enum pass pass = PASS_STRINGS; pass <= PASS_SAMPLES; pass++)
		if (run_pass(&pprof, pass, err) < 0 ||
		    (pass == PASS_SETTINGS && choose_type(&pprof, err) < 0))
			return error_code(err->code);
	return 0;
}
