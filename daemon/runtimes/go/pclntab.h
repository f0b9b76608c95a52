/* Go's own table of functions, which stripping leaves in place. Names, lines and unwind rules
 * all come from it. Reads Go 1.16 and later, 64-bit. The layout is in Go's runtime/symtab.go. */
#pragma once

#include "binary/elf_symbols.h"

/* In a function's `flags`. */
#define GO_TOP_FRAME 1
#define GO_WRITES_SP 2

/* It points into the Elf or the bytes that it was read from. */
struct pclntab {
	uint32_t magic;
	uint8_t quantum; /* the bytes in which lengths of code are counted */
	uint64_t count;
	uint64_t address; /* its own, if it was found in a file */
	uint64_t text;	  /* the address that functions count from */
	struct cursor names, units, files, values, functions;
};

struct go_function {
	uint64_t start, end;
	struct code_origin origin; /* with no name if the record is corrupt */
	uint8_t flags, quantum;
	uint8_t id; /* 0, or which of the runtime's special functions it is */
	/* For each instruction: the depth of the stack, the file's number, the line, and the
	 * inlined call's index or -1. Read them with pc_values_over(). Each is empty if it is not
	 * known. */
	struct cursor depths, files, lines, calls;
	uint32_t unit, tree; /* for pclntab_file() and pclntab_call() */
};

/* A call that was inlined. */
struct go_call {
	const char *name;    /* of the called function; NULL if the entry is corrupt */
	uint32_t first_line; /* where that starts; 0 before Go 1.20 */
	uint8_t id;	     /* as a function's */
	uint32_t site; /* the offset of an instruction that has the call's own file and line */
};

/* Steps through a table of values by instruction. Each holds from the last `end` to its own. */
struct pc_values {
	struct cursor bytes;
	uint32_t end; /* counted from the function's start */
	int32_t value;
	uint8_t quantum;
};

static inline struct pc_values pc_values_over(const struct go_function *function,
					      struct cursor bytes)
{
	return (struct pc_values){ bytes, 0, -1, function->quantum };
}

/* False at the end. */
bool pc_values_next(struct pc_values *values);

/* Returns false if the file has no table. `elf` may be NULL. */
bool pclntab_find(Elf *elf, struct pclntab *ret);

/* The same from the table's own bytes. */
bool pclntab_open(struct cursor bytes, struct pclntab *ret);

/* Whether its functions have `flags`, without which they cannot be unwound: from Go 1.18 on. */
bool pclntab_has_flags(const struct pclntab *table);

/* `index` is less than the table's `count`. */
struct go_function pclntab_function(const struct pclntab *table, uint64_t index);

/* A path by its number in a function's `files`; NULL if there is none. */
const char *pclntab_file(const struct pclntab *table, const struct go_function *function,
			 int32_t number);

/* The size of all the tables of values by instruction. */
static inline size_t pclntab_value_bytes(const struct pclntab *table)
{
	return cursor_left(&table->values) -
	       MIN(cursor_left(&table->values), cursor_left(&table->functions));
}

/* Finds the bytes that hold the functions' inlined calls. Empty before Go 1.18. */
struct cursor pclntab_inline_trees(Elf *elf, const struct pclntab *table);

/* A call by its index in a function's `calls`. */
struct go_call pclntab_call(const struct pclntab *table, struct cursor trees,
			    const struct go_function *function, int32_t index);

/* Adds the functions, with file and line, and returns whether there were any. */
bool pclntab_add_functions(const struct pclntab *table, function_vec *out);
