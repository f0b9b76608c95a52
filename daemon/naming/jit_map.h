/* One process's generated code by address. A newer entry replaces every older one that it overlaps,
 * from the time when it was written. The input is untrusted. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

#define JIT_LATEST INT64_MAX

#define JIT_MAX_NAME 512

/* One entry of a JIT's file. */
struct jit_change {
	uint64_t offset; /* in the file */
	uint64_t start, size;
	uint64_t moved_from; /* if not 0, it takes the name of the code there */
};

struct jit_entry {
	uint64_t start;
	uint32_t size;
	uint32_t age; /* higher is newer */
	const char *name;
	int64_t written;
};

struct jit_replaced {
	struct jit_entry entry;
	int64_t until;
};

struct jit_date {
	uint64_t size;
	int64_t time;
};

/* All zeroes is an empty one. */
struct jit_map {
	VEC(struct jit_entry) entries;
	VEC(struct jit_replaced) replaced; /* for samples from before then */
	VEC(struct jit_date) dates;	   /* of what is yet to be read */
	size_t sorted;	   /* how many entries at the front are in order, with no overlaps */
	size_t live_bytes; /* jit_map_bytes() when it was last compacted */
	uint32_t added;
	struct arena names;
};

/* Says that the file reached this size at this time. What lies past the last date given is taken
 * to be of that date. */
void jit_map_date(struct jit_map *map, uint64_t size, int64_t time);

/* Each change is its four members as varints, and its name as a blob. It holds at most about
 * `max_memory`, by dropping the oldest. */
void jit_map_add(struct jit_map *map, struct cursor changes, size_t max_memory);

/* The name as the JIT wrote it, or NULL. Code may run before its entry is written, so if there was
 * none at that time, it is the first one since. Valid until the next reading. */
const char *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time);

/* Says that no earlier time will be asked for. */
void jit_map_forget_before(struct jit_map *map, int64_t time);

size_t jit_map_bytes(const struct jit_map *map);
void jit_map_free(struct jit_map *map);
DEFINE_AUTO_VALUE(jit_map, jit_map_free);
