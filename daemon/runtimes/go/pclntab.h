/* Go's own table of functions, which stripping leaves in place. Reads Go 1.16 and later, 64-bit.
 * The layout is in Go's runtime/symtab.go and debug/gosym. */
#pragma once

#include "naming/elf_symbols.h"

/* Adds the functions, with file and line, and returns whether there were any.
 * The strings live as long as the Elf, which may be NULL. */
bool go_functions(Elf *elf, function_vec *out);

/* The same from the table's bytes. Functions count from `text`. */
void pclntab_read(struct cursor bytes, uint64_t text, function_vec *out);
