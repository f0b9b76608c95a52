/* The layout of .NET's metadata (ECMA-335, II.24), which assemblies and portable PDBs share: a few
 * heaps of strings and blobs, and tables whose columns are as wide as their largest value needs. */
#pragma once

#include "base/cursor.h"

#define METADATA_ROOT_MAX    512
#define METADATA_HEADER_MAX  (28 + 4 * 64)
#define METADATA_MAX_COLUMNS 9

enum metadata_table {
	TABLE_MODULE,
	TABLE_TYPE = 0x02,
	TABLE_METHOD = 0x06,
	TABLE_NESTED = 0x29,
	TABLE_DOCUMENT = 0x30,
	TABLE_METHOD_DEBUG = 0x31,
	TABLE_COUNT = 64,
};

enum { TYPE_NAME = 1, TYPE_NAMESPACE, TYPE_METHODS = 5 };
enum { METHOD_NAME = 3 };
enum { NESTED_INNER, NESTED_OUTER };
enum { MODULE_NAME = 1 };
enum { DOCUMENT_NAME };
enum { METHOD_DEBUG_DOCUMENT, METHOD_DEBUG_POINTS };

/* Offsets are from the start of the metadata. */
struct metadata_span {
	uint32_t offset, size;
};

struct metadata {
	struct metadata_span tables, strings, blobs, pdb;
	uint8_t wide_heaps;
	uint32_t rows[TABLE_COUNT];
	uint32_t starts[TABLE_COUNT];
};

/* Where a column's cells are: that of row N, counting from 1, is at first + (N - 1) * stride. */
struct metadata_column {
	uint32_t first, stride, width, rows;
};

/* Finds the streams, from the first bytes of the metadata. */
bool metadata_read_root(struct metadata *metadata, struct cursor root);

/* Finds the tables, from the first bytes of their stream. */
bool metadata_read_tables(struct metadata *metadata, struct cursor header);

struct metadata_column metadata_column(const struct metadata *metadata, enum metadata_table table,
				       size_t column);

static inline uint64_t metadata_cell_offset(struct metadata_column column, uint32_t row)
{
	return column.first + (uint64_t)(row - 1) * column.stride;
}
