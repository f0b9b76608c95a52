#include "tasks/draw.h"

#include "base/map.h"
#include "runtimes/memory_pieces.h"

/* So many bytes of tables are read whole, so that no draw is spent on an empty item. */
#define WHOLE_TABLE_BYTES KIB(16)
#define MAX_TABLE_ITEMS	  (1 << 28)
#define PATIENCE	  64

static bool is_tombstone(const uint8_t *item)
{
	const uint64_t ones = UINT64_MAX;

	return memcmp(item + sizeof(ones), &ones, sizeof(ones)) == 0;
}

static void unpack_small_tables(struct task_look *look)
{
	uint8_t bytes[WHOLE_TABLE_BYTES];
	size_t kept = 0, left = sizeof(bytes);

	vec_for_each(table, &look->tables) {
		size_t size = table->count * table->item_size;

		if (table->count > MAX_TABLE_ITEMS)
			continue;
		if (size > left) {
			look->tables.items[kept++] = *table;
			continue;
		}
		left -= size;
		if (!runtime_read(look->process, table->address, bytes, size))
			continue;
		for (size_t at = 0; at < size; at += table->item_size) {
			uint64_t handle = 0;

			memcpy(&handle, bytes + at, table->handle_size);
			if (handle && !(table->has_tombstones && is_tombstone(bytes + at)))
				vec_push(&look->handles, handle);
		}
	}
	look->tables.count = kept;
}

static bool is_followed(const struct task_draw *draw, uint64_t place)
{
	vec_for_each(followed, &draw->followed)
		if (followed->place == place)
			return true;
	return false;
}

/* The places are those of the look's handles, and then those of its tables' items. */
static void read_handles(struct task_draw *draw, const struct task_look *look)
{
	AUTO_FREE piece_vec pieces = {};

	draw->handles.count = 0;
	vec_resize(&draw->handles, draw->places.count);
	for (size_t i = 0; i < draw->places.count; i++) {
		uint64_t place = draw->places.items[i], *handle = &draw->handles.items[i];

		if (place < look->handles.count) {
			*handle = look->handles.items[place];
			continue;
		}
		place -= look->handles.count;
		vec_for_each(table, &look->tables) {
			if (place < table->count) {
				vec_push(&pieces, (struct memory_piece){
							  table->address + place * table->item_size,
							  handle, table->handle_size });
				break;
			}
			place -= table->count;
		}
	}
	runtime_read_pieces(look->process, pieces.items, pieces.count);
}

void task_draw_choose(struct task_draw *draw, struct task_look *look, size_t most)
{
	uint64_t total;

	unpack_small_tables(look);
	total = look->handles.count;
	vec_for_each(table, &look->tables)
		total += table->count;
	draw->run = MAX((total + most - 1) / most, 1U);
	if (draw->run == 1)
		draw->followed.count = 0;
	draw->places.count = 0;
	vec_for_each(followed, &draw->followed)
		vec_push(&draw->places, followed->place);
	for (uint64_t start = 0; start < total; start += draw->run) {
		uint64_t place;

		draw->random = hash_bytes(&draw->random, sizeof(draw->random), start);
		place = start + draw->random % draw->run;
		if (place < total && !is_followed(draw, place))
			vec_push(&draw->places, place);
	}
	read_handles(draw, look);
}

void task_draw_follow(struct task_draw *draw, const bool *unusual, size_t most)
{
	size_t before = draw->followed.count, kept = 0;

	for (size_t i = 0; i < before; i++) {
		struct followed_place followed = draw->followed.items[i];

		followed.patience = unusual[i] ? PATIENCE : followed.patience - 1;
		if (followed.patience)
			draw->followed.items[kept++] = followed;
	}
	draw->followed.count = kept;
	for (size_t i = before; draw->run > 1 && i < draw->places.count; i++)
		if (unusual[i] && draw->followed.count < most / 2)
			vec_push(&draw->followed,
				 (struct followed_place){ draw->places.items[i], PATIENCE });
}

void task_draw_free(struct task_draw *draw)
{
	vec_free(&draw->followed);
	vec_free(&draw->places);
	vec_free(&draw->handles);
}
