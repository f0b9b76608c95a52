/* pprof's protobuf, gzipped. Each string, function and location is written when first needed. */
#include "base/gzip.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "formats/pprof.h"
#include "formats/writer.h"

#define MAX_INLINED 64 /* frames at one location; a longer run starts another */

struct pprof_writer {
	const struct write_options *options;
	const struct profile *stacks;
	/* Tables are kept apart, since one may grow in the middle of a sample. */
	struct buf samples, tables, strings;
	struct map string_ids, mapping_ids, function_ids, location_ids;
	struct map lined; /* the functions that have a running line somewhere */
	/* By node: its location, and the node above that location's outermost frame. */
	struct place {
		uint32_t location, caller;
	} * places;

	double scale, carry;		/* from the profile's weights to whole values */
	bool with_counts, with_weights; /* its sample types */
	size_t checked;
};

struct timed {
	const struct capture_thread *thread;
	const struct capture_sample *sample;
};

static uint64_t string_id(struct pprof_writer *pprof, const char *text)
{
	bool added;
	struct map_entry *entry =
		map_insert(&pprof->string_ids, hash_string(text ?: "", 0), &added);

	if (added) {
		entry->value = pprof->string_ids.count - 1;
		pb_add_string(&pprof->strings, PPROF_STRING, text ?: "");
	}
	return entry->value;
}

/* pprof joins mappings that touch, so each gets a range of its own. */
static uint64_t mapping_id(struct pprof_writer *pprof, const char *module)
{
	uint64_t file = string_id(pprof, module);
	bool added;
	struct map_entry *entry = map_insert(&pprof->mapping_ids, file, &added);

	if (added) {
		size_t begun = pb_begin(&pprof->tables, PPROF_MAPPING);

		entry->value = pprof->mapping_ids.count;
		pb_add_varint(&pprof->tables, MAPPING_ID, entry->value);
		pb_add_varint(&pprof->tables, MAPPING_START, entry->value << 32);
		pb_add_varint(&pprof->tables, MAPPING_LIMIT, (entry->value << 32) + KIB(4));
		pb_add_varint(&pprof->tables, MAPPING_FILE, file);
		pb_add_varint(&pprof->tables, MAPPING_HAS_FUNCTIONS, true);
		pb_end(&pprof->tables, begun);
	}
	return entry->value;
}

/* A function has a frame for each of its lines. */
static uint64_t function_id(struct pprof_writer *pprof, const struct frame *frame)
{
	AUTO_FREE char *system_name = NULL;
	struct map_entry *entry;
	size_t begun;
	bool added;

	entry = map_insert(&pprof->function_ids, frame_function_hash(frame), &added);
	if (!added)
		return entry->value;
	entry->value = pprof->function_ids.count;
	system_name = frame->root ? xasprintf("%s/%u:%s", frame_kind_name(frame->kind), frame->root,
					      frame_plain_name(frame)) :
				    xasprintf("%s:%s", frame_kind_name(frame->kind),
					      frame_plain_name(frame));
	begun = pb_begin(&pprof->tables, PPROF_FUNCTION);
	pb_add_varint(&pprof->tables, FUNCTION_ID, entry->value);
	pb_add_varint(&pprof->tables, FUNCTION_NAME,
		      string_id(pprof, *frame->name ? frame->name : FRAME_UNKNOWN));
	if (frame->kind != FRAME_USER || frame->plain || frame->root)
		pb_add_varint(&pprof->tables, FUNCTION_SYSTEM_NAME, string_id(pprof, system_name));
	pb_add_varint(&pprof->tables, FUNCTION_FILE, string_id(pprof, frame->file));
	pb_add_varint(&pprof->tables, FUNCTION_LINE, frame->line);
	pb_end(&pprof->tables, begun);
	return entry->value;
}

/* A function that never has a running line is shown where it starts. Beside lines that did run,
 * that would blame its first line for all the time whose line is not known. */
static uint32_t line_of(const struct pprof_writer *pprof, const struct frame *frame)
{
	return frame->at || map_find(&pprof->lined, frame_function_hash(frame)) ? frame->at :
										  frame->line;
}

static void add_location(struct pprof_writer *pprof, uint64_t id, const uint32_t *chain,
			 size_t count)
{
	const struct frame *frames = pprof->stacks->frames.items;
	uint64_t mapping = mapping_id(pprof, frames[chain[count - 1]].module);
	struct buf *out = &pprof->tables;
	uint64_t functions[MAX_INLINED];
	size_t begun;

	for (size_t i = 0; i < count; i++)
		functions[i] = function_id(pprof, &frames[chain[i]]);
	begun = pb_begin(out, PPROF_LOCATION);
	pb_add_varint(out, LOCATION_ID, id);
	pb_add_varint(out, LOCATION_MAPPING, mapping);
	for (size_t i = 0; i < count; i++) {
		size_t line = pb_begin(out, LOCATION_LINE);

		pb_add_varint(out, LINE_FUNCTION, functions[i]);
		pb_add_varint(out, LINE_NUMBER, line_of(pprof, &frames[chain[i]]));
		pb_end(out, line);
	}
	pb_end(out, begun);
}

static bool is_above_code(const struct profile *stacks, uint32_t node)
{
	return node == PROFILE_ROOT || frame_is_own_label(profile_node_frame(stacks, node));
}

/* Inlined frames share a location with the function that they were inlined into. */
static struct place place_of(struct pprof_writer *pprof, uint32_t node)
{
	const struct profile *stacks = pprof->stacks;
	struct place *place = &pprof->places[node];
	uint32_t chain[MAX_INLINED];
	struct map_entry *entry;
	size_t count = 0;
	bool added;

	if (place->location)
		return *place;
	do {
		chain[count++] = stacks->nodes.items[node].frame;
		node = stacks->nodes.items[node].parent;
	} while (stacks->frames.items[chain[count - 1]].kind == FRAME_INLINED &&
		 !is_above_code(stacks, node) && count < MAX_INLINED);
	entry = map_insert(&pprof->location_ids, hash_bytes(chain, count * sizeof(*chain), 0),
			   &added);
	if (added) {
		entry->value = pprof->location_ids.count;
		add_location(pprof, entry->value, chain, count);
	}
	*place = (struct place){ entry->value, node };
	return *place;
}

static void add_label(struct pprof_writer *pprof, const char *key, const char *text, int64_t number,
		      const char *unit)
{
	size_t begun;

	if (text ? !*text : !number && !unit)
		return;
	begun = pb_begin(&pprof->samples, SAMPLE_LABEL);
	pb_add_varint(&pprof->samples, LABEL_KEY, string_id(pprof, key));
	pb_add_varint(&pprof->samples, LABEL_TEXT, string_id(pprof, text));
	pb_add_varint(&pprof->samples, LABEL_NUMBER, number);
	pb_add_varint(&pprof->samples, LABEL_UNIT, string_id(pprof, unit));
	pb_end(&pprof->samples, begun);
}

static void add_labels(struct pprof_writer *pprof, const struct timed *timed)
{
	add_label(pprof, "comm", timed->thread->process, 0, NULL);
	add_label(pprof, "thread", timed->thread->name, 0, NULL);
	add_label(pprof, "wait", wait_cause_name(timed->sample->wait), 0, NULL);
	add_label(pprof, "pid", NULL, timed->thread->pid, NULL);
	add_label(pprof, "tid", NULL, timed->thread->tid, NULL);
	add_label(pprof, "offset", NULL, timed->sample->offset, "nanoseconds");
}

/* `timed` may be NULL. */
static int add_sample(struct pprof_writer *pprof, uint32_t node, struct profile_sum sum,
		      const struct timed *timed, struct error *err)
{
	struct buf *out = &pprof->samples;
	double value = round_carrying(sum.weight * pprof->scale, &pprof->carry);
	size_t sample = pb_begin(out, PPROF_SAMPLE);
	size_t packed = pb_begin(out, SAMPLE_LOCATIONS);

	while (!is_above_code(pprof->stacks, node)) {
		struct place place = place_of(pprof, node);

		buf_add_varint(out, place.location);
		node = place.caller;
	}
	pb_end(out, packed);
	packed = pb_begin(out, SAMPLE_VALUES);
	if (pprof->with_counts && pprof->with_weights)
		buf_add_varint(out, MIN(sum.samples, INT64_MAX));
	buf_add_varint(out, (uint64_t)value);
	pb_end(out, packed);
	for (; node != PROFILE_ROOT; node = pprof->stacks->nodes.items[node].parent)
		add_label(pprof, profile_node_frame(pprof->stacks, node)->module,
			  profile_node_frame(pprof->stacks, node)->name, 0, NULL);
	if (timed)
		add_labels(pprof, timed);
	pb_end(out, sample);
	return writer_check(pprof->options, out, &pprof->checked, err);
}

static int add_merged(struct pprof_writer *pprof, struct error *err)
{
	for (uint32_t i = 0; i < pprof->stacks->nodes.count; i++) {
		const struct node *node = &pprof->stacks->nodes.items[i];

		if (node->weight > 0 &&
		    add_sample(pprof, i, (struct profile_sum){ node->weight, node->samples }, NULL,
			       err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static int by_offset(const void *left, const void *right)
{
	const struct timed *a = left;
	const struct timed *b = right;

	return COMPARE(a->sample->offset, b->sample->offset) ?: COMPARE(a->thread, b->thread);
}

static int add_timed(struct pprof_writer *pprof, const struct capture *capture, double unit,
		     struct error *err)
{
	AUTO_FREE VEC(struct timed) all = {};

	vec_for_each(thread, &capture->threads)
		vec_for_each(sample, &thread->samples)
			vec_push(&all, { thread, sample });
	vec_sort(&all, by_offset);
	vec_for_each(timed, &all) {
		struct profile_sum sum = { (double)timed->sample->duration / unit, 1 };

		if (add_sample(pprof, timed->sample->node, sum, timed, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static void add_type(struct pprof_writer *pprof, uint32_t field, const char *name, const char *unit)
{
	size_t begun = pb_begin(&pprof->samples, field);

	pb_add_varint(&pprof->samples, TYPE_NAME, string_id(pprof, name));
	pb_add_varint(&pprof->samples, TYPE_UNIT, string_id(pprof, unit));
	pb_end(&pprof->samples, begun);
}

static bool has_fractions(const struct profile *profile)
{
	vec_for_each(node, &profile->nodes)
		if (node->weight != rint(node->weight))
			return true;
	return false;
}

/* Values are 64-bit integers. Time keeps its unit unless fractions need a finer one, or the total
 * needs a coarser one. */
static const struct time_unit *choose_time_unit(const struct profile *profile, double total)
{
	const struct time_unit *own = time_unit_find(profile->unit);

	if (total < 0x1p62 &&
	    (!has_fractions(profile) || total * (double)own->nanoseconds >= 0x1p62))
		return own;
	return time_unit_find(total < 0x1p62 ? UNIT_NANOSECONDS : "ms");
}

static int add_types(struct pprof_writer *pprof, const struct document *document, struct error *err)
{
	const struct profile *profile = document->profile;
	const char *name = profile->unit;
	const char *unit = "count";
	const struct kind *kind = document->kind ?: KIND_CPU;
	double total = profile_total(profile).weight;

	if (unit_nanoseconds(profile->unit)) {
		const struct time_unit *chosen = choose_time_unit(profile, total);

		pprof->scale =
			(double)unit_nanoseconds(profile->unit) / (double)chosen->nanoseconds;
		name = kind->name;
		unit = chosen->word;
	} else if (!unit_nanoseconds(kind->unit)) {
		name = kind->name;
		unit = kind->unit;
	} else if (text_equal(profile->unit, UNIT_BYTES)) {
		name = "space";
		unit = UNIT_BYTES;
	}
	if (total * pprof->scale >= 0x1p62)
		return error_set(err, -E2BIG, "a total of %g %s is too large for pprof", total,
				 profile->unit);
	pprof->with_weights = !text_equal(profile->unit, UNIT_COUNT);
	if (pprof->with_counts || !pprof->with_weights)
		add_type(pprof, PPROF_SAMPLE_TYPE, "samples", "count");
	if (pprof->with_weights)
		add_type(pprof, PPROF_SAMPLE_TYPE, name, unit);
	/* pprof merges or compares only files whose period types agree, so this is always there. */
	add_type(pprof, PPROF_PERIOD_TYPE, kind->name,
		 unit_nanoseconds(kind->unit) ? "nanoseconds" : kind->unit);
	return 0;
}

static void add_settings(struct pprof_writer *pprof, const struct document *document)
{
	const char *comments[] = { PPROF_OWN_COMMENT,
				   document->whole_run ? PPROF_WHOLE_RUN_COMMENT : NULL,
				   pprof->options->inverted ? PPROF_INVERTED_COMMENT : NULL,
				   pprof->options->title, pprof->options->subtitle };

	pb_add_varint(&pprof->samples, PPROF_TIME, document->start);
	pb_add_varint(&pprof->samples, PPROF_DURATION, document->length);
	pb_add_varint(&pprof->samples, PPROF_PERIOD, document->period);
	for (size_t i = 0; i < ARRAY_SIZE(comments); i++)
		pb_add_varint(&pprof->samples, PPROF_COMMENT, string_id(pprof, comments[i]));
}

static void pprof_free(struct pprof_writer *pprof)
{
	buf_free(&pprof->samples);
	buf_free(&pprof->tables);
	buf_free(&pprof->strings);
	map_free(&pprof->string_ids);
	map_free(&pprof->mapping_ids);
	map_free(&pprof->location_ids);
	map_free(&pprof->function_ids);
	map_free(&pprof->lined);
	free(pprof->places);
}
DEFINE_AUTO_VALUE(pprof_writer, pprof_free);

int pprof_encode(const struct document *document, const struct write_options *options,
		 bool with_counts, struct buf *out, struct error *err)
{
	const struct capture *capture = capture_to_write(document);
	const struct profile *stacks = capture ? capture->stacks : document->profile;
	double unit = (double)unit_nanoseconds(document->profile->unit);
	AUTO(pprof_writer) struct pprof_writer pprof = {
		.options = options, .stacks = stacks, .scale = 1, .with_counts = with_counts
	};

	pprof.places = xcalloc(stacks->nodes.count, sizeof(*pprof.places));
	string_id(&pprof, "");
	vec_for_each(frame, &stacks->frames)
		if (frame->at)
			map_insert(&pprof.lined, frame_function_hash(frame), NULL);
	if (add_types(&pprof, document, err) < 0)
		return error_code(err->code);
	add_settings(&pprof, document);
	if ((capture ? add_timed(&pprof, capture, unit, err) : add_merged(&pprof, err)) < 0)
		return error_code(err->code);
	buf_free(out);
	*out = pprof.samples;
	pprof.samples = (struct buf){};
	buf_add(out, pprof.tables.data, pprof.tables.size);
	buf_add(out, pprof.strings.data, pprof.strings.size);
	return 0;
}

int pprof_write(const struct document *document, const struct write_options *options,
		struct buf *out, struct error *err)
{
	AUTO(buf) struct buf message = {};

	if (pprof_encode(document, options, true, &message, err) < 0)
		return error_code(err->code);
	gzip_compress(message.data, message.size, out);
	return 0;
}
