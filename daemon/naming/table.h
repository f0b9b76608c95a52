/* One file's names, in little memory: sorted addresses, and a record for each in deflated blocks.
 * A record is kept inflated once it has been asked for. A worker makes the bytes, so a reader
 * trusts nothing in them. They are never stored, and the format may change freely.
 *
 *   table   u32 sources, u32 records, u32 blocks, u64 base,
 *           u32 start less base for each record, struct table_block for each block, deflated data
 *   block   a blob for each record
 *   record  varint size, origin, then for each inlined range: varint start less the last start,
 *           varint size, varint depth, and either the varint offset in the record of its origin,
 *           or 0 and an origin
 *   origin  string name, string file, varint line, varint root, varint twin */
#pragma once

#include "base/buf.h"
#include "binary/functions.h"

#define TABLE_MAX_DEPTH	     31
#define TABLE_MAX_BLOCK_SIZE MIB(1)

/* What a table was made from. Of two tables, the one with the greater value is the better. */
enum table_source {
	SOURCE_PARTIAL = 1, /* MiniDebugInfo or Go's pclntab */
	SOURCE_SYMTAB = 2,  /* a full symbol table */
	SOURCE_DWARF = 4,
	/* These two say nothing of quality. */
	SOURCE_DWARF_UNREAD = 8, /* there is DWARF that was not read, or only in part */
	SOURCE_DWARF_HUGE = 16,	 /* too much ever to read whole */
};

#define SOURCE_QUALITY (SOURCE_PARTIAL | SOURCE_SYMTAB | SOURCE_DWARF)

struct table_block {
	uint32_t first_record, offset, size, inflated_size;
};

/* `functions` are sorted, with no overlaps. `inlines` are sorted here, and may be NULL. */
void table_write(const function_vec *functions, inlined_vec *inlines, uint32_t sources,
		 struct buf *out);

struct name_table;

/* Takes the buffer's content over, even on failure. */
MUST_CHECK int table_open(struct buf *bytes, struct name_table **ret, struct error *err);
void table_free(struct name_table *table);
DEFINE_AUTO(name_table, table_free);

struct table_match {
	/* Where the function starts; in a gap, where the gap does, or 0 before the first function.
	 */
	uint64_t start;
	uint32_t count; /* 0 with no name */
	struct code_origin
		chain[1 + TABLE_MAX_DEPTH]; /* the function, then what is inlined, inwards */
};

/* The strings are valid until table_cool(). */
void table_find(struct name_table *table, uint64_t address, struct table_match *ret);

uint32_t table_sources(const struct name_table *table);

/* All its memory, and the part of that which table_cool() frees: the inflated records. */
size_t table_bytes(const struct name_table *table);
size_t table_warm_bytes(const struct name_table *table);
void table_cool(struct name_table *table);
