#include "naming/table.h"

#include <zstd.h>

#include "base/cursor.h"
#include "base/map.h"

/* No sound origin or path is longer. */
#define MAX_SHARED_SIZE KIB(2)

struct warm_record {
	size_t size;
	uint8_t bytes[];
};

struct name_table {
	void *bytes;
	size_t size;
	uint32_t sources, piece_count, block_count;
	uint64_t base;
	const uint32_t *starts;
	const struct table_block *blocks;
	struct cursor packed;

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
	table->piece_count = cursor_u32(&cursor);
	table->block_count = cursor_u32(&cursor);
	table->base = cursor_u64(&cursor);
	table->starts = cursor_take(&cursor, table->piece_count * sizeof(*table->starts));
	table->blocks = cursor_take(&cursor, table->block_count * sizeof(*table->blocks));
	table->packed = cursor_slice(&cursor, cursor_left(&cursor));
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

/* Making one asks the processor what it can do, which in a virtual machine takes longer than
 * unpacking a block. All callers hold one lock. */
static ZSTD_DCtx *unpacker(void)
{
	static ZSTD_DCtx *context;

	context = context ?: ZSTD_createDCtx();
	if (!context)
		abort(); /* a small allocation failed */
	return context;
}

/* Empty if the table is corrupt. */
static struct cursor unpack_record(const struct name_table *table, size_t index,
				   struct buf *scratch)
{
	size_t after = count_up_to((const uint32_t *)table->blocks, table->block_count,
				   sizeof(struct table_block) / sizeof(uint32_t), index);
	const struct table_block *block = &table->blocks[after ? after - 1 : 0];
	struct cursor cursor = table->packed;
	const uint8_t *packed;
	size_t size;

	if (after == 0 || block->plain_size > TABLE_MAX_BLOCK_SIZE)
		return cursor_over(NULL, 0);
	cursor_seek(&cursor, block->offset);
	packed = cursor_take(&cursor, block->size);
	if (!packed)
		return cursor_over(NULL, 0);
	size = ZSTD_decompressDCtx(unpacker(), buf_reserve(scratch, block->plain_size),
				   block->plain_size, packed, block->size);
	if (ZSTD_isError(size))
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
		struct cursor bytes = unpack_record(table, index, &scratch);

		if (index >= table->piece_count && cursor_left(&bytes) > MAX_SHARED_SIZE)
			cursor_fail(&bytes);
		record = xmalloc(sizeof(*record) + cursor_left(&bytes));
		record->size = cursor_left(&bytes);
		cursor_read(&bytes, record->bytes, record->size);
		map_insert(&table->warm, index, NULL)->pointer = record;
		table->record_bytes += record->size + 3 * sizeof(size_t); /* with malloc's own */
	}
	return cursor_over(record->bytes, record->size);
}

static struct cursor shared_record(struct name_table *table, uint32_t number)
{
	return number ? warm_record(table, (size_t)table->piece_count + number - 1) :
			cursor_over(NULL, 0);
}

/* A line, and the number of the path that it is in. */
struct numbered_line {
	uint64_t path;
	uint32_t line;
};

static struct numbered_line find_line(struct cursor runs, uint64_t offset)
{
	struct numbered_line place = {};

	for (uint64_t at = 0; cursor_left(&runs) && at <= offset;) {
		uint64_t word = cursor_varint(&runs);
		uint64_t start = at + (word & RUN_GAP ? cursor_varint(&runs) : 0);

		place.path = word & RUN_FILE ? cursor_varint(&runs) : place.path;
		place.line += (uint32_t)cursor_zigzag(&runs);
		at = start + word / RUN_FLAGS;
		if (start <= offset && offset < at)
			return place;
	}
	return (struct numbered_line){};
}

struct inlined_call {
	uint32_t origin; /* its number; 0 if nothing is inlined at this depth */
	struct numbered_line site;
};

static void find_inlined(struct cursor ranges, uint64_t offset,
			 struct inlined_call calls[MAX_INLINE_DEPTH])
{
	uint64_t start = 0;

	while (cursor_left(&ranges) > 0 && (start += cursor_varint(&ranges)) <= offset) {
		uint64_t size = cursor_varint(&ranges);
		uint64_t depth = cursor_varint(&ranges);
		struct inlined_call call = { .origin = cursor_varint(&ranges) };

		call.site.path = cursor_varint(&ranges);
		call.site.line = cursor_varint(&ranges);
		if (offset - start < size && depth < MAX_INLINE_DEPTH)
			calls[depth] = call;
	}
}

/* Returns the number of the origin's path. */
static uint64_t read_origin(struct name_table *table, struct cursor *record,
			    struct code_origin *ret)
{
	const char *name = cursor_string(record);
	uint64_t path = cursor_varint(record);
	struct cursor text = shared_record(table, path);
	const char *file = cursor_string(&text);
	uint32_t line = cursor_varint(record);
	uint64_t root = cursor_varint(record), twin = cursor_varint(record);

	*ret = (struct code_origin){ *name ? name : NULL,
				     *file ? file : NULL,
				     line,
				     MIN(root, strlen(file)),
				     twin / 2,
				     twin % 2 };
	return path;
}

/* A line in another file than the function's, as after an #include in its body, is not known. */
static void add_frame(struct table_match *match, const struct code_origin *origin, uint64_t path,
		      struct numbered_line running)
{
	if (origin->name && !origin->is_hidden)
		match->chain[match->count++] =
			(struct table_frame){ *origin, running.path == path ? running.line : 0 };
}

static void read_piece(struct name_table *table, struct cursor piece, uint64_t offset,
		       struct table_match *match)
{
	struct inlined_call calls[MAX_INLINE_DEPTH] = {};
	struct code_origin origin;
	uint64_t path = read_origin(table, &piece, &origin);
	struct numbered_line innermost = find_line(cursor_blob(&piece), offset);

	match->is_named = origin.name;
	if (!match->is_named)
		return;
	find_inlined(piece, offset, calls);
	for (size_t depth = 0; depth < MAX_INLINE_DEPTH; depth++) {
		struct cursor called = shared_record(table, calls[depth].origin);

		if (!calls[depth].origin)
			continue;
		add_frame(match, &origin, path, calls[depth].site);
		path = read_origin(table, &called, &origin);
	}
	add_frame(match, &origin, path, innermost);
}

void table_find(struct name_table *table, uint64_t address, struct table_match *ret)
{
	size_t after = count_up_to(table->starts, table->piece_count, 1, address - table->base);
	uint64_t start, size;
	struct cursor piece;

	ret->start = ret->count = 0;
	ret->is_named = false;
	if (address < table->base || after == 0)
		return;
	piece = warm_record(table, after - 1);
	start = table->base + table->starts[after - 1];
	ret->start = start - cursor_varint(&piece);
	size = cursor_varint(&piece);
	if (address - start < size)
		read_piece(table, piece, address - start, ret);
	else
		ret->start = start + size;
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
