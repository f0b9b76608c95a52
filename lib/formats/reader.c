#include "formats/reader.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/writer.h"

#define WORK_BETWEEN_CHECKS 4096

static size_t bytes_held(const struct reader *reader)
{
	const struct capture *capture = reader->document.capture;
	size_t tree = profile_bytes(reader->document.profile);
	size_t bytes = reader->held + reader->scratch + tree;

	/* A capture gets a copy of the tree in the end, and its vectors may be half empty. */
	if (capture)
		bytes += MAX(tree, profile_bytes(capture->stacks)) +
			 capture->threads.count * KIB(1) +
			 2 * reader->timed_samples * sizeof(struct capture_sample);
	return bytes;
}

int reader_spend(struct reader *reader, size_t work, struct error *err)
{
	reader->work += work;
	if (reader->work < WORK_BETWEEN_CHECKS)
		return 0;
	reader->work = 0;
	if (reader->document.profile->nodes.count > FORMAT_MAX_NODES)
		return error_set(err, -E2BIG, "its call tree has more than the limit of %u nodes",
				 FORMAT_MAX_NODES);
	return budget_check(reader->options.budget, bytes_held(reader), err);
}

int reader_check_depth(size_t depth, struct error *err)
{
	if (depth <= FORMAT_MAX_DEPTH)
		return 0;
	return error_set(err, -E2BIG, "a stack is deeper than the limit of %d frames",
			 FORMAT_MAX_DEPTH);
}

int reader_check_name(size_t length, struct error *err)
{
	if (length <= FORMAT_MAX_NAME)
		return 0;
	return error_set(err, -E2BIG, "a name is longer than the limit of %s",
			 format_size(FORMAT_MAX_NAME).text);
}

int reader_check_weight(double weight, struct error *err)
{
	if (weight < 0) {
		error_fill(err, -EBADMSG, "the weight %g is negative", weight);
		return error_hint(err, "to compare two profiles, give both to `smolder diff`");
	}
	if (!(weight <= READER_MAX_WEIGHT))
		return error_set(err, -E2BIG, "the weight %g is over the limit of %g", weight,
				 READER_MAX_WEIGHT);
	return 0;
}

uint32_t reader_add(struct reader *reader, uint32_t node, double weight, uint64_t samples)
{
	struct profile *profile = reader->document.profile;

	if (weight == 0)
		return node;
	if (node == PROFILE_ROOT)
		node = profile_child(
			profile, node,
			profile_frame(profile, &(struct frame){ .name = FRAME_UNKNOWN }));
	profile_add(profile, node, weight, samples);
	return node;
}

uint64_t samples_in_count(double count)
{
	return (uint64_t)CLAMP(rint(count), 1, 0x1p53);
}

struct capture *reader_capture(struct reader *reader)
{
	if (!reader->document.capture && !reader->options.no_capture)
		reader->document.capture = capture_new();
	return reader->document.capture;
}

void reader_add_timed(struct reader *reader, size_t thread, struct capture_sample sample)
{
	capture_add(reader->document.capture, thread, sample);
	reader->timed_samples++;
}

void reader_warn(struct reader *reader, const char *format, ...)
{
	struct buf warning = {};
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_add_printable(&warning, text);
	vec_push(&reader->document.warnings, buf_take(&warning));
}

void reader_warn_skipped(struct reader *reader, const struct skipped *skipped, const char *why)
{
	if (skipped->count)
		reader_warn(reader, "skipped %zu line%s %s; the first is line %zu: '%.*s'",
			    skipped->count, skipped->count == 1 ? "" : "s", why,
			    skipped->first_number, SPAN_QUOTE(skipped->first));
}

static char *as_word(const char *text, size_t longest)
{
	char *word = xstrndup(text, longest);

	for (char *at = word; *at; at++)
		*at = isalnum((unsigned char)*at) || strchr("-.", *at) ? *at : '_';
	return word;
}

int reader_set_type(struct reader *reader, const char *name, const char *unit, struct error *err)
{
	struct document *document = &reader->document;
	const struct time_unit *time = time_unit_find(unit);
	bool counted = !*unit || text_lists(UNIT_COUNT " samples", ' ', unit);
	AUTO_FREE char *word = as_word(name, KIND_NAME_MAX);
	AUTO_FREE char *stored = as_word(time	 ? UNIT_NANOSECONDS :
					 counted ? UNIT_COUNT :
						   unit,
					 KIND_UNIT_MAX);
	AUTO_FREE char *qualified = xasprintf("%s_%s", word, stored);
	const struct kind *known = kind_known(word);

	profile_set_unit(document->profile, time ? time->symbol : stored);
	document->kind = known;
	if (!*name || text_after(name, "sample") || time_unit_find(name) ||
	    (counted && known && unit_nanoseconds(known->unit)))
		return 0;
	/* "cpu" in cycles is not the kind cpu. */
	if (kind_get(known && !text_equal(known->unit, stored) ? qualified : word, stored,
		     &document->kind, err) < 0)
		return error_code(err->code);
	if (!time)
		profile_set_unit(document->profile, kind_weight_unit(document->kind));
	return 0;
}

enum frame_kind frame_kind_named(const char *name)
{
	for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
		if (text_equal(name, frame_kind_name(kind)))
			return kind;
	return FRAME_USER;
}

enum frame_kind frame_kind_unmark(struct span *name)
{
	if (span_length(*name) == 0 || name->end[-1] != ']')
		return FRAME_USER;
	for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
		const char *mark = frame_kind_mark(kind);

		if (*mark && span_length(*name) > strlen(mark) && span_ends_with(*name, mark)) {
			name->end -= strlen(mark);
			return kind;
		}
	}
	return FRAME_USER;
}

bool module_is_kernel(struct span path)
{
	return span_starts_with(path, "[kernel.") || span_starts_with(path, "[guest.kernel") ||
	       span_find(path, "/vmlinux") || span_ends_with(path, ".ko") ||
	       span_find(path, ".ko.");
}

struct lines lines_over(struct span text)
{
	const char *feed = memchr(text.start, '\n', span_length(text));
	bool only_returns = (!feed || feed + 1 == text.end) && span_find(text, "\r");

	return (struct lines){ .rest = text, .terminator = only_returns ? '\r' : '\n' };
}

bool lines_next(struct lines *lines, struct span *line)
{
	const char *end;

	if (span_length(lines->rest) == 0)
		return false;
	end = memchr(lines->rest.start, lines->terminator, span_length(lines->rest));
	*line = (struct span){ lines->rest.start, end ?: lines->rest.end };
	lines->rest.start = end ? end + 1 : lines->rest.end;
	lines->number++;
	while (line->start < line->end && (is_blank(line->end[-1]) || line->end[-1] == '\n'))
		line->end--;
	/* Files that were joined together have a byte-order mark where each began. */
	if (span_starts_with(*line, "\xef\xbb\xbf"))
		line->start += 3;
	return true;
}
