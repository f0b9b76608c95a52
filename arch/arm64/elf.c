#include "arch/elf.h"

#include <elf.h>

#include "arch/arm64/encoding.h"

#define PLT_HEADER_SIZE 32
#define PLT_SAVE_LINK	0xa9bf7bf0 /* stp x16, x30, [sp, #-16]!, in the header alone */
#define SHORT_STUB	16
#define LONG_STUB	24 /* with a landing pad, or a check of the slot's signature */

#define THREAD_BLOCK_SIZE 16
/* Programs are not mapped lower, and no process has so much static thread-local storage. */
#define LOWEST_ADDRESS 0x200000

bool elf_is_for_machine(unsigned int machine)
{
	return machine == EM_AARCH64;
}

enum slot_filling relocation_filling(uint32_t type)
{
	if (type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT)
		return SLOT_SYMBOL;
	return type == R_AARCH64_IRELATIVE ? SLOT_RESOLVED : SLOT_OTHER;
}

size_t plt_find_stubs(struct cursor *section)
{
	struct cursor code = *section;
	uint32_t first = cursor_u32(&code), second = cursor_u32(&code);

	if (first == PLT_SAVE_LINK || second == PLT_SAVE_LINK)
		cursor_take(section, PLT_HEADER_SIZE);
	code = *section;
	cursor_take(&code, SHORT_STUB - A64_SIZE);
	return cursor_u32(&code) == A64_BR(17) ? SHORT_STUB : LONG_STUB;
}

/* adrp x16, PAGE; ldr x17, [x16, #OFFSET] */
uint64_t plt_next_slot(struct cursor *stub, uint64_t address)
{
	while (cursor_left(stub) >= A64_SIZE) {
		uint64_t here = address + cursor_offset(stub);
		uint32_t page = cursor_u32(stub);
		struct cursor rest = *stub;
		uint32_t load = cursor_u32(&rest);

		if (a64_is_adrp(page) && a64_is_ldr(load))
			return a64_adrp_page(page, here) + a64_ldr_offset(load);
	}
	return 0;
}

enum tls_access relocation_tls_access(uint32_t type)
{
	switch (type) {
	case R_AARCH64_TLS_TPREL:
		return TLS_OFFSET;
	case R_AARCH64_TLS_DTPMOD:
		return TLS_MODULE;
	case R_AARCH64_TLSDESC:
		return TLS_DESCRIPTOR;
	default:
		return TLS_NONE;
	}
}

/* The blocks lie above the thread pointer, after two words of the C library's. */
int64_t tls_program_offset(UNUSED uint64_t block_size, uint64_t alignment, uint64_t place)
{
	return (int64_t)(MAX(alignment, (uint64_t)THREAD_BLOCK_SIZE) + place);
}

bool tls_is_offset(int64_t argument)
{
	return argument > 0 && argument < LOWEST_ADDRESS;
}
