/* The hash map: 64-bit keys to 64-bit values, by open addressing. All zeroes is an empty one.
 * A value may hold a pointer, which stays the caller's to free. For a longer key, use hash_bytes().
 */
#pragma once

#include "base/macros.h"

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	/* `capacity` slots, where key 0 means free, then one more for the real key 0. */
	struct map_entry *slots;
	size_t capacity, count;
	bool has_zero;
};

/* NULL if absent. An entry is valid until the next insertion or removal. */
struct map_entry *map_find(const struct map *map, uint64_t key);

/* A hint that the key will be looked up soon. */
void map_expect(const struct map *map, uint64_t key);

/* Finds the key or adds it with value 0. `added` may be NULL. */
__attribute__((returns_nonnull)) struct map_entry *map_insert(struct map *map, uint64_t key,
							      bool *added);

/* Returns whether the key was there. Not for use within map_for_each. */
bool map_remove(struct map *map, uint64_t key);

/* Removes each entry for which `doomed` returns true; it is asked once for each. */
void map_remove_if(struct map *map, bool (*doomed)(struct map_entry *entry, void *context),
		   void *context);

/* The entry after `previous` (the first, given NULL), in no useful order; NULL at the end. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* Empties the map but keeps its memory. */
void map_clear(struct map *map);
void map_free(struct map *map);
DEFINE_AUTO_VALUE(map, map_free);

#define map_for_each(entry, map)                         \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

static inline void *map_pointer(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);

	return entry ? entry->pointer : NULL;
}

static inline size_t map_bytes(const struct map *map)
{
	return map->capacity * sizeof(struct map_entry);
}

/* XXH3. Stable across runs and hosts, so it may be stored. Pass one hash as the next one's seed. */
uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);
uint64_t hash_string(const char *text, uint64_t seed);
