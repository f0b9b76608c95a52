/* pprof's protobuf. Its tables come in any order, so each pass takes those that the next needs. */
#include "base/text.h"
#include "formats/pprof_reader.h"

#define MAX_LABELS 256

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

static int read_value_type(struct pprof_reader *pprof, const struct pb_field *field,
			   struct error *err)
{
	struct value_type type;
	struct scalars fields;

	if (pprof_read_scalars(field->bytes, &fields, err) < 0 ||
	    pprof_find_string(pprof, fields.of[TYPE_NAME], &type.name, err) < 0 ||
	    pprof_find_string(pprof, fields.of[TYPE_UNIT], &type.unit, err) < 0)
		return error_code(err->code);
	if (field->number == PPROF_PERIOD_TYPE)
		pprof->period_type = type;
	else if (pprof->types.count < MAX_TYPES)
		vec_push(&pprof->types, type);
	else
		return error_set(err, -E2BIG, "more sample types than the limit of %d", MAX_TYPES);
	return 0;
}

static int read_setting(struct pprof_reader *pprof, const struct pb_field *field, struct error *err)
{
	struct document *document = &pprof->reader->document;

	if (field->number == PPROF_DEFAULT_TYPE)
		return pprof_find_string(pprof, field->value, &pprof->default_type, err);
	if (field->number == PPROF_TIME && field->value < INT64_MAX - READER_MAX_TIME)
		document->start = (int64_t)field->value;
	if (field->number == PPROF_DURATION && field->value <= READER_MAX_TIME)
		document->length = (int64_t)field->value;
	if (field->number == PPROF_PERIOD)
		pprof->period = field->value;
	return 0;
}

static int read_comments(struct pprof_reader *pprof, const struct pb_field *field,
			 struct error *err)
{
	pprof->numbers.count = 0;
	if (!pb_read_numbers(field, &pprof->numbers))
		return pprof_malformed(err);
	vec_for_each(index, &pprof->numbers) {
		const char *comment;

		if (pprof_find_string(pprof, *index, &comment, err) < 0)
			return error_code(err->code);
		pprof->own |= text_equal(comment, PPROF_OWN_COMMENT);
		pprof->reader->document.whole_run |= text_equal(comment, PPROF_WHOLE_RUN_COMMENT);
		pprof->reader->document.inverted |= text_equal(comment, PPROF_INVERTED_COMMENT);
	}
	return 0;
}

/* Only labels that hold text are kept. Those that hold a number are sizes or ids. */
static int read_label(struct pprof_reader *pprof, struct cursor label, struct error *err)
{
	struct frame frame = { .kind = FRAME_LABEL };
	struct scalars fields;

	if (pprof_read_scalars(label, &fields, err) < 0 ||
	    pprof_find_string(pprof, fields.of[LABEL_KEY], &frame.module, err) < 0 ||
	    pprof_find_string(pprof, fields.of[LABEL_TEXT], &frame.name, err) < 0)
		return error_code(err->code);
	if (*frame.module && !*frame.name && fields.of[LABEL_NUMBER])
		pprof->numeric_label = frame.module;
	if (!*frame.module || !*frame.name)
		return 0;
	if (pprof->labels.count == MAX_LABELS)
		return error_set(err, -E2BIG, "a sample has more labels than the limit of %d",
				 MAX_LABELS);
	vec_push(&pprof->labels, profile_frame(pprof->profile, &frame));
	return reader_spend(pprof->reader, 1 + (strlen(frame.name) + strlen(frame.module)) / 64,
			    err);
}

static int by_label_name(const void *left, const void *right, void *context)
{
	const struct frame *frames = context;

	return strcmp(frames[*(const uint32_t *)left].module,
		      frames[*(const uint32_t *)right].module);
}

/* The node of the sample's labels, which are put in order so that equal sets are one. */
static uint32_t add_labels(struct pprof_reader *pprof)
{
	uint32_t node = PROFILE_ROOT;

	if (pprof->labels.count > 1)
		qsort_r(pprof->labels.items, pprof->labels.count, sizeof(uint32_t), by_label_name,
			pprof->profile->frames.items);
	vec_for_each(label, &pprof->labels)
		node = profile_child(pprof->profile, node, *label);
	return node;
}

/* Its locations into `numbers`, its values into `values`, and its labels into `labels`. */
static int read_sample_fields(struct pprof_reader *pprof, struct cursor sample, struct error *err)
{
	struct pb_field field;

	pprof->numbers.count = pprof->values.count = pprof->labels.count = 0;
	while (pb_next(&sample, &field)) {
		bool stack = field.number == SAMPLE_LOCATIONS;

		if (field.number == SAMPLE_LABEL && pprof->reader->options.detailed &&
		    read_label(pprof, field.bytes, err) < 0)
			return error_code(err->code);
		if (!stack && field.number != SAMPLE_VALUES)
			continue;
		/* A varint takes ten bytes at most, so this refuses before it allocates. */
		if (reader_check_depth(pprof->numbers.count + pprof->values.count / 2 +
					       cursor_left(&field.bytes) / 10,
				       err) < 0)
			return error_code(err->code);
		if (!pb_read_numbers(&field, stack ? &pprof->numbers : &pprof->values))
			return pprof_malformed(err);
	}
	if (sample.failed)
		return pprof_malformed(err);
	if (pprof->values.count != pprof->types.count)
		return error_set(err, -EBADMSG, "a sample has %zu values for %zu sample types",
				 pprof->values.count, pprof->types.count);
	return 0;
}

static uint64_t count_samples(const struct pprof_reader *pprof, double weight)
{
	const struct document *document = &pprof->reader->document;
	double unit = (double)unit_nanoseconds(pprof->profile->unit);

	if (pprof->count_column != SIZE_MAX)
		return CLAMP((int64_t)pprof->values.items[pprof->count_column], 0,
			     INT64_C(1) << 53);
	if (unit > 0 && document->period)
		return samples_in_count(weight * unit / (double)document->period);
	/* A heap profile takes a sample in each period of so many bytes. */
	if (pprof->period && pprof->period_type.unit &&
	    text_equal(pprof->period_type.unit, pprof->profile->unit))
		return samples_in_count(weight / (double)pprof->period);
	return 1;
}

static int read_sample(struct pprof_reader *pprof, const struct pb_field *field, struct error *err)
{
	size_t depth = 0;
	uint32_t node;
	double weight;

	if (read_sample_fields(pprof, field->bytes, err) < 0)
		return error_code(err->code);
	weight = (double)(int64_t)pprof->values.items[pprof->weight_column];
	if (reader_check_weight(weight, err) < 0)
		return error_code(err->code);
	for (size_t i = 0; i < pprof->values.count; i++)
		pprof->has_data[i] |= pprof->values.items[i] != 0;
	if (weight == 0)
		return 0;
	node = add_labels(pprof);
	if (!pprof->numbers.count)
		node = profile_child(
			pprof->profile, node,
			profile_frame(pprof->profile, &(struct frame){ .name = FRAME_UNKNOWN }));
	stack_batch_begin(&pprof->batch, node,
			  (struct profile_sum){ weight, count_samples(pprof, weight) });
	while (pprof->numbers.count) {
		struct location location;
		uint64_t index;

		if (pprof_find_id(&pprof->location_ids, "location", vec_pop(&pprof->numbers),
				  &index, err) < 0)
			return error_code(err->code);
		location = pprof->locations.items[index];
		depth += location.count;
		if (reader_check_depth(depth, err) < 0)
			return error_code(err->code);
		for (uint32_t i = 0; i < location.count; i++)
			vec_push(&pprof->batch.steps, pprof->chains.items[location.first + i]);
	}
	return reader_spend(pprof->reader, depth, err);
}

static size_t table_bytes(const struct pprof_reader *pprof)
{
	return pprof->arena.bytes + vec_bytes(&pprof->strings) + vec_bytes(&pprof->functions) +
	       vec_bytes(&pprof->locations) + vec_bytes(&pprof->chains) +
	       vec_bytes(&pprof->numbers) + vec_bytes(&pprof->batch.steps) +
	       map_bytes(&pprof->mapping_files) + map_bytes(&pprof->function_ids) +
	       map_bytes(&pprof->location_ids);
}

enum pass { PASS_STRINGS = 1, PASS_SETTINGS, PASS_FUNCTIONS, PASS_LOCATIONS, PASS_SAMPLES };

static const struct {
	enum pass pass;
	pprof_field_handler *read;
} handlers[PPROF_DOC_URL + 1] = {
	[PPROF_STRING] = { PASS_STRINGS, pprof_read_string },
	[PPROF_SAMPLE_TYPE] = { PASS_SETTINGS, read_value_type },
	[PPROF_PERIOD_TYPE] = { PASS_SETTINGS, read_value_type },
	[PPROF_TIME] = { PASS_SETTINGS, read_setting },
	[PPROF_DURATION] = { PASS_SETTINGS, read_setting },
	[PPROF_PERIOD] = { PASS_SETTINGS, read_setting },
	[PPROF_DEFAULT_TYPE] = { PASS_SETTINGS, read_setting },
	[PPROF_COMMENT] = { PASS_SETTINGS, read_comments },
	[PPROF_MAPPING] = { PASS_FUNCTIONS, pprof_read_mapping },
	[PPROF_FUNCTION] = { PASS_FUNCTIONS, pprof_read_function_entry },
	[PPROF_LOCATION] = { PASS_LOCATIONS, pprof_read_location },
	[PPROF_SAMPLE] = { PASS_SAMPLES, read_sample },
};

static int run_pass(struct pprof_reader *pprof, enum pass pass, struct error *err)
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
					   pprof_malformed(err)) < 0)
			return error_wrap(err, "pprof byte %zu", offset);
		reader->scratch = table_bytes(pprof);
	}
	stack_batch_flush(&pprof->batch);
	if (file.failed)
		return error_set(err, -EBADMSG, "pprof byte %zu: a field is cut short or malformed",
				 cursor_offset(&file));
	return 0;
}

static size_t find_type(const struct pprof_reader *pprof, const char *name)
{
	for (size_t i = 0; name && i < pprof->types.count; i++)
		if (text_equal(pprof->types.items[i].name, name))
			return i;
	return SIZE_MAX;
}

static int refuse_type(const struct pprof_reader *pprof, const char *asked, struct error *err)
{
	AUTO(buf) struct buf names = {};

	vec_for_each(type, &pprof->types)
		buf_printf(&names, "%s%.60s", names.size ? ", " : "", type->name);
	error_fill(err, -EINVAL, "the file has no sample type '%s'", asked);
	return error_hint(err, "it has %s", buf_text(&names));
}

static int use_column(struct pprof_reader *pprof, size_t column, struct error *err)
{
	struct value_type type = pprof->types.items[column];

	pprof->weight_column = column;
	pprof->count_column = MIN(find_type(pprof, "samples"), find_type(pprof, "sample"));
	if (pprof->count_column == SIZE_MAX && text_equal(type.unit, "count"))
		pprof->count_column = column;
	return reader_set_type(pprof->reader, type.name, type.unit, err);
}

static int choose_type(struct pprof_reader *pprof, struct error *err)
{
	struct document *document = &pprof->reader->document;
	const char *asked = pprof->reader->options.sample_type;
	size_t column = find_type(pprof, asked ?: pprof->default_type);
	int64_t period_unit =
		pprof->period_type.unit ? unit_nanoseconds(pprof->period_type.unit) : 0;

	if (pprof->types.count == 0)
		return error_set(err, -EBADMSG, "this pprof file has no sample types");
	if (column == SIZE_MAX && asked)
		return refuse_type(pprof, asked, err);
	if (period_unit && pprof->period <= (uint64_t)(HOUR / period_unit))
		document->period = (int64_t)pprof->period * period_unit;
	document->kinds_inferred = !pprof->own;
	return use_column(pprof, MIN(column, pprof->types.count - 1), err);
}

/* Some profilers write every type that they know, and leave those that they did not measure at 0.
 * Time is the likeliest to be wanted, and bare counts of samples the least. */
static int read_column_with_data(struct pprof_reader *pprof, struct error *err)
{
	const struct value_type *types = pprof->types.items;
	size_t best = SIZE_MAX;
	int best_rank = -1;

	if (pprof->has_data[pprof->weight_column] || pprof->reader->options.sample_type)
		return 0;
	for (size_t i = 0; i < pprof->types.count; i++) {
		int rank =
			unit_nanoseconds(types[i].unit) ? 2 : !text_after(types[i].name, "sample");

		if (pprof->has_data[i] && rank > best_rank) {
			best = i;
			best_rank = rank;
		}
	}
	if (best == SIZE_MAX)
		return 0;
	reader_warn(pprof->reader, "the sample type %.60s is all zero, so %.60s was read",
		    types[pprof->weight_column].name, types[best].name);
	return use_column(pprof, best, err) ?: run_pass(pprof, PASS_SAMPLES, err);
}

/* A heap profile has four types, and it is not plain that only one was read. */
static void warn_of_other_types(const struct pprof_reader *pprof)
{
	const struct kind *kind = pprof->reader->document.kind;
	AUTO(buf) struct buf names = {};

	if (pprof->reader->options.sample_type || pprof->reader->options.every_type || !kind ||
	    unit_nanoseconds(kind->unit))
		return;
	for (size_t i = 0; i < pprof->types.count; i++)
		if (i != pprof->weight_column && i != pprof->count_column && pprof->has_data[i])
			buf_printf(&names, "%s%.60s", names.size ? ", " : "",
				   pprof->types.items[i].name);
	if (names.size)
		reader_warn(pprof->reader, "only the sample type %s was read; the file also has %s",
			    kind->name, buf_text(&names));
}

static void pprof_free(struct pprof_reader *pprof)
{
	arena_free(&pprof->arena);
	vec_free(&pprof->strings);
	vec_free(&pprof->types);
	vec_free(&pprof->functions);
	vec_free(&pprof->locations);
	vec_free(&pprof->chains);
	vec_free(&pprof->lines);
	vec_free(&pprof->labels);
	vec_free(&pprof->numbers);
	vec_free(&pprof->values);
	vec_free(&pprof->batch.steps);
	map_free(&pprof->mapping_files);
	map_free(&pprof->function_ids);
	map_free(&pprof->location_ids);
}
DEFINE_AUTO_VALUE(pprof_reader, pprof_free);

int pprof_read(struct reader *reader, struct error *err)
{
	AUTO(pprof_reader) struct pprof_reader pprof = { .reader = reader,
							 .profile = reader->document.profile,
							 .batch.profile =
								 reader->document.profile };

	for (enum pass pass = PASS_STRINGS; pass <= PASS_SAMPLES; pass++)
		if (run_pass(&pprof, pass, err) < 0 ||
		    (pass == PASS_SETTINGS && choose_type(&pprof, err) < 0))
			return error_code(err->code);
	if (read_column_with_data(&pprof, err) < 0)
		return error_code(err->code);
	for (size_t i = 0; i < pprof.types.count; i++)
		if (pprof.has_data[i])
			vec_push(&reader->document.types, xstrdup(pprof.types.items[i].name));
	reader->document.type = xstrdup(pprof.types.items[pprof.weight_column].name);
	warn_of_other_types(&pprof);
	if (pprof.numeric_label)
		reader_warn(reader, "labels that hold a number, such as '%.60s', were left out",
			    pprof.numeric_label);
	return 0;
}
