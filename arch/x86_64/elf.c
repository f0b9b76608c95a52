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

size_t plt_stub_size(struct cursor section)
{
	/* The short form is a jump and a two-byte nop. */
	return cursor_left(&section) >= 8 && !memcmp(section.at + JUMP_SIZE, "\x66\x90", 2) ? 8 :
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
