#include "naming/table.h"

#include <zlib.h>

#include "base/map.h"

/* Small enough to inflate in some tens of microseconds. */
#define BLOCK_SIZE KIB(8)

struct table_writer {
	VEC(uint32_t) starts;
	VEC(struct table_block) blocks;
	struct buf record, block, deflated;
	uint32_t block_first;
	struct map origins; /* to their offsets in this record */
	z_stream stream;
};

static void add_origin(struct buf *record, const struct code_origin *origin)
{
	buf_add_string(record, origin->name);
	buf_add_string(record, origin->file);
	buf_add_varint(record, origin->line);
	buf_add_varint(record, origin->root);
	buf_add_varint(record, origin->twin);
}

static void add_inlined(struct table_writer *writer, const struct inlined *inlined,
			uint64_t last_start)
{
	struct map_entry *known = map_insert(&writer->origins, (uintptr_t)inlined->origin, NULL);

	buf_add_varint(&writer->record, inlined->start - last_start);
	buf_add_varint(&writer->record, inlined->size);
	buf_add_varint(&writer->record, inlined->depth);
	buf_add_varint(&writer->record, known->value);
	if (!known->value) {
		known->value = writer->record.size;
		add_origin(&writer->record, inlined->origin);
	}
}

/* Moves *next past the inlined ranges that start before the function's end. */
static void make_record(struct table_writer *writer, const struct code_function *function,
			const inlined_vec *inlines, size_t *next)
{
	uint64_t last_start = function->start;

	writer->record.size = 0;
	map_free(&writer->origins);
	buf_add_varint(&writer->record, function->end - function->start);
	add_origin(&writer->record, &function->origin);
	for (; *next < inlines->count && inlines->items[*next].start < function->end; ++*next) {
		const struct inlined *inlined = &inlines->items[*next];

		if (inlined->start < function->start ||
		    writer->record.size > TABLE_MAX_BLOCK_SIZE / 2)
			continue;
		add_inlined(writer, inlined, last_start);
		last_start = inlined->start;
	}
}

static void end_block(struct table_writer *writer)
{
	z_stream *stream = &writer->stream;
	size_t room = deflateBound(stream, writer->block.size);

	if (writer->block.size == 0)
		return;
	deflateReset(stream);
	stream->next_in = (Bytef *)writer->block.data;
	stream->avail_in = writer->block.size;
	stream->next_out = (Bytef *)buf_reserve(&writer->deflated, room);
	stream->avail_out = room;
	deflate(stream, Z_FINISH);
	vec_push(&writer->blocks, { writer->block_first, writer->deflated.size, stream->total_out,
				    writer->block.size });
	writer->deflated.size += stream->total_out;
	writer->block.size = 0;
	writer->block_first = writer->starts.count;
}

static int compare_inlined(const void *left, const void *right)
{
	return COMPARE(((const struct inlined *)left)->start,
		       ((const struct inlined *)right)->start);
}

static void finish(struct table_writer *writer, uint32_t sources, uint64_t base, struct buf *out)
{
	uint32_t header[] = { sources, writer->starts.count, writer->blocks.count };

	buf_add(out, header, sizeof(header));
	buf_add(out, &base, sizeof(base));
	buf_add(out, writer->starts.items, writer->starts.count * sizeof(uint32_t));
	buf_add(out, writer->blocks.items, writer->blocks.count * sizeof(struct table_block));
	buf_add(out, writer->deflated.data, writer->deflated.size);

	deflateEnd(&writer->stream);
	vec_free(&writer->starts);
	vec_free(&writer->blocks);
	buf_free(&writer->record);
	buf_free(&writer->block);
	buf_free(&writer->deflated);
	map_free(&writer->origins);
}

void table_write(const function_vec *functions, inlined_vec *inlines, uint32_t sources,
		 struct buf *out)
{
	uint64_t base = functions->count > 0 ? functions->items[0].start : 0;
	inlined_vec none = {};
	struct table_writer writer = {};
	size_t next = 0;

	if (deflateInit(&writer.stream, 3) != Z_OK)
		abort(); /* a small allocation failed */
	inlines = inlines ?: &none;
	vec_sort(inlines, compare_inlined);
	vec_for_each(function, functions) {
		if (function->start - base > UINT32_MAX)
			break;
		make_record(&writer, function, inlines, &next);
		if (writer.block.size + writer.record.size > BLOCK_SIZE)
			end_block(&writer);
		vec_push(&writer.starts, (uint32_t)(function->start - base));
		buf_add_blob(&writer.block, writer.record.data, writer.record.size);
	}
	end_block(&writer);
	finish(&writer, sources, base, out);
}
