#include "naming/jit_map.h"

#define MAX_DATES    512
#define MAX_REPLACED 2048

void jit_map_date(struct jit_map *map, uint64_t size, int64_t time)
{
	/* A file that has shrunk is being written anew. */
	while (map->dates.count &&
	       (vec_last(&map->dates).size >= size || map->dates.count >= MAX_DATES))
		map->dates.count--;
	vec_push(&map->dates, { size, time });
}

/* The entry starts at `offset` in the file. Entries come in order, so earlier dates are spent. */
static void add_entry(struct jit_map *map, uint64_t offset, uint64_t start, uint64_t size,
		      const char *name, size_t length)
{
	while (map->dates.count > 1 && map->dates.items[0].size <= offset)
		vec_remove(&map->dates, 0);
	if (size > 0 && size <= UINT32_MAX && start + size > start && length > 0)
		vec_push(&map->entries,
			 { start, size, ++map->added,
			   arena_strndup(&map->names, name, MIN(length, JIT_MAX_NAME)),
			   map->dates.count ? map->dates.items[0].time : 0 });
}

static bool covers(const struct jit_entry *entry, uint64_t address)
{
	return address - entry->start < entry->size;
}

static int by_start(const void *left, const void *right)
{
	const struct jit_entry *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->age, a->age);
}

static int newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct jit_entry *)right)->age,
		       ((const struct jit_entry *)left)->age);
}

static void retire(struct jit_map *map, const struct jit_entry *entry, const struct jit_entry *by)
{
	if (entry->written < by->written && map->replaced.count < MAX_REPLACED)
		vec_push(&map->replaced, { *entry, by->written });
}

void jit_map_forget_before(struct jit_map *map, int64_t time)
{
	size_t kept = 0;

	vec_for_each(old, &map->replaced) {
		if (old->until > time)
			map->replaced.items[kept++] = *old;
	}
	map->replaced.count = kept;
}

/* Code that was partly overwritten is dead, so an entry that a newer one overlaps goes whole. */
static void settle(struct jit_map *map)
{
	size_t kept = 0;

	if (map->sorted == map->entries.count)
		return;
	vec_sort(&map->entries, by_start);
	vec_for_each(entry, &map->entries) {
		struct jit_entry *last = &map->entries.items[kept ? kept - 1 : 0];

		if (kept == 0 || !covers(last, entry->start)) {
			map->entries.items[kept++] = *entry;
		} else if (entry->age > last->age) {
			retire(map, last, entry);
			*last = *entry;
		} else {
			retire(map, entry, last);
		}
	}
	map->sorted = map->entries.count = kept;
}

/* Frees the names of dead entries, and the oldest entries if the rest would still be too many. */
static void compact(struct jit_map *map, size_t max_memory)
{
	struct jit_map fresh = { .added = map->added };

	settle(map);
	vec_for_each(date, &map->dates)
		vec_push(&fresh.dates, *date);
	vec_for_each(old, &map->replaced) {
		if (jit_map_bytes(&fresh) > max_memory / 8)
			break;
		vec_push(&fresh.replaced, *old)->entry.name =
			arena_strdup(&fresh.names, old->entry.name);
	}
	vec_sort(&map->entries, newest_first);
	vec_for_each(entry, &map->entries) {
		if (jit_map_bytes(&fresh) > max_memory / 2)
			break;
		vec_push(&fresh.entries, *entry)->name = arena_strdup(&fresh.names, entry->name);
	}
	fresh.live_bytes = jit_map_bytes(&fresh);
	jit_map_free(map);
	*map = fresh;
}

void jit_map_add(struct jit_map *map, struct cursor changes, size_t max_memory)
{
	while (cursor_left(&changes)) {
		struct jit_change change;
		struct cursor name;

		change.offset = cursor_varint(&changes);
		change.start = cursor_varint(&changes);
		change.size = cursor_varint(&changes);
		change.moved_from = cursor_varint(&changes);
		name = cursor_blob(&changes);
		if (change.moved_from) {
			const char *known = jit_map_find(map, change.moved_from, JIT_LATEST) ?: "";

			name = cursor_over(known, strlen(known));
		}
		add_entry(map, change.offset, change.start, change.size, (const char *)name.at,
			  strnlen((const char *)name.at, cursor_left(&name)));
		if (jit_map_bytes(map) > MIN(max_memory, 2 * map->live_bytes + MIB(1)))
			compact(map, max_memory);
	}
	settle(map);
}

static const struct jit_entry *find_live(const struct jit_map *map, uint64_t address)
{
	const struct jit_entry *entries = map->entries.items;
	size_t low = 0, high = map->sorted;

	/* Only a move, while the file is being read, can find entries that are not yet in order. */
	for (size_t i = map->entries.count; i > map->sorted && map->entries.count - i < KIB(4); i--)
		if (covers(&entries[i - 1], address))
			return &entries[i - 1];
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address < entries[middle].start)
			high = middle;
		else if (!covers(&entries[middle], address))
			low = middle + 1;
		else
			return &entries[middle];
	}
	return NULL;
}

static bool fits_better(const struct jit_entry *a, const struct jit_entry *b, int64_t time)
{
	if (a->written <= time)
		return b->written > time || a->age > b->age;
	return b->written > time && a->age < b->age;
}

const char *jit_map_find(const struct jit_map *map, uint64_t address, int64_t time)
{
	const struct jit_entry *best = find_live(map, address);

	if (time == JIT_LATEST || (best && best->written <= time))
		return best ? best->name : NULL;
	vec_for_each(old, &map->replaced) {
		if (covers(&old->entry, address) && time < old->until &&
		    (!best || fits_better(&old->entry, best, time)))
			best = &old->entry;
	}
	return best ? best->name : NULL;
}

size_t jit_map_bytes(const struct jit_map *map)
{
	return vec_bytes(&map->entries) + vec_bytes(&map->replaced) + vec_bytes(&map->dates) +
	       map->names.bytes;
}

void jit_map_free(struct jit_map *map)
{
	vec_free(&map->entries);
	vec_free(&map->replaced);
	vec_free(&map->dates);
	arena_free(&map->names);
	*map = (struct jit_map){};
}
