#include "arch/elf.h"

#include <elf.h>

#define JUMP_SIZE 6 /* of `jmp *slot(%rip)` */

bool elf_is_for_machine(unsigned int machine)
{
	return machine == EM_X86_64;
}

enum slot_filling relocation_filling(uint32_t type)
{
	if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
		return SLOT_SYMBOL;
	return type == R_X86_64_IRELATIVE ? SLOT_RESOLVED : SLOT_OTHER;
}

size_t plt_find_stubs(struct cursor *section)
{
	/* The short form is a jump and a two-byte nop. */
	return cursor_left(section) >= 8 && !memcmp(section->at + JUMP_SIZE, "\x66\x90", 2) ? 8 :
											      16;
}

uint64_t plt_next_slot(struct cursor *stub, uint64_t address)
{
	while (cursor_left(stub) >= JUMP_SIZE) {
		struct cursor jump = *stub;

		cursor_u8(stub);
		if (cursor_u16(&jump) == 0x25ff) {
			int32_t distance = cursor_u32(&jump);

			return address + cursor_offset(&jump) + distance;
		}
	}
	return 0;
}

enum tls_access relocation_tls_access(uint32_t type)
{
	switch (type) {
	case R_X86_64_TPOFF64:
		return TLS_OFFSET;
	case R_X86_64_DTPMOD64:
		return TLS_MODULE;
	case R_X86_64_TLSDESC:
		return TLS_DESCRIPTOR;
	default:
		return TLS_NONE;
	}
}

/* The blocks lie below the thread pointer, with the program's nearest. */
int64_t tls_program_offset(uint64_t block_size, uint64_t alignment, uint64_t place)
{
	alignment = alignment ?: 1;
	return (int64_t)(place - (block_size + alignment - 1) / alignment * alignment);
}

bool tls_is_offset(int64_t argument)
{
	return argument < 0;
}
