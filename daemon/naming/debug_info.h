/* Reads DWARF for where each function is declared, and what is inlined in it.
 * For a worker only. What is corrupt is skipped. */
#pragma once

#include "base/map.h"
#include "binary/elf_symbols.h"

struct debug_info {
	function_vec functions; /* demangled, in no order */
	inlined_vec inlines;

	struct arena memory;
	struct map interned;
};

/* The size of .debug_info once inflated; 0 if there is none. `elf` may be NULL. */
uint64_t debug_info_size(Elf *elf);

/* `shared` is the file that dwz made, or NULL. With `wanted`, which is sorted, only the functions
 * that hold one of those addresses are read. */
void debug_info_read(Elf *elf, Elf *shared, const address_vec *wanted, struct debug_info *ret);

void debug_info_free(struct debug_info *info);
DEFINE_AUTO_VALUE(debug_info, debug_info_free);
