/* Reads DWARF for where each function is declared, what is inlined in it, and its lines.
 * For a worker only. What is corrupt is skipped. */
#pragma once

#include "binary/details.h"
#include "binary/elf_symbols.h"

/* About how much .debug_info there is to read once it is inflated; 0 if there is none. `elf` may be
 * NULL. */
uint64_t debug_info_size(Elf *elf);

/* `shared` is the file that dwz made, or NULL. Go's units are left out unless `with_go` is set. */
void debug_info_read(Elf *elf, Elf *shared, bool with_go, struct code_details *details);
