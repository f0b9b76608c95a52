/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What differs between processors in an ELF file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cursor.h"

/* Whether a file whose header has this e_machine holds code for this processor. */
bool elf_is_for_machine(unsigned int machine);

/* What a relocation puts in the slot that a PLT stub jumps through. */
enum slot_filling {
	SLOT_OTHER,
	SLOT_SYMBOL,   /* its symbol's address */
	SLOT_RESOLVED, /* the result of the indirect function's resolver that is at its addend */
};

enum slot_filling relocation_filling(uint32_t type);

/* Moves to the first stub in a section of them, and returns the size of each. */
size_t plt_find_stubs(struct cursor *section);

/* Reads on through a stub, whose first byte is at `address`, to what may be its jump. Returns the
 * address of that jump's slot, or 0 at the stub's end. */
uint64_t plt_next_slot(struct cursor *stub, uint64_t address);

/* How code reaches a thread-local variable. */
enum tls_access {
	TLS_NONE,
	TLS_FIXED,	/* at an offset from the thread pointer that the linker has chosen */
	TLS_OFFSET,	/* a slot has that offset */
	TLS_MODULE,	/* two slots have the library's number, and an offset in its block */
	TLS_DESCRIPTOR, /* two slots have a function and its argument */
};

enum tls_access relocation_tls_access(uint32_t type);

/* The offset from the thread pointer of a variable that is at `place` in the program's own block.
 */
int64_t tls_program_offset(uint64_t block_size, uint64_t alignment, uint64_t place);

/* Whether a descriptor's argument is such an offset, and not an address. */
bool tls_is_offset(int64_t argument);
