#include "unwind/table_space.h"

/* BPF may go on using a table for a tick without stamping it again. */
#define SAFE_AGE 2U

/* Until then, a table is safe from other users who hold more. */
#define ABANDONED_AGE 70

/* Tables cannot move, so small ones fill the array from its end: there, one that is always in use
 * does not split the room that large ones need. */
#define SMALL_SHARE 8

/* Tables [first, last) are in the way of a new one at `start`. */
struct room {
	size_t start, first, last;
	uint32_t age; /* of the one that was used last */
};

static size_t end_of(const struct placed_table *table)
{
	return table->place.start + table->cells;
}

/* Who wants room, and for how many cells. */
struct room_request {
	size_t cells;
	uint32_t payer, tick;
};

/* Under SAFE_AGE if the table may not be evicted for this request. */
static uint32_t age_of(const struct table_space *space, const struct placed_table *table,
		       const struct room_request *request)
{
	uint32_t used = __atomic_load_n(&space->cells[table->place.start], __ATOMIC_RELAXED);
	uint32_t age = used > request->tick ? 0 : request->tick - used;

	if (shares_must_yield(&space->used, table->payer, request->payer, request->cells))
		return MAX(age, SAFE_AGE);
	if (table->payer == request->payer || request->payer == PAYER_ROOT)
		return age;
	return age < ABANDONED_AGE ? 0 : age;
}

static struct room find_room(const struct table_space *space, const struct room_request *request)
{
	size_t cells = request->cells;
	struct placed_table **tables = space->tables.items;
	struct room best = {};

	for (size_t first = 0; first <= space->tables.count && best.age != UINT32_MAX; first++) {
		struct room room = { first ? end_of(tables[first - 1]) : 0, first, first,
				     UINT32_MAX };

		if (room.start + cells > space->capacity)
			break;
		for (; room.last < space->tables.count && room.age > best.age &&
		       tables[room.last]->place.start < room.start + cells;
		     room.last++) {
			uint32_t age = age_of(space, tables[room.last], request);

			room.age = MIN(room.age, age);
		}
		if (room.age > best.age)
			best = room;
	}
	return best;
}

/* Its age is 0 if there is none. */
static struct room last_free_room(const struct table_space *space, size_t cells)
{
	struct placed_table **tables = space->tables.items;

	for (size_t next = space->tables.count + 1; next-- > 0;) {
		size_t start = next ? end_of(tables[next - 1]) : 0;
		size_t end =
			next < space->tables.count ? tables[next]->place.start : space->capacity;

		if (end - start >= cells)
			return (struct room){ end - cells, next, next, UINT32_MAX };
	}
	return (struct room){};
}

static struct placed_table *place(struct table_space *space, const struct unwind_table *table,
				  const struct room *room)
{
	struct placed_table *placed = xcalloc(1, sizeof(*placed));

	placed->place = table->place;
	placed->place.start = room->start;
	placed->cells = table->cells.count;
	memcpy(space->cells + room->start, table->cells.items, placed->cells * sizeof(uint32_t));
	vec_push(&space->tables, placed);
	for (size_t i = space->tables.count - 1; i > room->first; i--)
		space->tables.items[i] = space->tables.items[i - 1];
	space->tables.items[room->first] = placed;
	return placed;
}

void table_space_make_common(struct table_space *space, struct placed_table *table)
{
	shares_charge(&space->used, table->payer, -(int64_t)table->cells);
	table->payer = PAYER_ROOT;
	shares_charge(&space->used, table->payer, (int64_t)table->cells);
}

struct placed_table *table_space_add(struct table_space *space, const struct unwind_table *table,
				     uint32_t payer, uint32_t tick)
{
	uint64_t hash = hash_bytes(table->cells.items, table->cells.count * sizeof(uint32_t),
				   hash_bytes(&table->place, sizeof(table->place), 0));
	struct placed_table *placed = map_pointer(&space->by_hash, hash);

	if (!placed) {
		size_t cells = table->cells.count;
		struct room room = cells <= space->capacity / SMALL_SHARE ?
					   last_free_room(space, cells) :
					   (struct room){};

		if (!room.age)
			room = find_room(space, &(struct room_request){ cells, payer, tick });
		if (room.age < SAFE_AGE ||
		    (space->provide && !space->provide(space->context, room.start, cells)))
			return NULL;
		space->evictions += room.last - room.first;
		for (size_t i = room.last; i > room.first; i--)
			space->evict(space->context, space->tables.items[i - 1]);
		placed = place(space, table, &room);
		placed->hash = hash;
		placed->payer = payer;
		shares_charge(&space->used, payer, (int64_t)cells);
		map_insert(&space->by_hash, hash, NULL)->pointer = placed;
	}
	if (placed->payer != payer)
		table_space_make_common(space, placed);
	space->cells[placed->place.start] = tick;
	placed->users++;
	return placed;
}

void table_space_release(struct table_space *space, struct placed_table *table)
{
	size_t index = 0;

	if (!table || --table->users)
		return;
	while (space->tables.items[index] != table)
		index++;
	vec_remove(&space->tables, index);
	map_remove(&space->by_hash, table->hash);
	shares_charge(&space->used, table->payer, -(int64_t)table->cells);
	free(table);
}
