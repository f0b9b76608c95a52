#include "formats/jfr_stacks.h"

#include "base/gzip.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "languages/java_names.h"

#define MAX_LABELS	256
#define MAX_LABELS_SIZE MIB(64)

/* async-profiler lists native functions as methods with these signatures, of a class that is named
 * after their library. */
#define NATIVE_SIGNATURE "()L;"
#define KERNEL_SIGNATURE "(Lk;)L;"

/* The fields of Pyroscope's LabelsSnapshot, and those of an entry in any of protobuf's maps. */
enum { SNAPSHOT_CONTEXTS = 1, SNAPSHOT_STRINGS };
enum { ENTRY_KEY = 1, ENTRY_VALUE };

static bool read_entry(struct cursor entry, uint64_t *key, struct pb_field *value)
{
	struct pb_field field;

	*key = 0;
	*value = (struct pb_field){ .bytes = cursor_over(NULL, 0) };
	while (pb_next(&entry, &field)) {
		if (field.number == ENTRY_KEY)
			*key = field.value;
		else if (field.number == ENTRY_VALUE)
			*value = field;
	}
	return !entry.failed;
}

int jfr_labels_read(struct reader *reader, struct jfr_labels *ret, struct error *err)
{
	const struct read_options *options = &reader->options;
	struct cursor snapshot = cursor_over(options->jfr_labels, options->jfr_labels_size);
	size_t held = reader->held;
	struct pb_field field, value;
	uint64_t key;

	if (gzip_detect(snapshot.start, cursor_left(&snapshot))) {
		if (gzip_inflate(snapshot.start, cursor_left(&snapshot), MAX_LABELS_SIZE,
				 options->budget, &ret->inflated, err) < 0)
			return error_wrap(err, "the recording's labels");
		snapshot = cursor_over(ret->inflated.data, ret->inflated.size);
	}
	while (pb_next(&snapshot, &field)) {
		if (field.number > SNAPSHOT_STRINGS)
			continue;
		if (!read_entry(field.bytes, &key, &value))
			cursor_fail(&snapshot);
		map_insert(field.number == SNAPSHOT_STRINGS ? &ret->strings : &ret->contexts, key,
			   NULL)
			->value = ret->parts.count;
		vec_push(&ret->parts, value.bytes);
		reader->held = held + ret->inflated.size + vec_bytes(&ret->parts) +
			       map_bytes(&ret->strings) + map_bytes(&ret->contexts);
		if (reader_spend(reader, 1, err) < 0)
			return error_code(err->code);
	}
	if (snapshot.failed)
		return error_set(err, -EBADMSG,
				 "the recording's labels are cut short or malformed at byte %zu",
				 cursor_offset(&snapshot));
	return 0;
}

void jfr_labels_free(struct jfr_labels *labels)
{
	buf_free(&labels->inflated);
	map_free(&labels->contexts);
	map_free(&labels->strings);
	vec_free(&labels->parts);
}

static struct cursor find_part(const struct jfr_labels *labels, const struct map *index,
			       uint64_t number)
{
	const struct map_entry *entry = map_find(index, number);

	return entry ? labels->parts.items[entry->value] : cursor_over(NULL, 0);
}

static const char *label_text(const struct jfr_labels *labels, uint64_t number, struct buf *out)
{
	struct cursor text = find_part(labels, &labels->strings, number);

	out->size = 0;
	buf_add(out, text.start, MIN(cursor_left(&text), LABEL_VALUE_MAX));
	return buf_text(out);
}

const char *jfr_thread_name(struct jfr_chunk *chunk, const struct jfr_record *event, uint32_t *tid,
			    struct buf *out)
{
	struct jfr_record thread;

	jfr_follow(chunk, event, JFR_THREAD, &thread);
	*tid = (uint32_t)jfr_number(&thread, JFR_OS_THREAD);
	if (!*jfr_text(chunk, &thread, JFR_JAVA_NAME, out))
		jfr_text(chunk, &thread, JFR_OS_NAME, out);
	out->size = MIN(out->size, LABEL_VALUE_MAX);
	return buf_text(out);
}

static void push_label(struct jfr_stacks *stacks, const char *name, const char *value)
{
	struct frame label = { .name = value, .module = name, .kind = FRAME_LABEL };

	if (*name && *value)
		vec_push(&stacks->frames, profile_frame(stacks->profile, &label));
}

static int by_label_name(const void *left, const void *right, void *context)
{
	const struct frame *frames = context;

	/* Descending, as frames are listed from the leaf. */
	return strcmp(frames[*(const uint32_t *)right].module,
		      frames[*(const uint32_t *)left].module);
}

static int list_labels(struct jfr_stacks *stacks, const struct jfr_record *event, struct error *err)
{
	const struct jfr_labels *labels = stacks->labels;
	struct cursor context =
		find_part(labels, &labels->contexts, jfr_number(event, JFR_CONTEXT));
	struct pb_field field, value;
	uint64_t key;
	uint32_t tid;

	stacks->chunk->work += cursor_left(&context);
	while (pb_next(&context, &field) && read_entry(field.bytes, &key, &value)) {
		if (stacks->frames.count == MAX_LABELS)
			return error_set(err, -E2BIG,
					 "a sample has more labels than the limit of %d",
					 MAX_LABELS);
		push_label(stacks, label_text(labels, key, &stacks->name),
			   label_text(labels, value.value, &stacks->text));
	}
	if (jfr_number(event, JFR_SPAN_NAME))
		push_label(stacks, "span_name",
			   label_text(labels, jfr_number(event, JFR_SPAN_NAME), &stacks->text));
	push_label(stacks, "thread", jfr_thread_name(stacks->chunk, event, &tid, &stacks->text));
	if (stacks->frames.count > 1)
		qsort_r(stacks->frames.items, stacks->frames.count, sizeof(uint32_t), by_label_name,
			stacks->profile->frames.items);
	return 0;
}

/* Its strings last until the next call. */
static struct frame name_method(struct jfr_stacks *stacks, const struct jfr_record *method)
{
	struct jfr_chunk *chunk = stacks->chunk;
	const char *signature = jfr_text(chunk, method, JFR_DESCRIPTOR, &stacks->text);
	bool is_kernel = text_equal(signature, KERNEL_SIGNATURE);
	bool is_native = is_kernel || text_equal(signature, NATIVE_SIGNATURE);
	uint32_t twin = jvm_hash_signature(signature);
	struct jfr_record class;

	jfr_follow(chunk, method, JFR_TYPE, &class);
	jfr_text(chunk, &class, JFR_NAME, &stacks->class);
	if (!*jfr_text(chunk, method, JFR_NAME, &stacks->name))
		return (struct frame){ .name = FRAME_UNKNOWN };

	char *name = buf_text(&stacks->name), *class_name = buf_text(&stacks->class);

	if (is_native || !*class_name) {
		class_name[strlen(class_name) -
			   (text_ends_with(class_name, " (deleted)") ? strlen(" (deleted)") : 0)] =
			'\0';
		return (struct frame){
			.name = name,
			.module = *class_name && !is_kernel ? path_base(class_name) : NULL,
			.kind = is_kernel ? FRAME_KERNEL : FRAME_USER,
		};
	}
	jvm_join_surrogates(name);
	jvm_join_surrogates(class_name);
	/* A recording lists only the methods that it met, so a lambda's rank cannot be known. */
	twin += (uint32_t)MAX(jvm_unnumber_lambda(name), 0);
	stacks->text.size = 0;
	jvm_add_class_name(&stacks->text, class_name);
	buf_printf(&stacks->text, ".%s", name);
	return (struct frame){ .name = buf_text(&stacks->text), .kind = FRAME_JIT, .twin = twin };
}

/* The entry for up to three numbers. A new one adds to what the chunk is charged for. */
static struct map_entry *remember(struct jfr_stacks *stacks, struct map *map,
				  const uint64_t key[static 3], bool *added)
{
	size_t before = map_bytes(map);
	struct map_entry *entry = map_insert(map, hash_bytes(key, 3 * sizeof(*key), 0), added);

	stacks->chunk->bytes_held += map_bytes(map) - before;
	return entry;
}

static int push_frame(struct jfr_stacks *stacks, const struct jfr_record *place, struct error *err)
{
	int32_t line = (int32_t)jfr_number(place, JFR_LINE);
	uint32_t at = stacks->chunk->reader->options.lines && line > 0 ? (uint32_t)line : 0;
	bool added;
	struct map_entry *entry =
		remember(stacks, &stacks->methods,
			 (uint64_t[3]){ jfr_number(place, JFR_METHOD), at }, &added);

	if (added) {
		struct jfr_record method;

		jfr_follow(stacks->chunk, place, JFR_METHOD, &method);

		struct frame frame = name_method(stacks, &method);

		if (reader_check_name(strlen(frame.name), err) < 0 ||
		    reader_spend(stacks->chunk->reader, 1 + strlen(frame.name) / 64, err) < 0)
			return error_code(err->code);
		frame.at = at;
		entry->value = profile_frame(stacks->profile, &frame);
	}
	vec_push(&stacks->frames, (uint32_t)entry->value);
	return 0;
}

static int list_frames(struct jfr_stacks *stacks, const struct jfr_record *event, struct error *err)
{
	struct jfr_record stack, place;
	struct jfr_items places;

	jfr_follow(stacks->chunk, event, JFR_STACK, &stack);
	places = jfr_items_of(stacks->chunk, &stack, JFR_FRAMES);
	if (reader_check_depth(places.left, err) < 0)
		return error_code(err->code);
	while (jfr_next_item(stacks->chunk, &places, &place))
		if (push_frame(stacks, &place, err) < 0)
			return error_code(err->code);
	if (!stacks->frames.count || jfr_number(&stack, JFR_TRUNCATED)) {
		struct frame root = { .name = stacks->frames.count ? FRAME_TRUNCATED :
								     FRAME_UNKNOWN };

		vec_push(&stacks->frames, profile_frame(stacks->profile, &root));
	}
	return 0;
}

/* Hangs the listed frames beneath a node, the last first, and empties the list. */
static uint32_t hang_frames(struct jfr_stacks *stacks, uint32_t node)
{
	while (stacks->frames.count)
		node = profile_child(stacks->profile, node, vec_pop(&stacks->frames));
	return node;
}

int jfr_stacks_node(struct jfr_stacks *stacks, const struct jfr_record *event, uint32_t *ret,
		    struct error *err)
{
	uint32_t root = PROFILE_ROOT;
	struct map_entry *entry;
	bool added;

	if (stacks->labels) {
		entry = remember(stacks, &stacks->roots,
				 (uint64_t[]){ jfr_number(event, JFR_THREAD),
					       jfr_number(event, JFR_CONTEXT),
					       jfr_number(event, JFR_SPAN_NAME) },
				 &added);
		if (added && list_labels(stacks, event, err) < 0)
			return error_code(err->code);
		if (added)
			entry->value = hang_frames(stacks, PROFILE_ROOT);
		root = (uint32_t)entry->value;
	}
	entry = remember(stacks, &stacks->nodes,
			 (uint64_t[3]){ root, jfr_number(event, JFR_STACK) }, &added);
	if (added && list_frames(stacks, event, err) < 0)
		return error_code(err->code);
	if (added)
		entry->value = hang_frames(stacks, root);
	*ret = (uint32_t)entry->value;
	return 0;
}

void jfr_stacks_free(struct jfr_stacks *stacks)
{
	map_free(&stacks->roots);
	map_free(&stacks->nodes);
	map_free(&stacks->methods);
	vec_free(&stacks->frames);
	buf_free(&stacks->class);
	buf_free(&stacks->name);
	buf_free(&stacks->text);
}
