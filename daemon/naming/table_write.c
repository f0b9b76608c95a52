#include "naming/table.h"

#include <zstd.h>

#include "base/map.h"

/* Small enough to unpack in some tens of microseconds. */
#define BLOCK_SIZE KIB(8)
#define ZSTD_LEVEL 1

/* The most code for a piece that has lines, since a lookup reads a piece from its start. */
#define PIECE_SIZE KIB(1)

struct table_writer {
	const struct code_details *details;
	size_t next_run, next_inlined;	  /* the first that no piece has passed */
	VEC(const struct inlined *) open; /* those that reach into the piece in hand */

	VEC(uint32_t) starts;
	VEC(struct table_block) blocks;
	struct buf record, runs, block, packed;
	uint32_t record_count, block_first;
	ZSTD_CCtx *packer;

	/* Origins and paths. They are written after the pieces, and are numbered from 1. */
	struct buf shared;
	struct map by_content, by_address;
};

static uint64_t share(struct table_writer *writer, const void *data, size_t size)
{
	bool added;
	struct map_entry *entry =
		map_insert(&writer->by_content, hash_bytes(data, size, 0), &added);

	if (added) {
		entry->value = writer->by_content.count;
		buf_add_blob(&writer->shared, data, size);
	}
	return entry->value;
}

static uint64_t path_number(struct table_writer *writer, const char *path)
{
	struct map_entry *known = map_insert(&writer->by_address, (uintptr_t)path, NULL);

	if (path && !known->value)
		known->value = share(writer, path, strlen(path) + 1);
	return known->value;
}

static uint64_t file_number(struct table_writer *writer, const struct source_file *file)
{
	return file ? path_number(writer, file->path) : 0;
}

static void add_origin(struct table_writer *writer, const struct code_origin *origin,
		       struct buf *out)
{
	buf_add_string(out, origin->name);
	buf_add_varint(out, path_number(writer, origin->file));
	buf_add_varint(out, origin->line);
	buf_add_varint(out, origin->root);
	buf_add_varint(out, origin->twin * 2ULL + origin->is_hidden);
}

static uint64_t origin_number(struct table_writer *writer, const struct code_origin *origin)
{
	const struct map_entry *known = map_find(&writer->by_address, (uintptr_t)origin);
	AUTO(buf) struct buf bytes = {};
	uint64_t number;

	if (known)
		return known->value;
	add_origin(writer, origin, &bytes);
	number = share(writer, bytes.data, bytes.size);
	return map_insert(&writer->by_address, (uintptr_t)origin, NULL)->value = number;
}

static void add_runs(struct table_writer *writer, uint64_t start, uint64_t end)
{
	const line_run_vec *lines = &writer->details->lines;
	struct buf *out = &writer->runs;
	struct source_line last = {};

	out->size = 0;
	for (; writer->next_run < lines->count; writer->next_run++) {
		const struct line_run *run = &lines->items[writer->next_run];
		uint64_t from = MAX(run->start, start), to = MIN(run->start + run->size, end);
		bool has_gap = from > start, has_file = run->file != last.file;

		if (from < to) {
			buf_add_varint(out, (to - from) * RUN_FLAGS + has_gap * RUN_GAP +
						    has_file * RUN_FILE);
			if (has_gap)
				buf_add_varint(out, from - start);
			if (has_file)
				buf_add_varint(out, file_number(writer, run->file));
			buf_add_zigzag(out, (int64_t)run->line - last.line);
			last = (struct source_line){ run->file, run->line };
			start = to;
		}
		if (run->start + run->size > end)
			break;
	}
}

static void find_open(struct table_writer *writer, uint64_t start, uint64_t end)
{
	const inlined_vec *inlines = &writer->details->inlines;
	size_t kept = 0;

	while (writer->next_inlined < inlines->count &&
	       inlines->items[writer->next_inlined].start < end)
		vec_push(&writer->open, &inlines->items[writer->next_inlined++]);
	vec_for_each(inlined, &writer->open)
		if ((*inlined)->start + (*inlined)->size > start && kept < TABLE_MAX_RANGES)
			writer->open.items[kept++] = *inlined;
	writer->open.count = kept;
}

static void add_inlined(struct table_writer *writer, uint64_t start, uint64_t end)
{
	struct buf *out = &writer->record;

	vec_for_each(open, &writer->open) {
		const struct inlined *inlined = *open;
		uint64_t from = MAX(inlined->start, start);

		buf_add_varint(out, from - start);
		buf_add_varint(out, MIN(inlined->start + inlined->size, end) - from);
		buf_add_varint(out, inlined->depth);
		buf_add_varint(out, origin_number(writer, inlined->origin));
		buf_add_varint(out, file_number(writer, inlined->call.file));
		buf_add_varint(out, inlined->call.line);
		start = from;
	}
}

static void end_block(struct table_writer *writer)
{
	size_t room = ZSTD_compressBound(writer->block.size), size;

	if (writer->block.size == 0)
		return;
	size = ZSTD_compressCCtx(writer->packer, buf_reserve(&writer->packed, room), room,
				 writer->block.data, writer->block.size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		abort(); /* a small allocation failed */
	vec_push(&writer->blocks,
		 { writer->block_first, writer->packed.size, size, writer->block.size });
	writer->packed.size += size;
	writer->block.size = 0;
	writer->block_first = writer->record_count;
}

static void add_record(struct table_writer *writer, const void *data, size_t size)
{
	if (writer->block.size + size > BLOCK_SIZE)
		end_block(writer);
	buf_add_blob(&writer->block, data, size);
	writer->record_count++;
}

/* Returns where the piece ends. */
static uint64_t add_piece(struct table_writer *writer, const struct code_function *function,
			  uint64_t start)
{
	struct buf *record = &writer->record;
	uint64_t end = function->end - start > PIECE_SIZE ? start + PIECE_SIZE : function->end;
	const line_run_vec *lines = &writer->details->lines;

	if (writer->next_run == lines->count ||
	    lines->items[writer->next_run].start >= function->end)
		end = function->end;
	add_runs(writer, start, end);
	find_open(writer, start, end);
	record->size = 0;
	buf_add_varint(record, start - function->start);
	buf_add_varint(record, end - start);
	add_origin(writer, &function->origin, record);
	buf_add_blob(record, writer->runs.data, writer->runs.size);
	add_inlined(writer, start, end);
	add_record(writer, record->data, record->size);
	return end;
}

static void finish(struct table_writer *writer, uint32_t sources, uint64_t base, struct buf *out)
{
	struct cursor shared = cursor_over(writer->shared.data, writer->shared.size);

	while (cursor_left(&shared)) {
		struct cursor record = cursor_blob(&shared);

		add_record(writer, record.at, cursor_left(&record));
	}
	end_block(writer);

	const uint32_t header[] = { sources, writer->starts.count, writer->blocks.count };

	buf_add(out, header, sizeof(header));
	buf_add(out, &base, sizeof(base));
	buf_add(out, writer->starts.items, writer->starts.count * sizeof(uint32_t));
	buf_add(out, writer->blocks.items, writer->blocks.count * sizeof(struct table_block));
	buf_add(out, writer->packed.data, writer->packed.size);
}

static void table_writer_free(struct table_writer *writer)
{
	ZSTD_freeCCtx(writer->packer);
	vec_free(&writer->open);
	vec_free(&writer->starts);
	vec_free(&writer->blocks);
	buf_free(&writer->record);
	buf_free(&writer->runs);
	buf_free(&writer->block);
	buf_free(&writer->packed);
	buf_free(&writer->shared);
	map_free(&writer->by_content);
	map_free(&writer->by_address);
}
DEFINE_AUTO_VALUE(table_writer, table_writer_free);

void table_write(const function_vec *functions, const struct code_details *details,
		 uint32_t sources, struct buf *out)
{
	uint64_t base = functions->count > 0 ? functions->items[0].start : 0;
	AUTO(table_writer) struct table_writer writer = { details, .packer = ZSTD_createCCtx() };

	if (!writer.packer)
		abort(); /* a small allocation failed */
	vec_for_each(function, functions) {
		for (uint64_t at = function->start;
		     at < function->end && at - base <= UINT32_MAX;) {
			vec_push(&writer.starts, (uint32_t)(at - base));
			at = add_piece(&writer, function, at);
		}
	}
	finish(&writer, sources, base, out);
}
