#include "base/map.h"

#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "base/alloc.h"

#define GROW_LOOKAHEAD 16
#define HUGE_PAGE      MIB(2)

static size_t home(const struct map *map, uint64_t key)
{
	/* The capacity is mixed in: copying one map into another in slot order would cluster. */
	key = (key ^ (key >> 32) ^ map->capacity) * 0x9e3779b97f4a7c15ULL;
	key = (key ^ (key >> 29)) * 0xbf58476d1ce4e5b9ULL;
	return (key >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t at;

	if (key == 0)
		return &map->slots[map->capacity];
	at = home(map, key);
	while (map->slots[at].key != 0 && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static bool in_use(const struct map *map, const struct map_entry *slot)
{
	return slot == &map->slots[map->capacity] ? map->has_zero : slot->key != 0;
}

/* A table is used all over at once. So huge pages waste nothing in a large one, and spare it a
 * fault for each small page and most misses of the TLB. */
static struct map_entry *new_slots(size_t count)
{
	struct map_entry *slots = xcalloc(count, sizeof(*slots));
	size_t size = count * sizeof(*slots);
	size_t ahead = -(uintptr_t)slots % HUGE_PAGE;

	if (size >= 2 * HUGE_PAGE)
		madvise((char *)slots + ahead, (size - ahead) / HUGE_PAGE * HUGE_PAGE,
			MADV_HUGEPAGE);
	return slots;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(old.capacity * 2, 16);
	map->slots = new_slots(map->capacity + 1);
	for (size_t at = 0; old.slots && at <= old.capacity; at++) {
		/* Entries land all over the new table, so their places are fetched ahead. */
		if (at + GROW_LOOKAHEAD < old.capacity)
			map_expect(map, old.slots[at + GROW_LOOKAHEAD].key);
		if (in_use(&old, &old.slots[at]))
			*probe(map, old.slots[at].key) = old.slots[at];
	}
	free(old.slots);
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *slot;

	if (!map->slots)
		return NULL;
	slot = probe(map, key);
	return in_use(map, slot) ? slot : NULL;
}

void map_expect(const struct map *map, uint64_t key)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[home(map, key)]);
}

struct map_entry *map_insert(struct map *map, uint64_t key, bool *added)
{
	struct map_entry *slot;
	bool fresh;

	if (!map->slots || map->count * 4 >= map->capacity * 3)
		grow(map);
	slot = probe(map, key);
	fresh = !in_use(map, slot);
	if (fresh) {
		*slot = (struct map_entry){ .key = key };
		map->has_zero |= key == 0;
		map->count++;
	}
	if (added)
		*added = fresh;
	return slot;
}

bool map_remove(struct map *map, uint64_t key)
{
	struct map_entry *slot = map_find(map, key);
	size_t mask = map->capacity - 1;
	size_t hole;

	if (!slot)
		return false;
	map->count--;
	if (key == 0) {
		map->has_zero = false;
		return true;
	}
	/* Shift later entries of the run back, so that no tombstone is needed. */
	hole = slot - map->slots;
	for (size_t at = (hole + 1) & mask; map->slots[at].key != 0; at = (at + 1) & mask) {
		if (((at - home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].key = 0;
	return true;
}

void map_remove_if(struct map *map, bool (*doomed)(struct map_entry *entry, void *context),
		   void *context)
{
	struct map kept = {};

	map_for_each(entry, map)
		if (!doomed(entry, context))
			*map_insert(&kept, entry->key, NULL) = *entry;
	map_free(map);
	*map = kept;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	if (!map->slots)
		return NULL;
	for (size_t at = previous ? previous - map->slots + 1 : 0; at <= map->capacity; at++)
		if (in_use(map, &map->slots[at]))
			return &map->slots[at];
	return NULL;
}

void map_clear(struct map *map)
{
	if (map->slots)
		memset(map->slots, 0, map_bytes(map));
	map->count = 0;
	map->has_zero = false;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){};
}

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t hash_string(const char *text, uint64_t seed)
{
	return hash_bytes(text, strlen(text), seed);
}
