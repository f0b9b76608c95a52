/* `perf script` text: a header for each sample, then its frames, leaf first, then a blank line. */
#include "base/text.h"
#include "formats/perf_line.h"

#define SURVEY_SIZE	 KIB(256)
#define MAX_OTHER_EVENTS 16

struct other_event {
	struct span name;
	size_t samples;
};

struct perf {
	struct reader *reader;
	struct profile *profile;
	bool has_ids, has_modules, has_chains;

	/* The sample being read. */
	enum { BETWEEN_SAMPLES, IN_SAMPLE, IN_UNWANTED_SAMPLE } state;
	struct perf_header header;
	bool headless;
	id_vec frames;

	/* From the first sample that counts. */
	size_t samples;
	struct span event;
	bool has_periods, is_clock;

	struct other_event others[MAX_OTHER_EVENTS];
	struct skipped skipped;
	size_t lost_records;
	struct buf name, module;
};

static bool is_indented(struct span line)
{
	return span_length(line) && is_blank(*line.start);
}

/* Text that was pasted or trimmed has lost its indentation. */
static bool parse_bare_frame(struct span line, bool has_modules, struct perf_frame *frame)
{
	struct perf_header header;

	if (is_indented(line) || !perf_parse_frame(line, has_modules, frame) ||
	    span_length(frame->address) < 3 || !span_length(frame->symbol))
		return false;
	header = perf_parse_header(line, true);
	return header.time < 0 && !header.certain && !(header.has_id && span_length(header.event));
}

static bool is_bare_frame(struct span line)
{
	struct perf_frame frame;

	return parse_bare_frame(line, false, &frame) && span_length(frame.module);
}

static bool is_frame_line(struct span line)
{
	struct perf_frame frame;

	return is_indented(line) ? perf_parse_frame(line, false, &frame) : is_bare_frame(line);
}

static bool frame_is_next(struct lines lines)
{
	struct span line;

	return lines_next(&lines, &line) && is_frame_line(line);
}

/* One that could not be folded text, which has no tab before an address and ends in a number. */
static bool is_plainly_frame(struct span line)
{
	struct perf_frame frame;

	return is_indented(line) && perf_parse_frame(line, false, &frame) &&
	       (span_length(frame.module) ||
		(span_length(frame.symbol) && frame.address.end - line.start > 16));
}

static bool is_plainly_header(struct span line)
{
	struct perf_header header = perf_parse_header(line, true);
	struct perf_frame frame;

	if (span_find(header.command, ";") || *line.start == '#')
		return false;
	return header.certain || (header.has_id && span_length(header.event) &&
				  perf_parse_header_frame(&header, &frame));
}

bool perf_detect(const struct reader *reader)
{
	struct lines lines = lines_over(span_head(reader->input, MIB(1)));
	struct span line;

	if (reader->members.object || memchr(lines.rest.start, '\0', span_length(lines.rest)))
		return false;
	for (int looked = 0; looked < 40 && lines_next(&lines, &line);) {
		if (span_length(line) == 0 || *line.start == '#')
			continue;
		if (is_plainly_frame(line) || is_bare_frame(line) || is_plainly_header(line))
			return true;
		looked++;
	}
	return false;
}

/* One header with no id shows that there is no such field, and that "worker 2" is a name. */
static bool survey_ids(struct span input)
{
	struct lines lines = lines_over(span_head(input, SURVEY_SIZE));
	struct span line;
	long balance = 0;

	while (lines_next(&lines, &line)) {
		struct perf_header header;

		if (span_length(line) == 0 || *line.start == '#' || *line.start == '\t' ||
		    is_bare_frame(line))
			continue;
		header = perf_parse_header(line, true);
		if (header.certain && !header.has_id)
			return false;
		if (!is_indented(line) && frame_is_next(lines))
			balance += header.has_id ? 1 : -1;
	}
	return balance >= 0;
}

/* A call chain is indented by a tab, and ends with a blank line. */
static bool survey_chains(struct span input)
{
	struct lines lines = lines_over(span_head(input, SURVEY_SIZE));
	struct span line;

	while (lines_next(&lines, &line))
		if (span_length(lines.rest) && (span_length(line) == 0 || *line.start == '\t'))
			return true;
	return false;
}

/* "cycles" from "cycles:u", "cpu/cycles/P" or "cycles/freq=99/"; "sched:sched_switch" as it is. */
static struct span event_base(struct span event)
{
	const char *slash = span_find(event, "/");
	const char *colon;

	if (slash) {
		struct span inner = { slash + 1, slash + 1 };

		while (inner.end < event.end && !strchr("/,=", *inner.end))
			inner.end++;
		if (span_length(inner) && inner.end < event.end && *inner.end != '=')
			event = inner;
		else
			event.end = slash;
	}
	colon = memrchr(event.start, ':', span_length(event));
	for (const char *at = colon; at && ++at <= event.end;) {
		if (at == event.end)
			event.end = colon;
		else if (!strchr("ukhIGHpPSDWebR", *at))
			break;
	}
	return event;
}

/* Samples of a clock, or of cycles with no period, are CPU time. Any other event is a kind. */
static int choose_unit(struct perf *perf, struct error *err)
{
	struct span base = event_base(perf->event);
	bool clock = span_equal(base, "cpu-clock") || span_equal(base, "task-clock");
	bool steady = clock || span_length(base) == 0 || span_ends_with(base, "cycles");
	AUTO_FREE char *name = xstrndup(base.start, span_length(base));

	perf->is_clock = clock && perf->has_periods;
	if (perf->is_clock && perf->header.period <= (double)HOUR)
		perf->reader->document.period = (int64_t)perf->header.period;
	if (clock || (steady && !perf->has_periods))
		return reader_set_type(perf->reader, KIND_CPU->name,
				       perf->is_clock ? UNIT_NANOSECONDS : UNIT_COUNT, err);
	return reader_set_type(perf->reader, *name && !unit_nanoseconds(name) ? name : "events",
			       UNIT_COUNT, err);
}

/* A CPU with two types of core counts one event on each: cpu_core/cycles/ and cpu_atom/cycles/. */
static bool same_event(struct span a, struct span b)
{
	const char *in_a = span_find(a, "/"), *in_b = span_find(b, "/");

	if (in_a && in_b && span_same(event_base(a), event_base(b)))
		return span_same((struct span){ in_a, a.end }, (struct span){ in_b, b.end });
	return span_same(a, b);
}

static void count_other_event(struct perf *perf, struct span name)
{
	for (size_t i = 0; i < MAX_OTHER_EVENTS; i++) {
		struct other_event *other = &perf->others[i];

		if (other->samples == 0 || span_same(other->name, name)) {
			other->name = name;
			other->samples++;
			return;
		}
	}
}

static bool is_wanted(struct perf *perf, struct span event)
{
	const char *asked = perf->reader->options.sample_type;

	if (perf->samples)
		return asked && span_equal(perf->event, asked) && strchr(asked, '/') ?
			       span_same(event, perf->event) :
			       same_event(event, perf->event);
	return !asked || span_equal(event, asked) || span_equal(event_base(event), asked);
}

static const char *as_text(struct buf *buf, struct span span)
{
	buf->size = 0;
	buf_add(buf, span.start, span_length(span));
	return buf_text(buf);
}

static int add_frame(struct perf *perf, const struct perf_frame *line, struct error *err)
{
	struct frame frame = { .kind = perf_frame_kind(line) };
	bool nameless = span_length(line->symbol) == 0 || span_equal(line->symbol, FRAME_UNKNOWN);

	if (reader_check_name(MAX(span_length(line->symbol), span_length(line->module)), err) < 0 ||
	    reader_check_depth(perf->frames.count + 2, err) < 0)
		return error_code(err->code);
	perf->has_modules |= span_length(line->module) > 0;
	if (span_length(line->module) && !span_equal(line->module, FRAME_UNKNOWN))
		frame.module = path_base(as_text(&perf->module, line->module));
	if (!nameless) {
		frame.name = as_text(&perf->name, line->symbol);
	} else if (frame.module && *frame.module && *frame.module != '[') {
		perf->name.size = 0;
		buf_printf(&perf->name, "[%s]", frame.module);
		frame.name = buf_text(&perf->name);
	} else {
		frame.name = frame.module && *frame.module ? frame.module : FRAME_UNKNOWN;
	}
	vec_push(&perf->frames, profile_frame(perf->profile, &frame));
	return 0;
}

static void add_timed(struct perf *perf, uint32_t node)
{
	const struct perf_header *header = &perf->header;
	struct capture *capture = reader_capture(perf->reader);
	const char *command = as_text(&perf->module, span_head(header->command, 256));
	struct capture_sample sample = { .offset = header->time, .node = node };

	if (!capture)
		return;
	as_text(&perf->name, span_head(header->command, 256));
	/* Every CPU's idle task has the id 0. */
	if (header->has_id && header->tid == 0 && header->cpu >= 0)
		buf_printf(&perf->name, "/%d", header->cpu);
	if (perf->is_clock)
		sample.duration = (int64_t)CLAMP(header->period, 1, (double)HOUR);
	reader_add_timed(
		perf->reader,
		capture_thread(capture, header->pid, header->tid, command, buf_text(&perf->name)),
		sample);
}

static int end_sample(struct perf *perf, struct error *err)
{
	const struct perf_header *header = &perf->header;
	double weight = perf->has_periods ? MAX(header->period, 0) : 1;
	bool wanted = perf->state == IN_SAMPLE;
	uint32_t node = PROFILE_ROOT;
	struct perf_frame only;

	perf->state = BETWEEN_SAMPLES;
	if (!wanted)
		return 0;
	if (perf->frames.count == 0 && perf_parse_header_frame(header, &only) &&
	    add_frame(perf, &only, err) < 0)
		return error_code(err->code);
	if (reader_check_name(span_length(header->command), err) < 0)
		return error_code(err->code);
	if (span_length(header->command))
		vec_push(&perf->frames,
			 profile_frame_named(perf->profile, header->command.start,
					     span_length(header->command), FRAME_LABEL));
	while (perf->frames.count)
		node = profile_child(perf->profile, node, vec_pop(&perf->frames));
	node = reader_add(perf->reader, node, weight, 1);
	if (header->time >= 0 && weight > 0)
		add_timed(perf, node);
	return 0;
}

static int begin_sample(struct perf *perf, const struct perf_header *header, struct error *err)
{
	if (end_sample(perf, err) < 0)
		return error_code(err->code);
	perf->header = *header;
	perf->headless = false;
	perf->state = IN_UNWANTED_SAMPLE;
	if (span_starts_with(header->event, "PERF_RECORD_")) {
		perf->lost_records += span_starts_with(header->event, "PERF_RECORD_LOST");
		return 0;
	}
	if (!is_wanted(perf, header->event)) {
		count_other_event(perf, header->event);
		return 0;
	}
	perf->state = IN_SAMPLE;
	if (perf->samples++ == 0) {
		perf->event = header->event;
		perf->has_periods = header->period >= 0;
		if (choose_unit(perf, err) < 0)
			return error_code(err->code);
	}
	if (perf->has_periods != (header->period >= 0)) {
		error_fill(err, -EBADMSG, "this sample has %s period, unlike the first",
			   perf->has_periods ? "no" : "a");
		return error_hint(err, "print the whole file with one `perf script` command");
	}
	return 0;
}

/* With -F +srcline, a frame's next line says where it is, and whether it was inlined. */
static void read_source_line(struct perf *perf, struct span line)
{
	struct frame frame;

	if (perf->state != IN_SAMPLE || !perf->frames.count || !span_ends_with(line, " (inlined)"))
		return;
	frame = perf->profile->frames.items[vec_last(&perf->frames)];
	frame.kind = FRAME_INLINED;
	vec_last(&perf->frames) = profile_frame(perf->profile, &frame);
}

static int read_frame(struct perf *perf, const struct perf_frame *frame, struct error *err)
{
	/* With only frames' fields there are no headers. With no call chains either, each
	 * frame is a sample. */
	if (perf->state == BETWEEN_SAMPLES || (perf->headless && !perf->has_chains)) {
		struct span none = { frame->address.start, frame->address.start };
		struct perf_header header = perf_parse_header(none, false);

		if (begin_sample(perf, &header, err) < 0)
			return error_code(err->code);
		perf->headless = true;
	}
	return perf->state == IN_SAMPLE ? add_frame(perf, frame, err) : 0;
}

/* Without call chains, perf indents headers too, and a command such as "dd" is also an address. */
static bool is_header(const struct perf *perf, const struct perf_header *header, struct span line,
		      const struct lines *lines)
{
	struct perf_frame frame;

	if (header->certain)
		return true;
	if (*line.start == '#')
		return false;
	if (span_length(header->event) && (header->has_id || header->period >= 0))
		return !is_frame_line(line) || !span_length(header->rest) ||
		       perf_parse_header_frame(header, &frame);
	if (is_frame_line(line) && (perf->state != BETWEEN_SAMPLES || is_plainly_frame(line)))
		return false;
	return header->time >= 0 ||
	       ((perf->state == BETWEEN_SAMPLES || !is_indented(line)) && frame_is_next(*lines));
}

static int read_line(struct perf *perf, struct span line, const struct lines *lines,
		     struct error *err)
{
	struct perf_header header;
	struct perf_frame frame;

	/* A sample's frames may be parted from it by a line that other fields left empty. */
	if (span_length(line) == 0)
		return perf->frames.count == 0 && span_length(perf->header.event) &&
				       frame_is_next(*lines) ?
			       0 :
			       end_sample(perf, err);
	if (*line.start == '\t' && perf_parse_frame(line, perf->has_modules, &frame))
		return read_frame(perf, &frame, err);
	if (parse_bare_frame(line, perf->has_modules, &frame) &&
	    (span_length(frame.module) ||
	     (perf->state != BETWEEN_SAMPLES && span_length(frame.address) >= 6)))
		return read_frame(perf, &frame, err);
	header = perf_parse_header(line, perf->has_ids);
	if (is_header(perf, &header, line, lines))
		return begin_sample(perf, &header, err);
	if (is_indented(line) && perf_parse_frame(line, perf->has_modules, &frame))
		return read_frame(perf, &frame, err);
	if (is_indented(line) && perf->state != BETWEEN_SAMPLES)
		read_source_line(perf, line);
	else if (*line.start != '#')
		skipped_add(&perf->skipped, lines->number, line);
	return 0;
}

static bool is_cut_frame(const struct perf *perf, struct span line)
{
	return perf->has_modules && span_length(line) && *line.start == '\t' && line.end[-1] != ')';
}

static int read_lines(struct perf *perf, struct error *err)
{
	struct lines lines = lines_over(perf->reader->input);
	struct span line;

	while (lines_next(&lines, &line)) {
		if (reader_spend(perf->reader, 1 + span_length(line) / 64, err) < 0)
			return error_code(err->code);
		if (read_line(perf, line, &lines, err) < 0)
			return error_wrap(err, "line %zu", lines.number);
		if (line.end == perf->reader->input.end && is_cut_frame(perf, line))
			reader_warn(perf->reader,
				    "the file seems cut short in line %zu, so its last stack is "
				    "incomplete",
				    lines.number);
	}
	return end_sample(perf, err) < 0 ? error_wrap(err, "line %zu", lines.number) : 0;
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median time between a thread's samples, which is the period where threads are busy. */
static int64_t usual_gap(const struct capture *capture)
{
	AUTO_FREE VEC(int64_t) gaps = {};

	vec_for_each(thread, &capture->threads)
		for (size_t i = 1; i < thread->samples.count; i++)
			vec_push(&gaps, thread->samples.items[i].offset -
						thread->samples.items[i - 1].offset);
	vec_sort(&gaps, by_value);
	return gaps.count ? CLAMP(gaps.items[gaps.count / 2], 1, SECOND) : MILLISECOND;
}

/* perf's clock counts from boot, so only differences mean anything. */
static void settle_times(const struct perf *perf, struct capture *capture)
{
	int64_t first = INT64_MAX;
	int64_t period = perf->reader->document.period;

	capture_finish(capture);
	capture->length = 0;
	period = period ?: usual_gap(capture);
	capture->frequency = (uint32_t)((SECOND + period / 2) / period);
	vec_for_each(thread, &capture->threads)
		first = MIN(first, thread->samples.items[0].offset);
	vec_for_each(thread, &capture->threads) {
		vec_for_each(sample, &thread->samples) {
			bool last = sample == &vec_last(&thread->samples);

			if (sample->duration == 0)
				sample->duration =
					last ? period :
					       CLAMP(sample[1].offset - sample->offset, 1, period);
			sample->offset -= first;
		}
	}
}

static int report(struct perf *perf, struct error *err)
{
	const char *asked = perf->reader->options.sample_type;
	AUTO(buf) struct buf others = {};

	for (size_t i = 0; i < MAX_OTHER_EVENTS && perf->others[i].samples; i++)
		buf_printf(&others, "%s%.*s (%zu)", i ? ", " : "", SPAN_QUOTE(perf->others[i].name),
			   perf->others[i].samples);
	if (perf->samples == 0 && others.size) {
		error_fill(err, -EINVAL, "the file has no samples of '%s'", asked);
		return error_hint(err, "it has %s", buf_text(&others));
	}
	if (others.size && !asked)
		reader_warn(perf->reader,
			    "only the event %.*s was read; samples of others were left out: %s",
			    SPAN_QUOTE(perf->event), buf_text(&others));
	if (perf->lost_records)
		reader_warn(perf->reader, "perf lost samples %zu times while it recorded",
			    perf->lost_records);
	reader_warn_skipped(perf->reader, &perf->skipped, "with no sample or frame");
	return 0;
}

int perf_read(struct reader *reader, struct error *err)
{
	struct perf perf = { .reader = reader,
			     .profile = reader->document.profile,
			     .has_ids = survey_ids(reader->input),
			     .has_chains = survey_chains(reader->input) };
	int result = read_lines(&perf, err);

	vec_free(&perf.frames);
	buf_free(&perf.name);
	buf_free(&perf.module);
	if (result < 0)
		return result;
	reader->document.kinds_inferred = true;
	if (reader->document.capture)
		settle_times(&perf, reader->document.capture);
	return report(&perf, err);
}
