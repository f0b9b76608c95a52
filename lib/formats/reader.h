/* The formats' readers, and what they share: the input, the document being built, and limits. */
#pragma once

#include "formats/format.h"
#include "formats/json_reader.h"

/* Weights and times above these are refused, so that no sum or conversion can overflow. */
#define READER_MAX_WEIGHT 1e24
#define READER_MAX_TIME	  (10 * 365 * DAY)

#define READABLE_FORMATS                                                                        \
	"Smolder reads folded stacks, `perf script` text, pprof, JFR, .cpuprofile, speedscope " \
	"JSON, "                                                                                \
	"the text of bpftrace and bcc, and its own JSON and HTML"

/* Bytes in place, with no NUL after them. */
struct span {
	const char *start, *end;
};

struct reader {
	struct span input; /* inflated, and in UTF-8 if it is text */
	/* Where the input is one JSON object: its members. Else empty. */
	struct json_index members;
	struct read_options options;
	struct document document; /* with an empty profile of UNIT_COUNT to start with */

	size_t held;	/* bytes beyond the document and the caller's input */
	size_t scratch; /* more of them: a reader keeps this up to date with its own tables */
	size_t work, timed_samples;
};

typedef bool detect_function(const struct reader *reader);
typedef int read_function(struct reader *reader, struct error *err);

detect_function bcc_detect, bpftrace_detect, cpuprofile_detect, folded_detect, html_detect,
	jfr_detect, json_detect, perf_detect, pprof_detect, speedscope_detect;
read_function bcc_read, bpftrace_read, cpuprofile_read, folded_read, html_read, jfr_read, json_read,
	perf_read, pprof_read, speedscope_read;

/* Counts work done, in frames or the like, and checks the budget and limits now and then. */
MUST_CHECK int reader_spend(struct reader *reader, size_t work, struct error *err);

/* Check one thing against its limit; the caller adds where it was. */
MUST_CHECK int reader_check_depth(size_t depth, struct error *err);
MUST_CHECK int reader_check_name(size_t length, struct error *err);
MUST_CHECK int reader_check_weight(double weight, struct error *err);

/* Adds to the stack that ends at `node`, unless the weight is 0. Returns the node that took it. */
uint32_t reader_add(struct reader *reader, uint32_t node, double weight, uint64_t samples);

/* How many samples a plain count stands for. */
uint64_t samples_in_count(double count);

/* The document's capture, started if need be; NULL if none is wanted. Until reading ends, its
 * samples hold nodes of the document's profile, unless the reader has given it stacks. */
struct capture *reader_capture(struct reader *reader);

/* Adds a sample to that capture. */
void reader_add_timed(struct reader *reader, size_t thread, struct capture_sample sample);

PRINTF(2, 3) void reader_warn(struct reader *reader, const char *format, ...);

/* Gives the document the kind and the unit of a sample type, as a file names them. A type that only
 * counts samples leaves it with no kind. */
MUST_CHECK int reader_set_type(struct reader *reader, const char *name, const char *unit,
			       struct error *err);

/* A kind by frame_kind_name(); FRAME_USER for any other word. */
enum frame_kind frame_kind_named(const char *name);

/* Takes a kind's mark, if there is one, off the end of a name. */
enum frame_kind frame_kind_unmark(struct span *name);

/* By the path of a module: the kernel, a module of it, or a guest's. */
bool module_is_kernel(struct span path);

/* What a file is, when it is none of ours: -EBADMSG with the command that converts it, else 0. */
MUST_CHECK int refuse_near_miss(const struct reader *reader, struct error *err);

static inline size_t span_length(struct span span)
{
	return span.end - span.start;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
	size_t length = strlen(prefix);

	return span_length(span) >= length && memcmp(span.start, prefix, length) == 0;
}

static inline bool span_ends_with(struct span span, const char *suffix)
{
	size_t length = strlen(suffix);

	return span_length(span) >= length && memcmp(span.end - length, suffix, length) == 0;
}

static inline bool span_equal(struct span span, const char *text)
{
	return span_length(span) == strlen(text) && span_starts_with(span, text);
}

static inline bool span_same(struct span a, struct span b)
{
	return span_length(a) == span_length(b) && memcmp(a.start, b.start, span_length(a)) == 0;
}

static inline const char *span_find(struct span span, const char *text)
{
	return memmem(span.start, span_length(span), text, strlen(text));
}

static inline struct span span_head(struct span span, size_t length)
{
	return (struct span){ span.start, span.start + MIN(span_length(span), length) };
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline struct span span_trim(struct span span)
{
	while (span.start < span.end && is_blank(span.end[-1]))
		span.end--;
	while (span.start < span.end && is_blank(*span.start))
		span.start++;
	return span;
}

/* For "%.*s" in a message: no more than a line's worth. */
#define SPAN_QUOTE(span) (int)MIN(span_length(span), 60), (span).start

/* Goes through text that ends its lines with LF, CRLF or CR. */
struct lines {
	struct span rest;
	size_t number; /* of the last line given, from 1 */
	char terminator;
};

struct lines lines_over(struct span text);

/* The next line, with its indentation but no blanks at its end; false if there is none. */
bool lines_next(struct lines *lines, struct span *line);

/* Counts the lines that a text reader could not use. */
struct skipped {
	size_t count, first_number;
	struct span first;
};

static inline void skipped_add(struct skipped *skipped, size_t number, struct span line)
{
	if (skipped->count++ == 0)
		*skipped = (struct skipped){ 1, number, line };
}

/* Warns, if there were any: "skipped 3 lines WHY; the first is line 7". */
void reader_warn_skipped(struct reader *reader, const struct skipped *skipped, const char *why);
