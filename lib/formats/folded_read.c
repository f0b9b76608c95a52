/* Folded text: "main;parse;read 12", a stack and its weight on each line. */
#include <ctype.h>

#include "formats/reader.h"

/* A frame of the previous line. Lines are mostly sorted, so their beginnings need no look-up. */
struct step {
	size_t next; /* where the name after it starts, within the line */
	uint32_t node;
};

struct folded {
	struct reader *reader;
	struct span previous;
	VEC(struct step) steps;
	size_t stacks, two_weights;
	struct skipped skipped, rows;
};

bool folded_detect(const struct reader *reader)
{
	struct error ignored;

	return !reader->members.object && refuse_near_miss(reader, &ignored) == 0 &&
	       !memchr(reader->input.start, '\0', span_length(reader->input));
}

static bool is_comment(struct span line)
{
	return span_starts_with(line, "#") && (span_length(line) == 1 || is_blank(line.start[1]));
}

/* Takes the last field off the line. It is empty if the line has only one. */
static struct span take_last_field(struct span *line)
{
	struct span field = { line->end, line->end };

	while (field.start > line->start && !is_blank(field.start[-1]))
		field.start--;
	if (field.start == line->start)
		return (struct span){ line->end, line->end };
	*line = span_trim((struct span){ line->start, field.start });
	return field;
}

static bool parse_weight(struct span field, double *weight)
{
	bool negative = span_starts_with(field, "-");

	field.start += negative || span_starts_with(field, "+");
	if (span_length(field) == 0 || decimal_scan(field.start, field.end, weight) != field.end)
		return false;
	*weight = negative ? -*weight : *weight;
	return true;
}

/* 1,234 may be a thousand or one, and skipping such lines would drop only the heaviest. */
static bool is_punctuated_number(struct span field)
{
	size_t digits = 0;

	for (const char *at = field.start; at < field.end; at++) {
		if (*at >= '0' && *at <= '9')
			digits++;
		else if (!strchr(",.'_", *at))
			return false;
	}
	return digits >= 2;
}

/* folded_write() says what a leading zero means. */
static bool is_marked(struct span weight)
{
	return span_length(weight) > 1 && weight.start[0] == '0' &&
	       isdigit((unsigned char)weight.start[1]);
}

static size_t common_length(struct span a, struct span b)
{
	size_t limit = MIN(span_length(a), span_length(b));
	size_t length = 0;

	while (length + 16 <= limit && memcmp(a.start + length, b.start + length, 16) == 0)
		length += 16;
	while (length < limit && a.start[length] == b.start[length])
		length++;
	return length;
}

static uint32_t frame_of(struct profile *profile, struct span name)
{
	enum frame_kind kind = frame_kind_unmark(&name);

	if (span_length(name) == 0)
		return profile_frame(profile, &(struct frame){ .name = FRAME_UNKNOWN });
	return profile_frame_named(profile, name.start, span_length(name), kind);
}

static int add_stack(struct folded *folded, struct span stack, double weight, struct error *err)
{
	struct profile *profile = folded->reader->document.profile;
	size_t common = common_length(stack, folded->previous);
	struct step last = { .node = PROFILE_ROOT };

	while (folded->steps.count && vec_last(&folded->steps).next > common)
		folded->steps.count--;
	if (folded->steps.count)
		last = vec_last(&folded->steps);
	while (last.next <= span_length(stack)) {
		struct span name = { stack.start + last.next, stack.end };

		name.end = memchr(name.start, ';', span_length(name)) ?: stack.end;
		if (reader_check_name(span_length(name), err) < 0 ||
		    reader_check_depth(folded->steps.count + 1, err) < 0)
			return error_code(err->code);
		last.next += span_length(name) + 1;
		last.node = profile_child(profile, last.node, frame_of(profile, name));
		vec_push(&folded->steps, last);
	}
	folded->previous = stack;
	reader_add(folded->reader, last.node, weight, samples_in_count(weight));
	return 0;
}

/* Other tools' reports have columns of numbers, of which the last looks like a weight. */
static bool is_table_row(struct span stack)
{
	size_t numbers = 0;
	double number;

	if (span_find(stack, ";"))
		return false;
	if (span_find(stack, "   ") || span_find(stack, "\t"))
		return true;
	while (numbers < 2 && parse_weight(take_last_field(&stack), &number))
		numbers++;
	return numbers == 2;
}

static int read_line(struct folded *folded, struct span line, size_t number, struct error *err)
{
	struct span stack = line;
	struct span field = take_last_field(&stack);
	struct span rest = stack;
	double weight;
	double other;

	if (!parse_weight(field, &weight)) {
		if (is_punctuated_number(field) && span_find(stack, ";")) {
			error_fill(err, -EBADMSG, "the weight '%.*s' is ambiguous",
				   SPAN_QUOTE(field));
			return error_hint(err, "write it as 1234.5: a point, and no grouping");
		}
		skipped_add(&folded->skipped, number, line);
		return 0;
	}
	if (reader_check_weight(weight, err) < 0)
		return error_code(err->code);
	if (is_marked(field))
		folded->reader->document.not_samples =
			"it is one of Smolder's exports, and does not hold CPU samples at 99 Hz";
	if (is_table_row(stack))
		skipped_add(&folded->rows, number, line);
	if (folded->two_weights == folded->stacks++)
		folded->two_weights += parse_weight(take_last_field(&rest), &other);
	return weight == 0 ? 0 : add_stack(folded, stack, weight, err);
}

/* `curl -d @FILE` takes the line ends out, which leaves "main;a 3main;b 2": one absurd stack. */
static bool lost_its_line_ends(struct span text)
{
	const char *end = memchr(text.start, ';', span_length(text));
	size_t root = end ? (size_t)(end + 1 - text.start) : 0;

	if (root < 2 || memchr(text.start, '\n', span_length(text)) ||
	    memchr(text.start, '\r', span_length(text)))
		return false;
	for (const char *at = end; (at = memmem(at, text.end - at, text.start, root)); at += root) {
		struct span before = { text.start, at };
		double weight;

		before.start = at - MIN(span_length(before), 32);
		if (!is_blank(at[-1]) && parse_weight(take_last_field(&before), &weight))
			return true;
	}
	return false;
}

static int read_lines(struct folded *folded, struct error *err)
{
	struct lines lines = lines_over(folded->reader->input);
	struct span line;

	while (lines_next(&lines, &line)) {
		if (reader_spend(folded->reader, 1 + span_length(line) / 8, err) < 0)
			return error_code(err->code);
		if (span_length(line) == 0 || is_comment(span_trim(line)))
			continue;
		if (read_line(folded, line, lines.number, err) < 0)
			return error_wrap(err, "line %zu", lines.number);
	}
	return 0;
}

int folded_read(struct reader *reader, struct error *err)
{
	struct folded folded = { .reader = reader };
	int result;

	if (lost_its_line_ends(reader->input)) {
		error_fill(err, -EBADMSG, "line 1 is many stacks run together, with no line ends");
		return error_hint(err,
				  "send a file with `curl --data-binary @FILE`; -d removes them");
	}
	result = read_lines(&folded, err);
	vec_free(&folded.steps);
	if (result < 0)
		return result;
	/* Any text has a few lines that end in a number. */
	if (2 * (folded.skipped.count + folded.rows.count) > folded.skipped.count + folded.stacks) {
		const struct skipped *bad = folded.skipped.count ? &folded.skipped : &folded.rows;

		error_fill(err, -EBADMSG,
			   "this is not a profile in a known format: line %zu, '%.*s', is not a "
			   "stack and a weight",
			   bad->first_number, SPAN_QUOTE(bad->first));
		return error_hint(err, READABLE_FORMATS);
	}
	if (folded.stacks == 0)
		return error_set(err, -EBADMSG, "the file has only comments and blank lines");
	reader_warn_skipped(reader, &folded.skipped, "with no weight");
	if (folded.two_weights == folded.stacks && folded.stacks > 1) {
		reader->document.not_samples = "every line ends in two of them, as in a diff";
		reader_warn(reader, "every line ends in two numbers, as a diff does: the last is "
				    "the weight, and the other is part of a name");
	}
	return 0;
}
