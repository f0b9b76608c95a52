/* From a file's bytes to a document: unwrap them, tell their format, and call its reader. */
#include "base/gzip.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/places.h"
#include "formats/reader.h"
#include "languages/layer.h"
#include "profile/namesakes.h"
#include "query/reshape.h"

/* A pprof file is gzipped already, and is often gzipped again. */
#define MAX_GZIP_LAYERS 2

/* Makes `bytes` the input, and `storage` their owner. */
static void replace_input(struct reader *reader, struct buf *storage, struct buf *bytes)
{
	buf_free(storage);
	*storage = *bytes;
	*bytes = (struct buf){};
	reader->input.start = buf_text(storage);
	reader->input.end = storage->data + storage->size;
	reader->held = storage->size;
}

static int inflate_input(struct reader *reader, struct buf *storage, struct error *err)
{
	for (int layer = 0; gzip_detect(reader->input.start, span_length(reader->input)); layer++) {
		AUTO(buf) struct buf inflated = {};

		if (layer == MAX_GZIP_LAYERS)
			return error_set(err, -E2BIG,
					 "it is gzipped more than the limit of %d times",
					 MAX_GZIP_LAYERS);
		if (gzip_inflate(reader->input.start, span_length(reader->input), FORMAT_MAX_SIZE,
				 reader->options.budget, &inflated, err) < 0)
			return error_code(err->code);
		replace_input(reader, storage, &inflated);
	}
	return 0;
}

static int decode_input(struct reader *reader, struct buf *storage, struct error *err)
{
	const char *encoding =
		text_marked_encoding(reader->input.start, span_length(reader->input));
	AUTO(buf) struct buf text = {};

	if (encoding) {
		if (budget_check(reader->options.budget,
				 reader->held + 2 * span_length(reader->input), err) < 0 ||
		    text_decode(encoding, reader->input.start, span_length(reader->input), &text,
				err) < 0)
			return error_code(err->code);
		replace_input(reader, storage, &text);
	}
	while (span_starts_with(reader->input, "\xef\xbb\xbf"))
		reader->input.start += 3;
	/* MS-DOS's `copy` ends text with this. */
	if (span_ends_with(reader->input, "\n\x1a") && reader->input.start[0] != '\n')
		reader->input.end--;
	return 0;
}

static int index_json(struct reader *reader, struct error *err)
{
	AUTO(json_reader)
	struct json_reader json = json_reader_over(reader->input.start, reader->input.end, err);

	if (!jr_starts_object(&json))
		return 0;
	jr_index(&json, &reader->members);
	jr_end(&json);
	return jr_result(&json);
}

static int detect_format(struct reader *reader, struct error *err)
{
	const char *nul;

	if (span_length(reader->input) == 0)
		return error_set(err, -EBADMSG, "the file is empty");
	if (index_json(reader, err) < 0)
		return error_code(err->code);
	for (const struct format *format = formats; format->name; format++) {
		if (format->detect && format->detect(reader)) {
			reader->document.format = format;
			return 0;
		}
	}
	if (refuse_near_miss(reader, err) < 0)
		return error_code(err->code);
	nul = memchr(reader->input.start, '\0', span_length(reader->input));
	if (!nul) {
		error_fill(err, -EBADMSG, "this JSON is not a profile in a known format");
		return error_hint(err, READABLE_FORMATS);
	}
	error_fill(err, -EBADMSG, "this is neither pprof nor UTF-8 text: byte %td is a NUL",
		   nul - reader->input.start);
	return error_hint(
		err,
		"if it is UTF-16 with no byte-order mark, save it as UTF-8. " READABLE_FORMATS);
}

/* A capture's samples have held the profile's nodes so far. */
static void copy_stacks(struct capture *capture, const struct profile *profile)
{
	AUTO(profile_copier)
	struct profile_copier copier = { .into = capture->stacks, .from = profile };

	vec_for_each(thread, &capture->threads)
		vec_for_each(sample, &thread->samples)
			sample->node = profile_copy_stack(&copier, sample->node);
}

static void finish_document(struct reader *reader)
{
	struct document *document = &reader->document;

	profile_guess_places(document->profile);
	if (profile_total(document->profile).weight == 0)
		reader_warn(reader, "the profile has no samples");
	if (reader->timed_samples == 0)
		capture_free(MOVE(document->capture));
	if (!document->capture)
		return;
	if (document->capture->stacks->nodes.count == 1)
		copy_stacks(document->capture, document->profile);
	else
		profile_guess_places(document->capture->stacks);
	if (!document->capture_has_waits && document->kind && document->kind->waiting)
		vec_for_each(thread, &document->capture->threads)
			vec_for_each(sample, &thread->samples)
				sample->wait = WAIT_OTHER;
	capture_settle(document->capture, reader->options.lines);
	profile_guess_layers(document->capture->stacks);
	capture_finish(document->capture);
	document->capture->start = document->capture->start ?: document->start;
	document->length = document->length ?: document->capture->length;
}

static int turn_upright(struct reader *reader, struct error *err)
{
	struct document *document = &reader->document;
	AUTO(profile) struct profile *inverted = MOVE(document->profile);

	document->inverted = false;
	capture_free(MOVE(document->capture));
	return profile_invert(inverted, reader->options.budget, &document->profile, err);
}

static int read_document(struct reader *reader, struct error *err)
{
	AUTO(buf) struct buf storage = {};

	if (span_length(reader->input) > FORMAT_MAX_SIZE)
		return error_set(err, -E2BIG, "the file is larger than the limit of %s",
				 format_size(FORMAT_MAX_SIZE).text);
	if (inflate_input(reader, &storage, err) < 0 || decode_input(reader, &storage, err) < 0 ||
	    detect_format(reader, err) < 0 || reader->document.format->read(reader, err) < 0)
		return error_code(err->code);
	finish_document(reader);
	free(profile_settle(reader->document.profile, reader->options.lines));
	profile_guess_layers(reader->document.profile);
	return reader->document.inverted || reader->options.inverted ? turn_upright(reader, err) :
								       0;
}

int format_read(const void *data, size_t size, const struct read_options *options,
		struct document *ret, struct error *err)
{
	const char *start = data ?: "";
	struct reader reader = { .input = { start, start + size },
				 .options = options ? *options : (struct read_options){},
				 .document.profile = profile_new(UNIT_COUNT) };
	int result;

	reader.options.lines |= reader.options.detailed;
	result = read_document(&reader, err);
	if (result < 0)
		document_free(&reader.document);
	else
		*ret = reader.document;
	return result;
}
