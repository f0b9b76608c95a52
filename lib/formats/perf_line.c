#include "formats/perf_line.h"

#include <ctype.h>

/* The fields before an event's details fit in this, whatever the command. */
#define MAX_HEADER 256

/* perf pads these with spaces on the left, which tells them from other numbers. */
#define PERIOD_WIDTH  10
#define ADDRESS_WIDTH 16

static bool all_of(struct span span, const char *allowed)
{
	for (const char *at = span.start; at < span.end; at++)
		if (!*at || !strchr(allowed, *at))
			return false;
	return span_length(span) > 0;
}

static bool is_number(struct span span)
{
	return span_length(span) <= 20 && all_of(span, "0123456789");
}

static bool is_address(struct span span)
{
	for (const char *at = span.start; at < span.end; at++)
		if (!isxdigit((uint8_t)*at))
			return false;
	return span_length(span) > 0 && span_length(span) <= ADDRESS_WIDTH;
}

static uint64_t number_of(struct span digits)
{
	uint64_t value = 0;

	for (const char *at = digits.start; at < digits.end; at++)
		value = value * 10 + (*at - '0');
	return value;
}

static struct span take_first_word(struct span *text)
{
	struct span word;

	while (text->start < text->end && is_blank(*text->start))
		text->start++;
	word.start = text->start;
	while (text->start < text->end && !is_blank(*text->start))
		text->start++;
	word.end = text->start;
	return word;
}

static struct span last_word(struct span text)
{
	struct span word = span_trim(text);

	for (word.start = word.end; word.start > text.start && !is_blank(word.start[-1]);)
		word.start--;
	return word;
}

/* Of the word and the blanks before it, going back no further than `limit`. */
static size_t padded_width(struct span word, const char *limit)
{
	while (word.start > limit && is_blank(word.start[-1]))
		word.start--;
	return span_length(word);
}

/* "1234.567890:", or with nanoseconds. */
static bool parse_time(struct span word, int64_t *ret)
{
	const char *point = span_ends_with(word, ":") ? span_find(word, ".") : NULL;
	struct span whole = { word.start, point };
	struct span fraction;

	if (!point || !is_number(whole) || span_length(whole) > 10 || number_of(whole) > UINT32_MAX)
		return false;
	fraction = (struct span){ point + 1, word.end - 1 };
	if (!is_number(fraction) || span_length(fraction) > 9)
		return false;
	*ret = (int64_t)number_of(fraction);
	for (size_t digits = span_length(fraction); digits < 9; digits++)
		*ret *= 10;
	*ret += (int64_t)number_of(whole) * SECOND;
	return true;
}

static bool is_event(struct span word)
{
	return span_starts_with(word, "PERF_RECORD_") ||
	       (span_length(word) > 1 && span_ends_with(word, ":") &&
		isalpha((uint8_t)*word.start));
}

/* A task that perf does not know is -1. */
static bool parse_id(struct span word, uint32_t *ret)
{
	*ret = is_number(word) ? (uint32_t)number_of(word) : 0;
	return (is_number(word) && span_length(word) <= 10) || span_equal(word, "-1");
}

static bool parse_ids(struct span word, struct perf_header *header)
{
	const char *slash = span_find(word, "/");

	if (!slash)
		return parse_id(word, &header->tid);
	return parse_id((struct span){ word.start, slash }, &header->pid) &&
	       parse_id((struct span){ slash + 1, word.end }, &header->tid);
}

static bool parse_cpu(struct span word, int32_t *ret)
{
	if (span_length(word) < 5 || span_length(word) > 7 || *word.start != '[' ||
	    word.end[-1] != ']')
		return false;
	word = (struct span){ word.start + 1, word.end - 1 };
	if (!is_number(word) && !span_equal(word, "-01"))
		return false;
	*ret = is_number(word) ? (int32_t)number_of(word) : -1;
	return true;
}

/* The `tod` field's two words, and `misc`'s flags, which only count after a task or a CPU. */
static struct span drop_unused_fields(struct span text)
{
	struct span word = last_word(text);
	struct span before = last_word((struct span){ text.start, word.start });
	struct perf_header ignored;

	if (span_length(before) == strlen("2026-01-31") && before.start[4] == '-' &&
	    all_of(before, "0123456789-") && all_of(word, "0123456789:.")) {
		text.end = before.start;
		word = last_word(text);
		before = last_word((struct span){ text.start, word.start });
	}
	if (all_of(word, "KUHGgMESp") &&
	    (parse_ids(before, &ignored) || parse_cpu(before, &ignored.cpu)))
		text.end = word.start;
	return text;
}

/* From the right, since the command may hold anything. */
static void parse_task(struct span text, bool has_ids, struct perf_header *header)
{
	struct span word;

	text = drop_unused_fields(text);
	word = last_word(text);
	if (parse_cpu(word, &header->cpu)) {
		text.end = word.start;
		word = last_word(text);
	}
	header->has_id = has_ids && parse_ids(word, header);
	if (header->has_id)
		text.end = word.start;
	header->command = span_trim(text);
}

static void parse_after_time(struct span text, struct perf_header *header)
{
	struct span rest = text;
	struct span word = take_first_word(&rest);
	struct span after = rest;
	struct span next = take_first_word(&after);

	/* An address may also be all digits, but is padded further. */
	if (is_number(word) &&
	    (is_event(next) || padded_width(word, text.start) <= ADDRESS_WIDTH)) {
		header->period = (double)number_of(word);
		text = rest;
		word = next;
		rest = after;
	}
	if (is_event(word)) {
		header->event = word;
		text = rest;
	}
	header->rest = text;
}

/* With no time between them, a period differs from a task's id only by its padding. */
static struct span take_period(struct span text, struct perf_header *header)
{
	struct span word = last_word(text);

	if (is_number(word) && padded_width(word, text.start) >= PERIOD_WIDTH) {
		header->period = (double)number_of(word);
		text.end = word.start;
	}
	return text;
}

static bool is_padded_address(struct span word, const char *limit)
{
	return padded_width(word, limit) > ADDRESS_WIDTH && is_address(word);
}

/* What parts the task from the rest: the first time, or failing that the first event, or failing
 * that an empty span before the first address. */
static struct span find_pivot(struct span line, int64_t *time)
{
	struct span rest = line;
	struct span pivot = { line.end, line.end };

	while (span_length(rest) && rest.start - line.start < MAX_HEADER) {
		const char *before = rest.start;
		struct span word = take_first_word(&rest);

		if (parse_time(word, time))
			return word;
		if (pivot.start != line.end)
			continue;
		if (is_event(word) && (before != line.start || !span_length(rest)))
			pivot = word;
		else if (before != line.start && is_padded_address(word, before))
			pivot = (struct span){ before, before };
	}
	return pivot;
}

struct perf_header perf_parse_header(struct span line, bool has_ids)
{
	struct span none = { line.end, line.end };
	struct perf_header header = { none, none, none, .cpu = -1, .time = -1, .period = -1 };
	struct span pivot = find_pivot(line, &header.time);
	struct span task = { line.start, pivot.start };

	if (header.time >= 0) {
		parse_after_time((struct span){ pivot.end, line.end }, &header);
	} else {
		header.event = pivot;
		header.rest.start = pivot.end;
		task = take_period(task, &header);
	}
	if (span_ends_with(header.event, ":"))
		header.event.end--;
	parse_task(task, has_ids, &header);
	if (header.time >= 0)
		header.certain = header.has_id || header.cpu >= 0 || span_length(header.event);
	else
		header.certain =
			!span_length(header.event) && span_find(span_trim(header.rest), " ");
	return header;
}

static struct span drop_offset(struct span text)
{
	const char *plus = memrchr(text.start, '+', span_length(text));

	if (plus && plus > text.start && span_starts_with((struct span){ plus, text.end }, "+0x") &&
	    is_address((struct span){ plus + 3, text.end }))
		text.end = plus;
	return text;
}

/* The '(' that opens the module, in text that ends with ')'. A path may hold unpaired brackets. */
static const char *find_module(struct span text, bool has_modules)
{
	const char *paired = NULL;
	struct span symbol;
	int depth = 0;

	for (const char *at = text.end - 1; at >= text.start; at--) {
		depth += (*at == ')') - (*at == '(');
		if (*at != '(' || (at > text.start && !is_blank(at[-1])))
			continue;
		if (at[1] == '/' || at[1] == '[')
			return at;
		if (depth == 0 && !paired)
			paired = at;
	}
	if (!paired || has_modules)
		return paired;
	symbol = span_trim((struct span){ text.start, paired });
	return drop_offset(symbol).end != symbol.end || span_equal(symbol, FRAME_UNKNOWN) ? paired :
											    NULL;
}

bool perf_parse_frame(struct span text, bool has_modules, struct perf_frame *ret)
{
	struct perf_frame frame = { .address = take_first_word(&text) };
	const char *bracket;

	if (!is_address(frame.address))
		return false;
	frame.inlined = span_ends_with(text, " (inlined)");
	if (frame.inlined)
		text.end -= strlen(" (inlined)");
	text = span_trim(text);
	bracket =
		span_ends_with(text, ")") && !frame.inlined ? find_module(text, has_modules) : NULL;
	frame.module = (struct span){ text.end, text.end };
	if (bracket) {
		frame.module = drop_offset((struct span){ bracket + 1, text.end - 1 });
		text.end = bracket;
	}
	frame.symbol = drop_offset(span_trim(text));
	*ret = frame;
	return true;
}

bool perf_parse_header_frame(const struct perf_header *header, struct perf_frame *ret)
{
	struct span rest = header->rest;
	struct span found = { rest.end, rest.end };

	/* An event's details or a data address may come first, so the last address is the one. */
	while (span_length(rest)) {
		struct span word = take_first_word(&rest);

		if (is_padded_address(word, header->rest.start))
			found.start = word.start;
	}
	if (span_length(found))
		return perf_parse_frame(found, false, ret);
	return perf_parse_frame(header->rest, false, ret) && span_length(ret->module);
}

enum frame_kind perf_frame_kind(const struct perf_frame *frame)
{
	struct span module = frame->module;
	bool high = span_length(frame->address) == ADDRESS_WIDTH &&
		    span_starts_with(frame->address, "ffff");

	if (frame->inlined)
		return FRAME_INLINED;
	if ((high && !span_equal(module, FRAME_UNKNOWN)) || module_is_kernel(module))
		return FRAME_KERNEL;
	if ((span_find(module, "/perf-") && span_ends_with(module, ".map")) ||
	    span_find(module, "/jitted-") || span_starts_with(module, "[JIT]"))
		return FRAME_JIT;
	return FRAME_USER;
}
