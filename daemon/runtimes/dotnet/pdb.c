#include "runtimes/dotnet/pdb.h"

#include <limits.h>
#include <zlib.h>

#include "base/map.h"
#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/bounds.h"

#define MAX_PDB		   MIB(64)
#define MAX_TABLE	   MIB(4)
#define EMBEDDED_SIGNATURE 0x4244504d /* "MPDB" */

/* The table starts with the number of methods, and then the offset of each one's record, or 0.
 * A record has the offset of its file's path, its first line, and a blob of pairs: a step in the
 * IL, and the line from there on, as its distance from the first plus one, or 0 for none. */

struct pdb {
	struct cursor bytes;
	struct metadata metadata;
	struct map paths; /* where the table has each document's */
};

struct point {
	uint32_t il, line, document;
};

typedef VEC(struct point) point_vec;

static struct cursor span_of(const struct pdb *pdb, struct metadata_span span)
{
	struct cursor bytes = pdb->bytes;

	cursor_seek(&bytes, span.offset);
	return cursor_slice(&bytes, span.size);
}

/* One, two or four bytes, highest first, as the first one's top bits say. */
static uint32_t take_number(struct cursor *cursor)
{
	uint32_t value = cursor_u8(cursor);
	int more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;

	for (value &= more ? 0x3f : 0x7f; more; more--)
		value = value << 8 | cursor_u8(cursor);
	return value;
}

/* The sign is in the lowest bit. */
static int32_t take_signed(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	uint32_t value = take_number(cursor);
	int bits = cursor->at - start == 1 ? 6 : cursor->at - start == 2 ? 13 : 28;

	return (int32_t)((value >> 1) - ((value & 1) << bits));
}

static struct cursor blob_at(const struct pdb *pdb, uint32_t index)
{
	struct cursor blobs = span_of(pdb, pdb->metadata.blobs);

	cursor_seek(&blobs, index);
	return cursor_slice(&blobs, take_number(&blobs));
}

static uint32_t cell(const struct pdb *pdb, enum metadata_table table, size_t column, uint32_t row)
{
	struct metadata_column cells = metadata_column(&pdb->metadata, table, column);
	struct cursor bytes = pdb->bytes;

	if (!row || row > cells.rows)
		return 0;
	cursor_seek(&bytes, metadata_cell_offset(cells, row));
	return cells.width == 2 ? cursor_u16(&bytes) : cursor_u32(&bytes);
}

/* A path is a separator, and then the blobs that it separates. Returns where it is in the table. */
static uint64_t add_path(struct pdb *pdb, uint32_t document, struct buf *table)
{
	struct cursor parts = blob_at(pdb, cell(pdb, TABLE_DOCUMENT, DOCUMENT_NAME, document));
	bool added, is_separated = cursor_u8(&parts);
	struct map_entry *known = map_insert(&pdb->paths, document, &added);

	if (!added)
		return known->value;
	known->value = table->size;
	while (cursor_left(&parts) && table->size - known->value < PATH_MAX) {
		struct cursor part = blob_at(pdb, take_number(&parts));

		buf_add(table, part.at, MIN(cursor_left(&part), NAME_MAX));
		if (is_separated && cursor_left(&parts))
			buf_add_char(table, '/');
	}
	buf_add_char(table, '\0');
	return known->value;
}

/* Leaves out the points that the compiler hid, whose code counts as the line before. */
static void read_points(const struct pdb *pdb, uint32_t row, point_vec *out)
{
	struct cursor blob = blob_at(pdb, cell(pdb, TABLE_METHOD_DEBUG, METHOD_DEBUG_POINTS, row));
	struct point point = { .document =
				       cell(pdb, TABLE_METHOD_DEBUG, METHOD_DEBUG_DOCUMENT, row) };

	take_number(&blob); /* the signature of its variables */
	point.document = point.document ?: take_number(&blob);
	for (bool is_first = true; cursor_left(&blob); is_first = false) {
		uint32_t step = take_number(&blob);

		if (!step && !is_first) {
			point.document = take_number(&blob);
			continue;
		}
		point.il += step;

		/* How many lines and columns it spans, and then its first of each. */
		uint32_t lines = take_number(&blob), columns = take_number(&blob);

		if (!lines && !columns)
			continue;
		point.line += out->count ? (uint32_t)take_signed(&blob) : take_number(&blob);
		take_number(&blob);
		vec_push(out, point);
	}
}

/* Returns where the record is; 0 for a method that has no source. A constructor starts with the
 * initialisers of fields, which may be in other files, so a method's file is that of its end. */
static uint32_t add_method(struct pdb *pdb, uint32_t row, struct buf *table)
{
	AUTO_FREE point_vec points = {};
	AUTO(buf) struct buf pairs = {};
	uint32_t first = UINT32_MAX, il = 0;

	read_points(pdb, row, &points);
	if (!points.count)
		return 0;

	uint32_t document = points.items[points.count - 1].document;
	uint64_t path = add_path(pdb, document, table);
	uint32_t record = table->size;

	vec_for_each(point, &points)
		first = point->document == document ? MIN(first, point->line) : first;
	vec_for_each(point, &points) {
		buf_add_varint(&pairs, point->il - il);
		buf_add_varint(&pairs, point->document == document ? point->line - first + 1 : 0);
		il = point->il;
	}
	buf_add_varint(table, path);
	buf_add_varint(table, first);
	buf_add_blob(table, pairs.data, pairs.size);
	return record;
}

static int inflate_embedded(struct cursor entry, struct buf *out, struct error *err)
{
	bool is_marked = cursor_u32(&entry) == EMBEDDED_SIGNATURE;
	uint32_t size = cursor_u32(&entry);
	z_stream stream = { .next_in = (Bytef *)entry.at, .avail_in = cursor_left(&entry) };
	int status;

	if (!is_marked || size > MAX_PDB || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return error_set(err, -EBADMSG, "the embedded PDB is too large, or is none");
	stream.next_out = (Bytef *)buf_reserve(out, size);
	stream.avail_out = size;
	status = inflate(&stream, Z_FINISH);
	out->size = stream.total_out;
	inflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : error_set(err, -EBADMSG, "the embedded PDB is corrupt");
}

static int add_methods(struct pdb *pdb, struct buf *table, struct error *err)
{
	uint32_t count = pdb->metadata.rows[TABLE_METHOD_DEBUG];

	buf_add(table, &count, sizeof(count));
	for (uint32_t row = 1; row <= count && table->size <= MAX_TABLE; row++)
		buf_add(table, &(uint32_t){ 0 }, sizeof(uint32_t));
	for (uint32_t row = 1; row <= count && table->size <= MAX_TABLE; row++) {
		uint32_t record = add_method(pdb, row, table);

		memcpy(table->data + sizeof(record) * row, &record, sizeof(record));
	}
	map_free(&pdb->paths);
	return table->size <= MAX_TABLE ? 0 : error_set(err, -E2BIG, "the PDB has too many lines");
}

int dotnet_parse_pdb(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		     struct error *err)
{
	const void *wanted = cursor_take(&request, PDB_ID_SIZE);
	AUTO(buf) struct buf bytes = {};
	struct pdb pdb = {};

	if ((files[0] >= 0 ? buf_read_fd(&bytes, files[0], MAX_PDB, err) :
			     inflate_embedded(request, &bytes, err)) < 0)
		return err->code;
	pdb.bytes = cursor_over(bytes.data, bytes.size);
	if (!metadata_read_root(&pdb.metadata, pdb.bytes) ||
	    !metadata_read_tables(&pdb.metadata, span_of(&pdb, pdb.metadata.tables)))
		return error_set(err, -EBADMSG, "it is not a portable PDB");

	struct cursor stream = span_of(&pdb, pdb.metadata.pdb);
	const void *id = cursor_take(&stream, PDB_ID_SIZE);

	if (!wanted || !id || memcmp(wanted, id, PDB_ID_SIZE) != 0)
		return error_set(err, -ESTALE, "the PDB is of another build");
	return add_methods(&pdb, reply, err);
}

bool dotnet_find_place(struct cursor table, uint32_t row, uint32_t il, struct dotnet_place *ret)
{
	struct cursor path = table;
	uint64_t start = 0;
	uint32_t record;

	if (!row || row > cursor_u32(&table))
		return false;
	cursor_seek(&table, sizeof(record) * row);
	record = cursor_u32(&table);
	cursor_seek(&table, record);
	cursor_seek(&path, cursor_varint(&table));
	*ret = (struct dotnet_place){ cursor_string(&path), .line = cursor_varint(&table) };

	struct cursor pairs = cursor_blob(&table);

	while (il != DOTNET_NO_IL && cursor_left(&pairs) &&
	       (start += cursor_varint(&pairs)) <= il) {
		uint32_t distance = cursor_varint(&pairs);

		ret->at = distance ? ret->line + distance - 1 : 0;
	}
	return record && !table.failed && *ret->file;
}
