/* From a push's bytes to a bucket for each of its sample types. */
#include "base/gzip.h"
#include "base/text.h"
#include "formats/to_bucket.h"
#include "push/stack_encodings.h"
#include "push/types.h"

#define MAX_TYPES 32

/* Each request has its own value of these labels, which would fill every cap on labels. */
#define PER_REQUEST_LABELS "span_id trace_id profile_id"

struct push_reading {
	const struct push *push;
	int64_t now;
	struct cursor file;
	struct read_options options;
	struct push_content *content;
};

/* Node's SDK calls a function "./cart.js:total:12", by its file and the line where it starts. */
static void tidy_node_name(struct profile *profile, struct frame *frame)
{
	const char *whole = frame_plain_name(frame);
	const char *line = strrchr(whole, ':');
	const char *name = strstr(whole, ":(anonymous");
	bool anonymous = name;

	if (!line || !line[1] || line[1 + strspn(line + 1, "0123456789")])
		return;
	name = name ?: memrchr(whole, ':', (size_t)(line - whole));
	if (!name || name + 1 >= line)
		return;
	if (!frame->file && name > whole)
		frame->file = arena_strndup(&profile->strings, whole, (size_t)(name - whole));
	frame->line = (uint32_t)strtoul(line + 1, NULL, 10);
	frame->twin = anonymous ? frame->line : 0;
	frame->kind = FRAME_JIT;
	frame->plain = NULL;
	frame->name = anonymous ?
			      "(anonymous)" :
			      arena_strndup(&profile->strings, name + 1, (size_t)(line - name - 1));
}

static bool is_from_node(const struct push *push)
{
	return text_equal(labels_get(&push->labels, "pyroscope_spy"), "nodespy");
}

static void tidy_document(const struct push *push, struct document *document)
{
	struct profile *profile = document->profile;

	if (is_from_node(push))
		vec_for_each(frame, &profile->frames)
			if (frame->kind != FRAME_LABEL)
				tidy_node_name(profile, frame);
	/* .NET's SDK gives its period as 1 ns, which would make a sample of each nanosecond. */
	if (document->period == 1) {
		document->period = 0;
		vec_for_each(node, &profile->nodes)
			node->samples = MIN(node->samples, 1);
	}
}

/* The request's times win, since some SDKs date a profile by its end. */
static struct window find_window(const struct push_reading *reading,
				 const struct document *document)
{
	struct window said = reading->push->window;
	int64_t length = MAX(document->length, 0);
	int64_t start = document->start >= 365 * DAY ? document->start : 0;

	if (said.from && said.to)
		return said;
	if (said.from)
		return (struct window){ said.from, length ? said.from + length :
							    MAX(reading->now, said.from) };
	if (said.to || !start)
		start = (said.to ?: reading->now) - length;
	else if (start <= reading->now && start + length > reading->now + SECOND)
		start -= length;
	return (struct window){ start, start + length };
}

static int add_type(struct push_reading *reading, struct document *document, struct error *err)
{
	const struct push *push = reading->push;
	struct window window = find_window(reading, document);
	AUTO(labels) struct labels labels = {};
	struct pushed_type *type;
	struct measure measure;

	labels_merge(&labels, &push->labels);
	tidy_document(push, document);
	if (profile_total(document->profile).weight == 0)
		return 0;
	if (push_measure(push, document, &labels, &measure, err) < 0)
		return error_code(err->code);
	if (!measure.kind)
		return 0;
	measure.dropped_labels = PER_REQUEST_LABELS;
	type = vec_push(&reading->content->types,
			{ measure.kind, bucket_new(window.from, window.to - window.from),
			  !measure.kind->level && push_is_cumulative(push, document) });
	return document_to_bucket(document, &measure, &labels, type->bucket, err);
}

static int read_file(struct push_reading *reading, const char *type, struct document *document,
		     struct error *err)
{
	reading->options.sample_type = type;
	if (format_read(reading->file.at, cursor_left(&reading->file), &reading->options, document,
			err) < 0)
		return error_code(err->code);
	return add_type(reading, document, err);
}

static int read_types(struct push_reading *reading, struct error *err)
{
	AUTO(document) struct document first = {};

	if (read_file(reading, NULL, &first, err) < 0)
		return error_code(err->code);
	if (first.types.count > MAX_TYPES)
		return error_set(err, -E2BIG, "it has more sample types than the limit of %d",
				 MAX_TYPES);
	vec_for_each(type, &first.types) {
		AUTO(document) struct document other = {};

		if (!text_equal(*type, first.type) && read_file(reading, *type, &other, err) < 0)
			return error_code(err->code);
	}
	while (first.warnings.count)
		vec_push(&reading->content->warnings, vec_pop(&first.warnings));
	return 0;
}

int push_read(const struct push *push, struct cursor profile, int64_t now,
	      const struct budget *budget, struct push_content *ret, struct error *err)
{
	struct push_reading reading = { push,
					now,
					profile,
					{ .budget = budget,
					  .no_capture = true,
					  .detailed = true,
					  .every_type = true,
					  .jfr_labels = push->jfr_labels.at,
					  .jfr_labels_size = cursor_left(&push->jfr_labels) },
					ret };
	AUTO(buf) struct buf inflated = {};
	AUTO(buf) struct buf folded = {};

	/* It is inflated once here, and not once for each type. */
	if (gzip_detect(profile.at, cursor_left(&profile))) {
		if (gzip_inflate(profile.at, cursor_left(&profile), PUSH_MAX_INFLATED, budget,
				 &inflated, err) < 0)
			return error_code(err->code);
		reading.file = cursor_over(inflated.data, inflated.size);
	}
	if (push->encoding != ENCODED_AS_FILE && cursor_left(&reading.file)) {
		if (stacks_to_folded(push->encoding, reading.file, &folded, err) < 0)
			return error_code(err->code);
		reading.file = cursor_over(folded.data, folded.size);
	}
	if (cursor_left(&reading.file))
		return read_types(&reading, err);
	vec_push(&ret->warnings, xstrdup("the profile is empty"));
	return 0;
}

void push_content_free(struct push_content *content)
{
	vec_for_each(type, &content->types)
		bucket_free(type->bucket);
	vec_for_each(warning, &content->warnings)
		free(*warning);
	vec_free(&content->types);
	vec_free(&content->warnings);
}
