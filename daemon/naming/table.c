#include "naming/table.h"

#include <zlib.h>

#include "base/cursor.h"
#include "base/map.h"

struct warm_record {
	size_t size;
	uint8_t bytes[];
};

struct name_table {
	void *bytes;
	size_t size;
	uint32_t sources, record_count, block_count;
	uint64_t base;
	const uint32_t *starts;
	const struct table_block *blocks;
	struct cursor deflated;

	struct map warm; /* from a record's index to its struct warm_record */
	size_t record_bytes;
};

int table_open(struct buf *bytes, struct name_table **ret, struct error *err)
{
	AUTO(name_table) struct name_table *table = xcalloc(1, sizeof(*table));
	struct cursor cursor;

	table->size = bytes->size;
	table->bytes = xreallocarray(buf_take(bytes), table->size + 1, 1);
	cursor = cursor_over(table->bytes, table->size);
	table->sources = cursor_u32(&cursor);
	table->record_count = cursor_u32(&cursor);
	table->block_count = cursor_u32(&cursor);
	table->base = cursor_u64(&cursor);
	table->starts = cursor_take(&cursor, table->record_count * sizeof(*table->starts));
	table->blocks = cursor_take(&cursor, table->block_count * sizeof(*table->blocks));
	table->deflated = cursor_slice(&cursor, cursor_left(&cursor));
	if (cursor.failed)
		return error_set(err, -EBADMSG, "the table of names is cut short");
	*ret = MOVE(table);
	return 0;
}

void table_cool(struct name_table *table)
{
	map_for_each(entry, &table->warm)
		free(entry->pointer);
	map_free(&table->warm);
	table->record_bytes = 0;
}

void table_free(struct name_table *table)
{
	if (!table)
		return;
	table_cool(table);
	free(table->bytes);
	free(table);
}

/* How many of `count` ascending numbers, `stride` words apart, are at most `value`. */
static size_t count_up_to(const uint32_t *numbers, size_t count, size_t stride, uint64_t value)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (numbers[middle * stride] <= value)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Empty if the table is corrupt. */
static struct cursor inflate_record(const struct name_table *table, size_t index,
				    struct buf *scratch)
{
	size_t after = count_up_to((const uint32_t *)table->blocks, table->block_count,
				   sizeof(struct table_block) / sizeof(uint32_t), index);
	const struct table_block *block = &table->blocks[after ? after - 1 : 0];
	struct cursor cursor = table->deflated;
	const uint8_t *deflated;
	uLongf size;

	if (after == 0 || block->inflated_size > TABLE_MAX_BLOCK_SIZE)
		return cursor_over(NULL, 0);
	cursor_seek(&cursor, block->offset);
	deflated = cursor_take(&cursor, block->size);
	size = block->inflated_size;
	if (!deflated ||
	    uncompress((Bytef *)buf_reserve(scratch, size), &size, deflated, block->size) != Z_OK)
		return cursor_over(NULL, 0);
	cursor = cursor_over(scratch->data, size);
	for (size_t i = block->first_record; i < index && !cursor.failed; i++)
		cursor_blob(&cursor);
	return cursor_blob(&cursor);
}

static struct cursor warm_record(struct name_table *table, size_t index)
{
	struct warm_record *record = map_pointer(&table->warm, index);

	if (!record) {
		AUTO(buf) struct buf scratch = {};
		struct cursor bytes = inflate_record(table, index, &scratch);

		record = xmalloc(sizeof(*record) + cursor_left(&bytes));
		record->size = cursor_left(&bytes);
		cursor_read(&bytes, record->bytes, record->size);
		map_insert(&table->warm, index, NULL)->pointer = record;
		table->record_bytes += record->size + 3 * sizeof(size_t); /* with malloc's own */
	}
	return cursor_over(record->bytes, record->size);
}

static struct code_origin read_origin(struct cursor *record)
{
	const char *name = cursor_string(record);
	const char *file = cursor_string(record);
	uint32_t line = cursor_varint(record);
	uint64_t root = cursor_varint(record);

	return (struct code_origin){ *name ? name : NULL, *file ? file : NULL, line,
				     MIN(root, strlen(file)), cursor_varint(record) };
}

static void find_inlined(struct cursor *record, uint64_t offset, struct table_match *match)
{
	uint64_t origins[TABLE_MAX_DEPTH] = {};
	struct cursor whole = *record;
	uint64_t start = 0;

	while (cursor_left(record) > 0 && (start += cursor_varint(record)) <= offset) {
		uint64_t size = cursor_varint(record);
		uint64_t depth = cursor_varint(record);
		uint64_t origin = cursor_varint(record);

		if (!origin) {
			origin = cursor_offset(record);
			read_origin(record);
		}
		if (offset - start < size && depth < TABLE_MAX_DEPTH)
			origins[depth] = origin;
	}
	for (size_t depth = 0; depth < TABLE_MAX_DEPTH; depth++) {
		if (!origins[depth])
			continue;
		cursor_seek(&whole, origins[depth]);
		match->chain[match->count] = read_origin(&whole);
		match->count += match->chain[match->count].name != NULL;
	}
}

void table_find(struct name_table *table, uint64_t address, struct table_match *ret)
{
	size_t after = count_up_to(table->starts, table->record_count, 1, address - table->base);
	struct cursor record;
	uint64_t size;

	ret->start = 0;
	ret->count = 0;
	if (address < table->base || after == 0)
		return;
	record = warm_record(table, after - 1);
	size = cursor_varint(&record);
	ret->start = table->base + table->starts[after - 1];
	if (address - ret->start >= size) {
		ret->start += size;
		return;
	}
	ret->chain[0] = read_origin(&record);
	if (ret->chain[0].name) {
		ret->count = 1;
		find_inlined(&record, address - ret->start, ret);
	}
}

uint32_t table_sources(const struct name_table *table)
{
	return table->sources;
}

size_t table_warm_bytes(const struct name_table *table)
{
	return table->record_bytes + map_bytes(&table->warm);
}

size_t table_bytes(const struct name_table *table)
{
	return sizeof(*table) + table->size + table_warm_bytes(table);
}
