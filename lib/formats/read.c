/* From a file's bytes to a document: unwrap them, tell their format, and call its reader. */
#include "base/gzip.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/reader.h"
#include "profile/namesakes.h"

/* A pprof file is gzipped already, and is often gzipped again. */
#define MAX_GZIP_LAYERS 2

struct encoding {
	size_t width; /* bytes in a code unit */
	bool big_endian;
};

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

static uint32_t code_unit(const char *at, struct encoding encoding)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < encoding.width; i++)
		unit = unit << 8 | (uint8_t)at[encoding.big_endian ? i : encoding.width - 1 - i];
	return unit;
}

/* By a byte-order mark, or else by a start that is Latin text in that encoding. */
static bool is_encoded_as(struct span input, struct encoding encoding)
{
	size_t units = MIN(span_length(input) / encoding.width, 8);

	if (units && code_unit(input.start, encoding) == 0xfeff)
		return true;
	for (size_t i = 0; i < units; i++) {
		uint32_t unit = code_unit(input.start + i * encoding.width, encoding);

		if (unit < '\t' || unit > 0xff)
			return false;
	}
	return units >= 3;
}

static int transcode(const struct reader *reader, struct encoding encoding, struct buf *out,
		     struct error *err)
{
	struct span input = reader->input;

	if (span_length(input) % encoding.width)
		return error_set(err, -EBADMSG, "the UTF-%zu text is cut short at byte %zu",
				 8 * encoding.width, span_length(input));
	if (budget_check(reader->options.budget, reader->held + span_length(input) / encoding.width,
			 err) < 0)
		return error_code(err->code);
	for (const char *at = input.start; at < input.end; at += encoding.width) {
		uint32_t unit = code_unit(at, encoding);
		bool last = at + encoding.width == input.end;

		if (!last && utf16_join(&unit, code_unit(at + encoding.width, encoding)))
			at += encoding.width;
		utf8_add(out, unicode_scalar(unit));
	}
	return 0;
}

static int decode_input(struct reader *reader, struct buf *storage, struct error *err)
{
	static const struct encoding encodings[] = {
		{ 4, false }, { 4, true }, { 2, false }, { 2, true }
	};

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		AUTO(buf) struct buf text = {};

		if (!is_encoded_as(reader->input, encodings[i]))
			continue;
		if (transcode(reader, encodings[i], &text, err) < 0)
			return error_code(err->code);
		replace_input(reader, storage, &text);
		break;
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
	if (nul)
		error_fill(err, -EBADMSG, "this is neither pprof nor text: byte %td is a NUL",
			   nul - reader->input.start);
	else
		error_fill(err, -EBADMSG, "this JSON is not a profile in a known format");
	return error_hint(err, READABLE_FORMATS);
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

	if (profile_total(document->profile).weight == 0)
		reader_warn(reader, "the profile has no samples");
	if (reader->timed_samples == 0)
		capture_free(MOVE(document->capture));
	if (!document->capture)
		return;
	if (document->capture->stacks->nodes.count == 1)
		copy_stacks(document->capture, document->profile);
	capture_settle(document->capture, reader->options.lines);
	capture_finish(document->capture);
	document->capture->start = document->capture->start ?: document->start;
	document->length = document->length ?: document->capture->length;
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
	return 0;
}

int format_read(const void *data, size_t size, const struct read_options *options,
		struct document *ret, struct error *err)
{
	const char *start = data ?: "";
	struct reader reader = { .input = { start, start + size },
				 .options = options ? *options : (struct read_options){},
				 .document.profile = profile_new(UNIT_COUNT) };
	int result = read_document(&reader, err);

	if (result < 0)
		document_free(&reader.document);
	else
		*ret = reader.document;
	return result;
}
