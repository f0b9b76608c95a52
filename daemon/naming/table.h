/* One file's names and lines, in little memory: sorted addresses, and a record for each in packed
 * blocks. A record is kept unpacked once it has been asked for. A worker makes the bytes, so a
 * reader trusts nothing in them. They are never stored, and the format may change freely.
 *
 * A piece is a function, or a part of a long one. The pieces' records are followed by shared ones,
 * each an origin or a path, which are numbered from 1. Numbers are varints where no type is given.
 *
 *   table    u32 sources, u32 pieces, u32 blocks, u64 base,
 *            u32 start less base for each piece, struct table_block for each block, packed data
 *   block    a blob for each record
 *   piece    start less the function's, size, origin, a blob of runs, then inlined ranges
 *   origin   string name, path's number, line, root, twin * 2 + is_hidden
 *   run      size * RUN_FLAGS + flags, the gap before it and its path's number if the flags say so,
 *            zigzag line less the last line
 *   inlined  start less the last start, size, depth, origin's number, and the call's path and line
 */
#pragma once

#include "base/buf.h"
#include "binary/details.h"

#define TABLE_MAX_RANGES     16384 /* inlined ones, in a piece */
#define TABLE_MAX_BLOCK_SIZE MIB(1)

enum { RUN_GAP = 1, RUN_FILE = 2, RUN_FLAGS = 4 };

/* What a table was made from. Of two tables, the one with the greater value is the better. */
enum table_source {
	SOURCE_PARTIAL = 1, /* MiniDebugInfo or Go's pclntab */
	SOURCE_SYMTAB = 2,  /* a full symbol table */
	SOURCE_DWARF = 4,   /* or Go's lines, which say as much */
	/* These two say nothing of quality. */
	SOURCE_DWARF_UNREAD = 8, /* there is DWARF that was not read, or only in part */
	SOURCE_DWARF_HUGE = 16,	 /* too much ever to read whole */
};

#define SOURCE_QUALITY (SOURCE_PARTIAL | SOURCE_SYMTAB | SOURCE_DWARF)

struct table_block {
	uint32_t first_record, offset, size, plain_size;
};

/* `functions` are sorted, with no overlaps, and `details` are settled. */
void table_write(const function_vec *functions, const struct code_details *details,
		 uint32_t sources, struct buf *out);

struct name_table;

/* Takes the buffer's content over, even on failure. */
MUST_CHECK int table_open(struct buf *bytes, struct name_table **ret, struct error *err);
void table_free(struct name_table *table);
DEFINE_AUTO(name_table, table_free);

struct table_frame {
	struct code_origin origin;
	uint32_t at; /* the running line, in the origin's file; 0 if unknown */
};

struct table_match {
	/* Where the function starts; in a gap, where the gap does, or 0 before the first one. */
	uint64_t start;
	bool is_named;
	/* The function, then what is inlined, inwards. Hidden functions are left out. */
	uint32_t count;
	struct table_frame chain[1 + MAX_INLINE_DEPTH];
};

/* The strings are valid until table_cool(). */
void table_find(struct name_table *table, uint64_t address, struct table_match *ret);

uint32_t table_sources(const struct name_table *table);

/* All its memory, and the part of that which table_cool() frees: the unpacked records. */
size_t table_bytes(const struct name_table *table);
size_t table_warm_bytes(const struct name_table *table);
void table_cool(struct name_table *table);
