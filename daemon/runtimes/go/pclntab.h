/* Go's own table of functions, which stripping leaves in place. Names and unwind rules both come
 * from it. Reads Go 1.16 and later, 64-bit. The layout is in Go's runtime/symtab.go. */
#pragma once

#include "binary/elf_symbols.h"

/* In a function's `flags`. */
#define GO_TOP_FRAME 1
#define GO_WRITES_SP 2

/* It points into the Elf or the bytes that it was read from. */
struct pclntab {
	uint32_t magic;
	uint64_t count;
	uint64_t text; /* the address that functions count from */
	struct cursor names, units, files, values, functions;
};

struct go_function {
	uint64_t start, end;
	struct code_origin origin; /* with no name if the record is corrupt */
	uint8_t flags;
	/* The depth of the stack at each instruction. Empty if it is not known. */
	struct cursor depths;
};

/* Returns false if the file has no table. `elf` may be NULL. */
bool pclntab_find(Elf *elf, struct pclntab *ret);

/* The same from the table's own bytes. */
bool pclntab_open(struct cursor bytes, struct pclntab *ret);

/* Whether its functions have `flags`, without which they cannot be unwound: from Go 1.18 on. */
bool pclntab_has_flags(const struct pclntab *table);

/* `index` is less than the table's `count`. */
struct go_function pclntab_function(const struct pclntab *table, uint64_t index);

/* Adds the functions, with file and line, and returns whether there were any. */
bool pclntab_add_functions(const struct pclntab *table, function_vec *out);
