/* What a profile measures: CPU time, waiting, a heap's size. Each is a kind.
 *
 * The kinds that Smolder knows by name are the rows of one table, in kind.c. Any other sample type
 * that a file brings becomes a kind when it is first met. There is one `struct kind` for each name
 * and unit, and it is never freed, so kinds are compared as pointers and shared among threads. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/vec.h"

#define KIND_NAME_MAX 64
#define KIND_UNIT_MAX 31

#define UNIT_NANOSECONDS "ns"
#define UNIT_BYTES	 "bytes"
#define UNIT_COUNT	 "count"

/* The last frame of the `remote` time that went on connecting. */
#define FRAME_CONNECT "[connect]"
/* The part of `rss` that no file backs: heaps and stacks. */
#define FRAME_ANONYMOUS "[anonymous]"

struct kind {
	const char *name;
	const char *unit;
	/* A flow, such as CPU time, is summed over time. A level, such as a heap's size, is
	 * averaged over time, and summed only over label sets. */
	bool level;
	/* A level of which each bucket holds all that there is. Rows weigh it in its unit times
	 * seconds, so sources sum it as they do a flow, and source_read() divides by the time. */
	bool census;
	const char *title; /* "Off-CPU time" */
	/* What one second of it per second is called, such as "cores". May be NULL. */
	const char *rate;
	/* What one of its entries' `events` is called, such as "call". NULL if none are counted. */
	const char *event;
	bool waiting; /* all of it is time spent off the CPU, and has a `wait` label */
	/* Other tools' names for it, separated by spaces. May be NULL. */
	const char *aliases;
	/* Its profile type in Pyroscope's protocol. May be NULL. */
	const char *pyroscope;
	/* Rows of these two kinds count towards this one, beside any rows of its own. */
	const struct kind *parts[2];
};

typedef VEC(const struct kind *) kind_vec;

/* Ends with a row that has no name. */
extern const struct kind known_kinds[];

#define KIND_CPU      (&known_kinds[0])
#define KIND_OFFCPU   (&known_kinds[1])
#define KIND_WALL     (&known_kinds[2])
#define KIND_REMOTE   (&known_kinds[3])
#define KIND_AWAIT    (&known_kinds[4])
#define KIND_HOLDER   (&known_kinds[5])
#define KIND_REQUESTS (&known_kinds[6])
#define KIND_RSS      (&known_kinds[7])

/* The row of the table with this name or alias; NULL if there is none. */
const struct kind *kind_known(const char *name);

/* As kind_known(), for a kind that a capture or a recording can have: cpu, offcpu or wall. */
MUST_CHECK int kind_parse_sampled(const char *text, const struct kind **ret, struct error *err);

/* The kind with this name and unit, made if need be. Time is always in UNIT_NANOSECONDS.
 * -EINVAL for a name or unit that is not a plain word, or a known name with another unit. */
MUST_CHECK int kind_get(const char *name, const char *unit, const struct kind **ret,
			struct error *err);

/* Whether rows of kind `part` count towards `whole`. A NULL `whole` stands for every kind. */
static inline bool kind_includes(const struct kind *whole, const struct kind *part)
{
	return !whole || whole == part || whole->parts[0] == part || whole->parts[1] == part;
}

/* Whether a source averages it over the snapshots of each series. */
static inline bool kind_has_snapshots(const struct kind *kind)
{
	return kind->level && !kind->census;
}

/* What one of its unit weighs in the rows of a bucket of this length. */
static inline double kind_row_scale(const struct kind *kind, int64_t length)
{
	return kind->census ? to_seconds(length) : 1;
}

/* Whether some or all of it is time off the CPU. */
static inline bool kind_has_waits(const struct kind *kind)
{
	return kind && (kind->waiting || kind_includes(kind, KIND_OFFCPU));
}

/* What a profile's weights are in. Things that are counted go by the kind's name, such as
 * "goroutine", because in a profile UNIT_COUNT means samples. */
const char *kind_weight_unit(const struct kind *kind);

/* "sum" or "mean". */
static inline const char *kind_aggregation(const struct kind *kind)
{
	return kind->level ? "mean" : "sum";
}

/* The same in every run and on every host, so it may be stored. */
uint64_t kind_hash(const struct kind *kind);

/* The table's kinds in its order, and then the rest by name. */
int kind_compare(const struct kind *a, const struct kind *b);
