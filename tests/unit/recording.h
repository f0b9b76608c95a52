/* Writes small JFR chunks, with the types and settings that async-profiler writes. The unit tests
 * and the fuzzer share it. */
#pragma once

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define RECORDING_START 1700000000000000000

/* The numbers of the types. */
enum {
	T_LONG = 2,
	T_BOOLEAN,
	T_STRING,
	T_SYMBOL,
	T_CLASS,
	T_METHOD,
	T_FRAME,
	T_STACK,
	T_THREAD,
	T_STATE,
	T_RECORDING,
	T_SETTING,
	T_EXECUTION,
	T_WALL,
	T_IN_TLAB,
	T_PARK,
	T_LIVE,
	T_LOOP,
	T_END,
};

/* The stacks and the states in each chunk's pools. */
enum { STACK_JAVA = 1, STACK_NATIVE, STACK_CUT, STACK_MISSING };
enum { STATE_DEFAULT, STATE_RUNNABLE, STATE_SLEEPING };

struct recorded_field {
	const char *name;
	int type;
	const char *attribute, *value;
};

#define PLAIN(name, type)               \
	{                               \
		name, type, "label", "" \
	}
#define CONSTANT(name, type)                       \
	{                                          \
		name, type, "constantPool", "true" \
	}
#define SAMPLE_FIELDS                                                  \
	PLAIN("startTime", T_LONG), CONSTANT("eventThread", T_THREAD), \
		CONSTANT("stackTrace", T_STACK)

static const struct {
	const char *name;
	struct recorded_field fields[7];
} recorded_types[T_END] = {
	[T_LONG] = { .name = "long" },
	[T_BOOLEAN] = { .name = "boolean" },
	[T_STRING] = { .name = "java.lang.String" },
	[T_SYMBOL] = { "jdk.types.Symbol", { PLAIN("string", T_STRING) } },
	[T_CLASS] = { "java.lang.Class", { CONSTANT("name", T_SYMBOL) } },
	[T_METHOD] = { "jdk.types.Method",
		       { CONSTANT("type", T_CLASS), CONSTANT("name", T_SYMBOL),
			 CONSTANT("descriptor", T_SYMBOL) } },
	[T_FRAME] = { "jdk.types.StackFrame",
		      { CONSTANT("method", T_METHOD), PLAIN("lineNumber", T_LONG) } },
	[T_STACK] = { "jdk.types.StackTrace",
		      { PLAIN("truncated", T_BOOLEAN), { "frames", T_FRAME, "dimension", "1" } } },
	[T_THREAD] = { "java.lang.Thread",
		       { PLAIN("osThreadId", T_LONG), PLAIN("javaName", T_STRING) } },
	[T_STATE] = { "jdk.types.ThreadState", { PLAIN("name", T_STRING) } },
	[T_RECORDING] = { .name = "jdk.ActiveRecording" },
	[T_SETTING] = { "jdk.ActiveSetting",
			{ PLAIN("id", T_LONG), PLAIN("name", T_STRING),
			  PLAIN("value", T_STRING) } },
	[T_EXECUTION] = { "jdk.ExecutionSample",
			  { SAMPLE_FIELDS, CONSTANT("state", T_STATE),
			    PLAIN("contextId", T_LONG) } },
	[T_WALL] = { "profiler.WallClockSample",
		     { SAMPLE_FIELDS, CONSTANT("state", T_STATE), PLAIN("samples", T_LONG) } },
	[T_IN_TLAB] = { "jdk.ObjectAllocationInNewTLAB",
			{ SAMPLE_FIELDS, PLAIN("allocationSize", T_LONG),
			  PLAIN("tlabSize", T_LONG) } },
	[T_PARK] = { "jdk.ThreadPark",
		     { SAMPLE_FIELDS, PLAIN("duration", T_LONG),
		       CONSTANT("parkedClass", T_CLASS) } },
	[T_LIVE] = { "profiler.LiveObject", { SAMPLE_FIELDS, PLAIN("allocationSize", T_LONG) } },
	[T_LOOP] = { "profiler.Malloc", { PLAIN("itself", T_LOOP) } },
};

/* Each class has the number of its name here. */
enum { CLASS_CART = 1, CLASS_LAMBDA, CLASS_LIBC, CLASS_LOCK };

static const char *const recorded_symbols[] = {
	"",
	"com/shop/Cart",
	"com/shop/Cart$$Lambda$14.0x0000000800c01000",
	"/lib/libc.so.6",
	"java/util/concurrent/locks/ReentrantLock$NonfairSync",
	"lambda$total$3",
	"run",
	"write",
	"ksys_write",
	"()V",
	"()L;",
	"(Lk;)L;",
};

/* By `shape`: 'n' takes an int, 's' a string, and 'w' one that is written as 16-bit units. */
static inline void put_values(struct buf *out, const char *shape, ...)
{
	va_list values;

	va_start(values, shape);
	for (; *shape; shape++) {
		const char *text = *shape == 'n' ? NULL : va_arg(values, const char *);
		const uint16_t *units = (const void *)text;
		size_t length = 0;

		if (!text) {
			buf_add_varint(out, va_arg(values, unsigned int));
		} else if (*shape == 's') {
			buf_add_char(out, 3);
			buf_add_blob(out, text, strlen(text));
		} else {
			while (units[length])
				length++;
			buf_add_char(out, 4);
			buf_add_varint(out, length);
			while (length--)
				buf_add_varint(out, *units++);
		}
	}
	va_end(values);
}

/* Its size takes three bytes whatever it is, as a recorder that fills it in later would have it. */
static inline void put_event(struct buf *out, struct buf *body)
{
	size_t size = body->size + 3;

	buf_add(out, (uint8_t[]){ size | 0x80, size >> 7 | 0x80, size >> 14 }, 3);
	buf_add(out, body->data, body->size);
	buf_free(body);
}

static inline void record_setting(struct buf *events, int of, const char *name, const char *value)
{
	struct buf body = {};

	put_values(&body, "nnss", T_SETTING, of, name, value);
	put_event(events, &body);
}

/* `first` and `second` are the fields that follow the stack. A tick is a microsecond. */
static inline void record_sample(struct buf *events, int type, int tick, int stack, int first,
				 int second)
{
	struct buf body = {};

	put_values(&body, "nnnnnn", type, tick, 1, stack, first, second);
	put_event(events, &body);
}

struct recorded_metadata {
	struct buf strings, elements;
	int count;
};

static inline void put_word(struct recorded_metadata *metadata, const char *word)
{
	put_values(&metadata->strings, "s", word);
	buf_add_varint(&metadata->elements, metadata->count++);
}

static inline void put_element(struct recorded_metadata *metadata, const char *tag,
			       struct recorded_field what, int children)
{
	char number[12];

	snprintf(number, sizeof(number), "%d", what.type);
	put_word(metadata, tag);
	buf_add_varint(&metadata->elements, 3);

	const char *words[] = { "name", what.name,	*tag == 'c' ? "id" : "class",
				number, what.attribute, what.value };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put_word(metadata, words[i]);
	buf_add_varint(&metadata->elements, children);
}

static inline void put_metadata(struct buf *out)
{
	struct recorded_metadata metadata = {};
	struct buf body = {};

	put_element(&metadata, "root", (struct recorded_field)PLAIN("", 0), T_END - T_LONG);
	for (int type = T_LONG; type < T_END; type++) {
		int count = 0;

		while (recorded_types[type].fields[count].name)
			count++;
		put_element(&metadata, "class",
			    (struct recorded_field)PLAIN(recorded_types[type].name, type), count);
		for (int i = 0; i < count; i++)
			put_element(&metadata, "field", recorded_types[type].fields[i], 0);
	}
	put_values(&body, "nnnnn", 0, 0, 0, 0, metadata.count);
	buf_add(&body, metadata.strings.data, metadata.strings.size);
	buf_add(&body, metadata.elements.data, metadata.elements.size);
	buf_free(&metadata.strings);
	buf_free(&metadata.elements);
	put_event(out, &body);
}

static inline void put_constants(struct buf *out)
{
	struct buf body = {};

	put_values(&body, "nnnnnn", 1, 0, 0, 0, 0, 6);
	put_values(&body, "nn", T_CLASS, CLASS_LOCK);
	for (int i = CLASS_CART; i <= CLASS_LOCK; i++)
		put_values(&body, "nn", i, i);
	/* Each method has its class, name and signature. */
	put_values(&body, "nn", T_METHOD, 4);
	put_values(&body, "nnnn", 1, CLASS_CART, 5, 9);
	put_values(&body, "nnnn", 2, CLASS_LAMBDA, 6, 9);
	put_values(&body, "nnnn", 3, CLASS_LIBC, 7, 10);
	put_values(&body, "nnnn", 4, 0, 8, 11);
	/* Each stack says if it is cut, counts its frames, and lists their methods and lines. */
	put_values(&body, "nn", T_STACK, 3);
	put_values(&body, "nnnnnnn", STACK_JAVA, false, 2, 1, 12, 2, 0);
	put_values(&body, "nnnnnnnnn", STACK_NATIVE, false, 3, 4, 0, 3, 0, 1, 13);
	put_values(&body, "nnnnn", STACK_CUT, true, 1, 1, 12);
	put_values(&body, "nn", T_SYMBOL, (int)ARRAY_SIZE(recorded_symbols));
	for (int i = 0; i < (int)ARRAY_SIZE(recorded_symbols); i++)
		put_values(&body, "ns", i, recorded_symbols[i]);
	put_values(&body, "nnnnw", T_THREAD, 1, 1, 815, (const char *)u"café \U0001f600");
	put_values(&body, "nnnsnsns", T_STATE, 3, STATE_DEFAULT, "STATE_DEFAULT", STATE_RUNNABLE,
		   "STATE_RUNNABLE", STATE_SLEEPING, "STATE_SLEEPING");
	put_event(out, &body);
}

/* Appends a chunk of ten seconds that holds the events, and frees those. */
static inline void record_chunk(struct buf *file, struct buf *events, int start_second)
{
	size_t constants = 68 + events->size, metadata;

	put_constants(events);
	metadata = 68 + events->size;
	put_metadata(events);

	uint64_t header[] = { 68 + events->size,
			      constants,
			      metadata,
			      RECORDING_START + start_second * 1000000000LL,
			      10000000000,
			      0,
			      1000000 };

	buf_add(file, "FLR\0\0\2\0\0", 8);
	for (size_t i = 0; i < ARRAY_SIZE(header); i++)
		buf_add(file, &(uint64_t){ htobe64(header[i]) }, 8);
	buf_add(file, "\0\0\0\1", 4);
	buf_add(file, events->data, events->size);
	buf_free(events);
}

/* A chunk from `asprof -e cpu -i 5ms --wall 20ms --alloc 1000 --live --lock`. */
static inline void record_everything(struct buf *file, int start_second)
{
	struct buf events = {};

	record_setting(&events, T_RECORDING, "event", "cpu");
	record_setting(&events, T_EXECUTION, "interval", "5000000");
	record_setting(&events, T_EXECUTION, "wall", "20000000");
	record_setting(&events, T_IN_TLAB, "alloc", "1000");
	record_sample(&events, T_EXECUTION, 100, STACK_JAVA, STATE_DEFAULT, 7);
	record_sample(&events, T_EXECUTION, 6000, STACK_NATIVE, STATE_DEFAULT, 0);
	record_sample(&events, T_EXECUTION, 12000, STACK_CUT, STATE_DEFAULT, 0);
	record_sample(&events, T_EXECUTION, 18000, STACK_MISSING, STATE_DEFAULT, 0);
	record_sample(&events, T_WALL, 100, STACK_JAVA, STATE_RUNNABLE, 1);
	record_sample(&events, T_WALL, 30000, STACK_NATIVE, STATE_SLEEPING, 9);
	record_sample(&events, T_IN_TLAB, 100, STACK_JAVA, 40, 1000);
	record_sample(&events, T_PARK, 100, STACK_JAVA, 300, CLASS_LOCK);
	record_sample(&events, T_PARK, 900, STACK_JAVA, 5000, CLASS_CART);
	record_sample(&events, T_LIVE, 100, STACK_JAVA, 40, 0);
	record_chunk(file, &events, start_second);
}

/* Pyroscope's labels: context 7 has string 1, "route", set to string 2, "/cart". */
#define RECORDED_LABELS                                    \
	"\x0a\x0a\x08\x07\x12\x06\x0a\x04\x08\x01\x10\x02" \
	"\x12\x09\x08\x01\x12\x05route\x12\x09\x08\x02\x12\x05/cart"
