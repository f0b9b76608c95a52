/* Java Flight Recorder files, from the JDK and from async-profiler: what their events measure.
 *
 * A recording has several sample types, and one is read at a time. Each chunk is gone through
 * twice: first for the recorder's settings, which say what a sample stands for, then for samples.
 */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "formats/jfr_stacks.h"

/* async-profiler writes an interval of 0 for these defaults. */
#define DEFAULT_CPU_INTERVAL   (10 * MILLISECOND)
#define DEFAULT_WALL_INTERVAL  (50 * MILLISECOND)
#define DEFAULT_ALLOC_INTERVAL 524287

/* In the order in which the default is chosen. */
enum sample_type {
	TYPE_CPU,
	TYPE_COUNTED, /* a hardware event or the like, in async-profiler's `event` */
	TYPE_OFFCPU,
	TYPE_ALLOC_SPACE,
	TYPE_LOCK,
	TYPE_INUSE_SPACE,
	TYPE_MALLOC_SPACE,
	TYPE_ALLOC_OBJECTS,
	TYPE_WALL, /* cpu and offcpu together, so it comes last and is never stored beside them */
	TYPE_COUNT,
};

static const struct {
	const char *name, *unit;
} sample_types[TYPE_COUNT] = {
	[TYPE_CPU] = { "cpu", UNIT_NANOSECONDS },
	[TYPE_COUNTED] = { NULL, UNIT_COUNT },
	[TYPE_OFFCPU] = { "offcpu", UNIT_NANOSECONDS },
	[TYPE_ALLOC_SPACE] = { "alloc_space", UNIT_BYTES },
	[TYPE_LOCK] = { "lock", UNIT_NANOSECONDS },
	[TYPE_INUSE_SPACE] = { "inuse_space", UNIT_BYTES },
	[TYPE_MALLOC_SPACE] = { "malloc_space", UNIT_BYTES },
	[TYPE_ALLOC_OBJECTS] = { "alloc_objects", UNIT_COUNT },
	[TYPE_WALL] = { "wall", UNIT_NANOSECONDS },
};

/* The first pass reads up to EVENT_IN_TLAB, and the second from EVENT_CPU_TIME on. */
enum event {
	EVENT_SETTING = 1,
	EVENT_JVM,
	EVENT_LOST,
	EVENT_CPU_TIME,
	EVENT_IN_TLAB,
	EVENT_OUTSIDE_TLAB,
	EVENT_ALLOCATION,
	EVENT_EXECUTION,
	EVENT_WALL,
	EVENT_MONITOR,
	EVENT_PARK,
	EVENT_LIVE,
	EVENT_MALLOC,
	EVENT_COUNT,
};

static const char *const event_names[EVENT_COUNT] = {
	[EVENT_SETTING] = "jdk.ActiveSetting",
	[EVENT_JVM] = "jdk.JVMInformation",
	[EVENT_LOST] = "jdk.CPUTimeSamplesLost",
	[EVENT_CPU_TIME] = "jdk.CPUTimeSample",
	[EVENT_IN_TLAB] = "jdk.ObjectAllocationInNewTLAB",
	[EVENT_OUTSIDE_TLAB] = "jdk.ObjectAllocationOutsideTLAB",
	[EVENT_ALLOCATION] = "jdk.ObjectAllocationSample",
	[EVENT_EXECUTION] = "jdk.ExecutionSample",
	[EVENT_WALL] = "profiler.WallClockSample",
	[EVENT_MONITOR] = "jdk.JavaMonitorEnter",
	[EVENT_PARK] = "jdk.ThreadPark",
	[EVENT_LIVE] = "profiler.LiveObject",
	[EVENT_MALLOC] = "profiler.Malloc",
};

/* They hold from chunk to chunk until they are stated again. Each number is -1 until then. */
struct settings {
	int64_t period; /* the JDK's */
	uint64_t period_set_at;
	/* async-profiler's */
	char event[KIND_NAME_MAX + 1];
	int64_t interval, wall, alloc;
};

struct jfr_reader {
	struct reader *reader;
	struct jfr_labels labels;
	enum sample_type wanted; /* TYPE_COUNT for none */
	struct buf text;

	/* What a reading of the whole file finds. */
	struct {
		struct settings settings;
		bool has_data[TYPE_COUNT], has_wall_samples;
		bool counts; /* no period was stated, so the weights are counts of samples */
		uint64_t samples, lost;
		int64_t end;
		uint32_t pid;
		size_t unfinished_at;
	} file;

	/* Of the chunk that is being read. */
	struct jfr_chunk *chunk;
	bool has_event[EVENT_COUNT];
	struct jfr_stacks totals, timed;
};

bool jfr_detect(const struct reader *reader)
{
	return span_length(reader->input) >= 4 && memcmp(reader->input.start, JFR_MAGIC, 4) == 0;
}

/* "20 ms", or a bare number; -1 for anything else. */
static int64_t parse_setting(const char *text)
{
	char *unit;
	double number = strtod(text, &unit);

	if (unit == text)
		return -1;
	unit += strspn(unit, " ");
	number *= *unit ? (double)unit_nanoseconds(unit) : 1;
	return number >= 0 && number <= HOUR ? (int64_t)number : -1;
}

static void read_setting(struct jfr_reader *jfr, const struct jfr_record *event)
{
	const struct jfr_type *of = map_pointer(&jfr->chunk->type_index, jfr_number(event, JFR_ID));
	struct settings *settings = &jfr->file.settings;
	AUTO(buf) struct buf value = {};
	const char *name = jfr_text(jfr->chunk, event, JFR_NAME, &jfr->text);
	int64_t number = parse_setting(jfr_text(jfr->chunk, event, JFR_VALUE, &value));

	if (of && text_equal(of->name, "jdk.ActiveRecording") && text_equal(name, "event"))
		snprintf(settings->event, sizeof(settings->event), "%s", buf_text(&value));
	if (of && of->purpose == EVENT_IN_TLAB && text_equal(name, "alloc"))
		settings->alloc = number;
	if (!of || of->purpose != EVENT_EXECUTION)
		return;
	if (text_equal(name, "interval"))
		settings->interval = number;
	if (text_equal(name, "wall"))
		settings->wall = number;
	if (text_equal(name, "period") && number > 0 &&
	    jfr_number(event, JFR_START) >= settings->period_set_at) {
		settings->period = number;
		settings->period_set_at = jfr_number(event, JFR_START);
	}
}

static int survey_event(void *context, const struct jfr_type *type, const struct jfr_record *event,
			UNUSED struct error *err)
{
	struct jfr_reader *jfr = context;

	jfr->has_event[type->purpose] = true;
	if (type->purpose == EVENT_SETTING)
		read_setting(jfr, event);
	if (type->purpose == EVENT_JVM)
		jfr->file.pid = (uint32_t)jfr_number(event, JFR_PID);
	if (type->purpose == EVENT_LOST)
		jfr->file.lost += (uint32_t)jfr_number(event, JFR_LOST);
	return 0;
}

static int add(struct jfr_reader *jfr, enum sample_type type, const struct jfr_record *event,
	       double weight, uint64_t samples, struct error *err)
{
	uint32_t node;

	jfr->file.has_data[type] |= weight != 0;
	if (type != jfr->wanted || weight == 0)
		return 0;
	if (reader_check_weight(weight, err) < 0 ||
	    jfr_stacks_node(&jfr->totals, event, &node, err) < 0)
		return error_code(err->code);
	reader_add(jfr->reader, node, weight, samples);
	jfr->file.samples += samples;
	return 0;
}

static int add_to_capture(struct jfr_reader *jfr, const struct jfr_record *event, double duration,
			  bool waiting, struct error *err)
{
	struct jfr_chunk *chunk = jfr->chunk;
	struct capture *capture = reader_capture(jfr->reader);
	int64_t ticks = (int64_t)(jfr_number(event, JFR_START) - chunk->start_ticks);
	double offset =
		(double)(chunk->start - jfr->reader->document.start) + (double)ticks * chunk->tick;
	struct capture_sample sample = { .offset = (int64_t)CLAMP(offset, 0, READER_MAX_TIME),
					 .duration = (int64_t)CLAMP(duration, 1, DAY),
					 .wait = waiting ? WAIT_OTHER : WAIT_NONE };
	const char *name;
	uint32_t tid;

	if (!capture)
		return 0;
	jfr->timed.profile = capture->stacks;
	if (jfr_stacks_node(&jfr->timed, event, &sample.node, err) < 0)
		return error_code(err->code);
	name = jfr_thread_name(chunk, event, &tid, &jfr->text);
	reader_add_timed(jfr->reader, capture_thread(capture, jfr->file.pid, tid, "java", name),
			 sample);
	return 0;
}

/* `period` is 0 or less if the file has not stated it. */
static int add_time(struct jfr_reader *jfr, enum sample_type type, const struct jfr_record *event,
		    int64_t period, bool waiting, struct error *err)
{
	struct document *document = &jfr->reader->document;
	uint64_t samples =
		jfr_has(event, JFR_SAMPLES) ? (uint32_t)jfr_number(event, JFR_SAMPLES) : 1;
	bool wanted = type == jfr->wanted && samples;

	if (wanted && !jfr->file.samples) {
		jfr->file.counts = period <= 0;
		document->period = MAX(period, 0);
	}
	period = period > 0 ? period : document->period;
	if (!wanted || jfr->file.counts)
		return add(jfr, type, event, (double)samples, samples, err);
	return add(jfr, type, event, (double)samples * (double)period, samples, err) ?:
		       add_to_capture(jfr, event, (double)samples * (double)period, waiting, err);
}

static bool samples_cpu(const struct settings *settings)
{
	return text_lists("cpu cpu-clock ctimer itimer", ' ', settings->event);
}

/* A sample of every thread at each tick of the clock, running or not. */
static int read_wall_sample(struct jfr_reader *jfr, const struct jfr_record *event, bool waiting,
			    struct error *err)
{
	const struct settings *settings = &jfr->file.settings;
	int64_t period = settings->wall >= 0 ? settings->wall : settings->interval;

	period = period ?: DEFAULT_WALL_INTERVAL;
	jfr->file.has_wall_samples = true;
	if (add_time(jfr, TYPE_WALL, event, period, waiting, err) < 0)
		return error_code(err->code);
	/* Where the CPU was sampled too, that is the better measure of it. */
	if (!waiting && samples_cpu(settings))
		return 0;
	return add_time(jfr, waiting ? TYPE_OFFCPU : TYPE_CPU, event, period, waiting, err);
}

/* async-profiler has used this one type of event for CPU time, for wall time and for counters. */
static int read_execution_sample(struct jfr_reader *jfr, enum event type,
				 const struct jfr_record *event, struct error *err)
{
	const struct settings *settings = &jfr->file.settings;
	const char *state = jfr_text(jfr->chunk, event, JFR_STATE, &jfr->text);
	bool waiting = text_equal(state, "STATE_SLEEPING");
	bool by_clock = settings->wall >= 0 || text_equal(settings->event, "wall");

	if (type == EVENT_WALL || (by_clock && !text_equal(state, "STATE_DEFAULT")))
		return read_wall_sample(jfr, event, waiting, err);
	if (samples_cpu(settings))
		return add_time(jfr, TYPE_CPU, event, settings->interval ?: DEFAULT_CPU_INTERVAL,
				false, err);
	if (*settings->event)
		return add(jfr, TYPE_COUNTED, event, (double)MAX(settings->interval, 1), 1, err);
	if (jfr->has_event[EVENT_CPU_TIME])
		return 0;
	return add_time(jfr, waiting ? TYPE_OFFCPU : TYPE_CPU, event, settings->period, waiting,
			err);
}

/* A thread also parks to wait for work, for a future or for a timer. */
static bool parks_for_lock(struct jfr_reader *jfr, const struct jfr_record *event)
{
	struct jfr_record class;
	const char *name;

	jfr_follow(jfr->chunk, event, JFR_PARKED_CLASS, &class);
	name = text_after(jfr_text(jfr->chunk, &class, JFR_NAME, &jfr->text),
			  "java/util/concurrent/");
	return name && (text_after(name, "locks/Reentrant") ||
			text_after(name, "locks/StampedLock") || text_after(name, "Semaphore"));
}

static double signed_number(const struct jfr_record *event, enum jfr_field field)
{
	return (double)MAX((int64_t)jfr_number(event, field), 0);
}

static int read_sample(void *context, const struct jfr_type *type, const struct jfr_record *event,
		       struct error *err)
{
	struct jfr_reader *jfr = context;
	double size = signed_number(event, JFR_ALLOCATION_SIZE), tick = jfr->chunk->tick;
	double bytes = signed_number(event, JFR_TLAB_SIZE) ?: size;

	switch (type->purpose) {
	case EVENT_CPU_TIME:
		return add_time(
			jfr, TYPE_CPU, event,
			llround(fmin(signed_number(event, JFR_SAMPLING_PERIOD) * tick, HOUR)),
			false, err);
	case EVENT_IN_TLAB:
	case EVENT_OUTSIDE_TLAB:
		/* The object that filled a thread's buffer stands for all that the buffer held. */
		return add(jfr, TYPE_ALLOC_SPACE, event, bytes, 1, err) ?:
			       add(jfr, TYPE_ALLOC_OBJECTS, event, size ? rint(bytes / size) : 0, 1,
				   err);
	case EVENT_ALLOCATION:
		/* These are a sample of the two above. */
		if (jfr->has_event[EVENT_IN_TLAB])
			return 0;
		return add(jfr, TYPE_ALLOC_SPACE, event, signed_number(event, JFR_WEIGHT), 1, err);
	case EVENT_PARK:
	case EVENT_MONITOR:
		if (type->purpose == EVENT_PARK && !parks_for_lock(jfr, event))
			return 0;
		return add(jfr, TYPE_LOCK, event, rint(signed_number(event, JFR_DURATION) * tick),
			   1, err);
	case EVENT_LIVE:
		bytes = (double)(jfr->file.settings.alloc ?: DEFAULT_ALLOC_INTERVAL);
		return add(jfr, TYPE_INUSE_SPACE, event, fmax(size, bytes), 1, err);
	case EVENT_MALLOC:
		return add(jfr, TYPE_MALLOC_SPACE, event, signed_number(event, JFR_SIZE), 1, err);
	default:
		return read_execution_sample(jfr, type->purpose, event, err);
	}
}

/* Files that were joined need not be in order of time. */
static void cover(struct jfr_reader *jfr, const struct jfr_chunk *chunk)
{
	struct document *document = &jfr->reader->document;
	int64_t earlier = document->start ? MAX(document->start - chunk->start, 0) : 0;

	if (earlier && document->capture)
		vec_for_each(thread, &document->capture->threads)
			vec_for_each(sample, &thread->samples)
				sample->offset = MIN(sample->offset + earlier, READER_MAX_TIME);
	document->start = document->start && !earlier ? document->start : chunk->start;
	jfr->file.end = MAX(jfr->file.end, chunk->start + chunk->length);
	document->length = MIN(jfr->file.end - document->start, READER_MAX_TIME);
}

static int read_chunk(struct jfr_reader *jfr, struct cursor *file, struct error *err)
{
	struct reader *reader = jfr->reader;
	AUTO(jfr_chunk) struct jfr_chunk chunk = {};
	int result;

	if (jfr_chunk_open(reader, file, &chunk, err) < 0)
		return error_code(err->code);
	vec_for_each(type, &chunk.types)
		for (enum event event = EVENT_SETTING; event < EVENT_COUNT; event++)
			if (text_equal(type->name, event_names[event]))
				type->purpose = event;
	cover(jfr, &chunk);
	memset(jfr->has_event, 0, sizeof(jfr->has_event));
	jfr->file.settings.period_set_at = 0;
	jfr->chunk = &chunk;
	jfr->timed = (struct jfr_stacks){ .chunk = &chunk };
	jfr->totals =
		(struct jfr_stacks){ &chunk, reader->document.profile,
				     .labels = reader->options.detailed ? &jfr->labels : NULL };
	result = jfr_visit(&chunk, EVENT_SETTING, EVENT_IN_TLAB, survey_event, jfr, err) ?:
			 jfr_visit(&chunk, EVENT_CPU_TIME, EVENT_COUNT, read_sample, jfr, err);
	jfr_stacks_free(&jfr->totals);
	jfr_stacks_free(&jfr->timed);
	jfr->chunk = jfr->totals.chunk = jfr->timed.chunk = NULL;
	return result;
}

/* Reads the file for one sample type, in place of whatever was read before. */
static int read_chunks(struct jfr_reader *jfr, enum sample_type wanted, struct error *err)
{
	struct reader *reader = jfr->reader;
	struct document *document = &reader->document;
	struct cursor file = cursor_over(reader->input.start, span_length(reader->input));
	const struct format *format = document->format;

	document_free(document);
	*document = (struct document){ format, .profile = profile_new(UNIT_COUNT) };
	reader->timed_samples = 0;
	jfr->wanted = wanted;
	jfr->file = (__typeof__(jfr->file)){
		.settings = { .period = -1, .interval = -1, .wall = -1, .alloc = -1 }
	};
	while (cursor_left(&file)) {
		size_t offset = cursor_offset(&file);
		int result = read_chunk(jfr, &file, err);

		if (result == -EINPROGRESS && offset) {
			jfr->file.unfinished_at = offset;
			break;
		}
		if (result == -EINPROGRESS) {
			err->code = -EBADMSG;
			return error_hint(err, "stop the recording, or dump it with "
					       "`jcmd PID JFR.dump filename=FILE`");
		}
		if (result < 0)
			return result;
	}
	return 0;
}

static const char *type_name(const struct jfr_reader *jfr, enum sample_type type)
{
	return sample_types[type].name ?: jfr->file.settings.event;
}

static const char *list_types(const struct jfr_reader *jfr, struct buf *out)
{
	out->size = 0;
	for (enum sample_type type = 0; type < TYPE_COUNT; type++)
		if (jfr->file.has_data[type] && type != jfr->wanted)
			buf_printf(out, "%s%s", out->size ? ", " : "", type_name(jfr, type));
	return buf_text(out);
}

static enum sample_type default_type(const struct jfr_reader *jfr)
{
	if (jfr->file.has_wall_samples && !jfr->reader->options.every_type &&
	    !samples_cpu(&jfr->file.settings))
		return TYPE_WALL;
	for (enum sample_type type = 0; type < TYPE_COUNT; type++)
		if (jfr->file.has_data[type])
			return type;
	return TYPE_CPU;
}

static int read_wanted_type(struct jfr_reader *jfr, struct error *err)
{
	const char *asked = jfr->reader->options.sample_type;
	enum sample_type type = asked ? TYPE_COUNTED : TYPE_CPU;

	for (enum sample_type named = 0; asked && named < TYPE_COUNT; named++)
		if (text_equal(asked, sample_types[named].name ?: ""))
			type = named;
	if (read_chunks(jfr, type, err) < 0)
		return error_code(err->code);
	if (!asked)
		return default_type(jfr) == type ? 0 : read_chunks(jfr, default_type(jfr), err);
	if (jfr->file.has_data[type] && text_equal(asked, type_name(jfr, type)))
		return 0;
	jfr->wanted = TYPE_COUNT;
	error_fill(err, -EINVAL, "the file has no sample type '%.80s'", asked);
	return error_hint(err, "it has %s", *list_types(jfr, &jfr->text) ? jfr->text.data : "none");
}

static int describe(struct jfr_reader *jfr, struct error *err)
{
	struct reader *reader = jfr->reader;
	struct document *document = &reader->document;
	const char *name = type_name(jfr, jfr->wanted);

	for (enum sample_type type = 0; type < TYPE_WALL; type++)
		if (jfr->file.has_data[type])
			vec_push(&document->types, xstrdup(type_name(jfr, type)));
	document->type = xstrdup(name);
	if (!reader->options.sample_type && !reader->options.every_type &&
	    *list_types(jfr, &jfr->text))
		reader_warn(reader, "only the sample type %s was read; the file also has %s", name,
			    jfr->text.data);
	if (jfr->file.lost && jfr->wanted == TYPE_CPU)
		reader_warn(reader, "the JVM lost %llu CPU samples, which are left out",
			    (unsigned long long)jfr->file.lost);
	if (jfr->file.unfinished_at)
		reader_warn(reader,
			    "the recorder did not finish the chunk at byte %zu, so the "
			    "file was read only up to there",
			    jfr->file.unfinished_at);
	document->capture_has_waits = jfr->wanted == TYPE_WALL;
	if (document->capture)
		document->capture->frequency = (uint32_t)(SECOND / MAX(document->period, 1));
	return reader_set_type(reader, name,
			       jfr->file.counts ? UNIT_COUNT : sample_types[jfr->wanted].unit, err);
}

int jfr_read(struct reader *reader, struct error *err)
{
	struct jfr_reader jfr = { .reader = reader };
	int result;

	reader->options.every_type |= reader->options.every_jfr_type;
	result = jfr_labels_read(reader, &jfr.labels, err) ?:
			 read_wanted_type(&jfr, err)	   ?:
							     describe(&jfr, err);

	jfr_labels_free(&jfr.labels);
	buf_free(&jfr.text);
	return result;
}
