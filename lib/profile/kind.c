#include "profile/kind.h"

#include <pthread.h>

#include "base/map.h"
#include "base/text.h"

/* Kinds are never freed, so there is a limit to how many files can bring. */
#define MAX_OTHER_KINDS 1024

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* The first eight rows are named by the macros in kind.h. */
const struct kind known_kinds[] = {
	{ "cpu", UNIT_NANOSECONDS, .title = "CPU time", .rate = "cores",
	  .aliases = "cpu-time cpu_time cpu-clock task-clock itimer ctimer",
	  .pyroscope = "process_cpu:cpu:nanoseconds:cpu:nanoseconds" },
	{ "offcpu", UNIT_NANOSECONDS, .title = "Off-CPU time", .rate = "threads", .waiting = true,
	  .aliases = "off_cpu off-cpu delay",
	  .pyroscope = "offcpu:offcpu:nanoseconds:offcpu:nanoseconds" },
	{ "wall", UNIT_NANOSECONDS, .title = "Wall time", .rate = "threads",
	  .aliases = "wall-time wall_time", .pyroscope = "wall:wall:nanoseconds:wall:nanoseconds",
	  .parts = { KIND_CPU, KIND_OFFCPU } },
	{ "remote", UNIT_NANOSECONDS, .title = "Remote time", .rate = "calls in flight",
	  .waiting = true, .event = "call" },
	{ "await", UNIT_NANOSECONDS, .title = "Time parked", .rate = "tasks", .waiting = true },
	{ "holder", UNIT_NANOSECONDS, .title = "Lock holders", .rate = "threads" },
	{ "requests", UNIT_COUNT, .title = "Requests served" },
	{ "rss", UNIT_BYTES, .level = true, .census = true, .title = "Resident memory" },
	{ "inuse_space", UNIT_BYTES, .level = true, .title = "Memory in use",
	  .pyroscope = "memory:inuse_space:bytes:space:bytes" },
	{ "inuse_objects", UNIT_COUNT, .level = true, .title = "Objects in use",
	  .pyroscope = "memory:inuse_objects:count:space:bytes" },
	{ "alloc_space", UNIT_BYTES, .title = "Memory allocated",
	  .pyroscope = "memory:alloc_space:bytes:space:bytes" },
	{ "alloc_objects", UNIT_COUNT, .title = "Objects allocated",
	  .pyroscope = "memory:alloc_objects:count:space:bytes" },
	{ "goroutine", UNIT_COUNT, .level = true, .title = "Goroutines", .aliases = "goroutines",
	  .pyroscope = "goroutine:goroutine:count:goroutine:count" },
	{ "goroutineleak", UNIT_COUNT, .level = true, .title = "Leaked goroutines",
	  .aliases = "goroutine_leak" },
	{ "mutex_duration", UNIT_NANOSECONDS, .title = "Mutex delay", .rate = "goroutines",
	  .pyroscope = "mutex:delay:nanoseconds:contentions:count" },
	{ "mutex_count", UNIT_COUNT, .title = "Mutex contentions",
	  .pyroscope = "mutex:contentions:count:contentions:count" },
	{ "block_duration", UNIT_NANOSECONDS, .title = "Time blocked", .rate = "goroutines",
	  .pyroscope = "block:delay:nanoseconds:contentions:count" },
	{ "block_count", UNIT_COUNT, .title = "Blocking events",
	  .pyroscope = "block:contentions:count:contentions:count" },
	{ "pushed_cpu", UNIT_NANOSECONDS, .title = "Pushed CPU time", .rate = "cores" },
	{ "pushed_wall", UNIT_NANOSECONDS, .title = "Pushed wall time", .rate = "threads" },
	{ "lock", UNIT_NANOSECONDS, .title = "Waiting for locks", .rate = "threads",
	  .pyroscope = "mutex:delay:nanoseconds:mutex:count" },
	{ "malloc_space", UNIT_BYTES, .title = "Native memory allocated",
	  .pyroscope = "memory:malloc_bytes:bytes:space:bytes" },
	{ "threadcreate", UNIT_COUNT, .level = true, .title = "Threads created" },
	{},
};

static pthread_mutex_t others_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kind others[MAX_OTHER_KINDS];
static size_t other_count;

const struct kind *kind_known(const char *name)
{
	for (const struct kind *kind = known_kinds; kind->name; kind++)
		if (text_equal(kind->name, name) || text_lists(kind->aliases ?: "", ' ', name))
			return kind;
	return NULL;
}

int kind_parse_sampled(const char *text, const struct kind **ret, struct error *err)
{
	const struct kind *kind = kind_known(text);

	if (kind && kind_includes(KIND_WALL, kind)) {
		*ret = kind;
		return 0;
	}
	error_fill(err, -EINVAL, "'%.80s' is not a kind that can be recorded", text);
	return error_hint(err, "use cpu, offcpu or wall");
}

static int check_word(const char *what, const char *text, size_t longest, struct error *err)
{
	if (*text && strlen(text) <= longest && !text[strspn(text, WORD_CHARACTERS)])
		return 0;
	error_fill(err, -EINVAL, "'%.80s' cannot be the %s of a kind", text, what);
	return error_hint(err, "use up to %zu letters, digits, '_', '-' and '.'", longest);
}

static const struct kind *find_or_add_other(const char *name, const char *unit)
{
	struct kind *kind = others;

	for (; kind < others + other_count; kind++)
		if (text_equal(kind->name, name) && text_equal(kind->unit, unit))
			return kind;
	if (other_count == MAX_OTHER_KINDS)
		return NULL;
	other_count++;
	kind->name = kind->title = xstrdup(name);
	kind->unit = xstrdup(unit);
	kind->level = text_after(name, "inuse_") != NULL;
	return kind;
}

int kind_get(const char *name, const char *unit, const struct kind **ret, struct error *err)
{
	const struct kind *kind = kind_known(name);

	if (check_word("name", name, KIND_NAME_MAX, err) < 0 ||
	    check_word("unit", unit, KIND_UNIT_MAX, err) < 0)
		return -EINVAL;
	if (kind && !text_equal(kind->unit, unit))
		return error_set(err, -EINVAL, "the kind %s is measured in %s, not in %s",
				 kind->name, kind->unit, unit);
	if (!kind) {
		pthread_mutex_lock(&others_lock);
		kind = find_or_add_other(name, unit);
		pthread_mutex_unlock(&others_lock);
	}
	if (!kind)
		return error_set(err, -E2BIG, "there are more than the limit of %d kinds",
				 MAX_OTHER_KINDS);
	*ret = kind;
	return 0;
}

const char *kind_weight_unit(const struct kind *kind)
{
	return text_equal(kind->unit, UNIT_COUNT) ? kind->name : kind->unit;
}

uint64_t kind_hash(const struct kind *kind)
{
	return hash_string(kind->name, hash_string(kind->unit, 0));
}

static size_t row_of(const struct kind *kind)
{
	size_t row = 0;

	while (known_kinds[row].name && &known_kinds[row] != kind)
		row++;
	return row;
}

int kind_compare(const struct kind *a, const struct kind *b)
{
	if (a == b)
		return 0;
	return COMPARE(row_of(a), row_of(b))	?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->unit, b->unit);
}
