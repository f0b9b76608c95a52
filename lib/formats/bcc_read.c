/* The text of bcc's `profile` and `offcputime`. Each stack is its frames, leaf first, then
 * "-   COMMAND (PID)", then its weight. */
#include "formats/stack_text.h"

struct bcc {
	struct reader *reader;
	span_vec frames;
	size_t stacks;
	bool in_scheduler; /* every stack so far has been */
	struct skipped skipped;
};

/* Gives the command of a line such as "    -                nginx (812)". */
static bool parse_task(struct span line, struct span *command)
{
	const char *bracket;
	double pid;

	line = span_trim(line);
	if (!span_starts_with(line, "-   ") || !span_ends_with(line, ")"))
		return false;
	bracket = memrchr(line.start, '(', span_length(line));
	if (!bracket || !stack_text_weight((struct span){ bracket + 1, line.end - 1 }, &pid))
		return false;
	*command = span_trim((struct span){ line.start + 1, bracket });
	return true;
}

bool bcc_detect(const struct reader *reader)
{
	struct lines lines = lines_over(span_head(reader->input, KIB(256)));
	struct span line, command;
	double weight;

	if (reader->members.object)
		return false;
	while (lines_next(&lines, &line))
		if (parse_task(line, &command))
			return lines_next(&lines, &line) && stack_text_weight(line, &weight);
	return false;
}

static void read_banner(struct document *document, struct span line)
{
	static const char sampling[] = "Sampling at ";
	double frequency;

	if (span_starts_with(line, "Tracing off-CPU time (us)"))
		document->kind = KIND_OFFCPU;
	if (!span_starts_with(line, sampling))
		return;
	document->kind = KIND_CPU;
	line.start = decimal_scan(line.start + strlen(sampling), line.end, &frequency);
	if (span_starts_with(line, " Hertz") && frequency >= 1 && frequency <= 1e9)
		document->period = (int64_t)((double)SECOND / frequency);
}

static bool is_in_scheduler(const span_vec *frames)
{
	for (size_t i = 0; i < MIN(frames->count, 6); i++)
		if (span_find(frames->items[i], "schedule"))
			return true;
	return false;
}

static int add_stack(struct bcc *bcc, struct span command, double weight, struct error *err)
{
	size_t kernel = stack_text_kernel_depth(bcc->frames.items, bcc->frames.count);
	uint32_t node = PROFILE_ROOT;
	size_t depth = 0, user = kernel;

	for (size_t i = 0; i < bcc->frames.count; i++) {
		if (span_equal(bcc->frames.items[i], "--")) {
			kernel = i;
			user = i + 1;
		}
	}
	bcc->in_scheduler = (bcc->in_scheduler || !bcc->stacks) && is_in_scheduler(&bcc->frames);
	bcc->stacks++;
	vec_reserve(&bcc->frames, 1);
	if (reader_check_weight(weight, err) < 0 ||
	    stack_text_add(bcc->reader, &command, 1, FRAME_LABEL, &node, &depth, err) < 0 ||
	    stack_text_add(bcc->reader, bcc->frames.items + user, bcc->frames.count - user,
			   FRAME_USER, &node, &depth, err) < 0 ||
	    stack_text_add(bcc->reader, bcc->frames.items, kernel, FRAME_KERNEL, &node, &depth,
			   err) < 0)
		return error_code(err->code);
	reader_add(bcc->reader, node, weight, samples_in_count(weight));
	return 0;
}

static int read_line(struct bcc *bcc, struct span line, struct lines *lines, struct error *err)
{
	struct span command;
	double weight;
	int result;

	if (span_length(line) && !is_blank(*line.start)) {
		read_banner(&bcc->reader->document, line);
		if (bcc->stacks)
			skipped_add(&bcc->skipped, lines->number, line);
		return 0;
	}
	if (!parse_task(line, &command)) {
		if (span_length(line))
			vec_push(&bcc->frames, span_trim(line));
		return reader_check_depth(bcc->frames.count, err);
	}
	if (!lines_next(lines, &line) || !stack_text_weight(line, &weight))
		return error_set(err, -EBADMSG, "a stack is not followed by its weight");
	result = add_stack(bcc, command, weight, err);
	bcc->frames.count = 0;
	return result;
}

/* `offcputime` prints microseconds, and in libbpf-tools no banner. Its stacks all end in the
 * scheduler, which those of a CPU profile do not. */
static void choose_unit(const struct bcc *bcc)
{
	struct document *document = &bcc->reader->document;

	if (!document->kind && bcc->in_scheduler)
		document->kind = KIND_OFFCPU;
	if (document->kind != KIND_OFFCPU)
		return;
	profile_set_unit(document->profile, "us");
	vec_for_each(node, &document->profile->nodes)
		node->samples = node->weight > 0;
}

int bcc_read(struct reader *reader, struct error *err)
{
	struct lines lines = lines_over(reader->input);
	struct bcc bcc = { .reader = reader };
	struct span line;
	int result = 0;

	while (result == 0 && lines_next(&lines, &line))
		result = read_line(&bcc, line, &lines, err);
	if (bcc.frames.count && result == 0)
		reader_warn(reader, "the file seems cut short, so its last stack is left out");
	vec_free(&bcc.frames);
	if (result < 0)
		return error_wrap(err, "line %zu", lines.number);
	choose_unit(&bcc);
	reader->document.kinds_inferred = true;
	reader_warn_skipped(reader, &bcc.skipped, "with no frame");
	return 0;
}
