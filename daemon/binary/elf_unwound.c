/* Stripping leaves .eh_frame, which still says where each function starts and ends. */
#include "binary/elf_symbols.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, bool wide)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return wide ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static uint8_t address_encoding(const Dwarf_CIE *cie, bool wide)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data), wide);
	}
	return DW_EH_PE_absptr;
}

static void add_function(const struct section *section, const Dwarf_FDE *fde, uint8_t encoding,
			 bool wide, function_vec *out)
{
	struct cursor cursor = section_cursor(section);
	uint64_t at = fde->start - cursor.start;
	uint64_t start, size;

	cursor_seek(&cursor, at);
	start = read_encoded(&cursor, encoding, wide);
	size = read_encoded(&cursor, encoding, wide);
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += section->header.sh_addr + at;
	if (!cursor.failed && start != 0 && size <= UINT32_MAX)
		vec_push(out, { .start = start, .end = start + size });
}

void elf_unwound_functions(Elf *elf, function_vec *out)
{
	AUTO(map) struct map encodings = {};
	const unsigned char *ident;
	struct section section;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next = 0;
	bool wide;

	if (!section_find(elf, ".eh_frame", &section))
		return;
	ident = (const unsigned char *)elf_getident(elf, NULL);
	wide = gelf_getclass(elf) == ELFCLASS64;
	for (Dwarf_Off at = 0;
	     dwarf_next_cfi(ident, section.data, true, at, &next, &entry) == 0 && next > at;
	     at = next) {
		const struct map_entry *cie;

		if (dwarf_cfi_cie_p(&entry))
			map_insert(&encodings, at, NULL)->value =
				address_encoding(&entry.cie, wide);
		else if ((cie = map_find(&encodings, entry.fde.CIE_pointer)))
			add_function(&section, &entry.fde, cie->value, wide, out);
	}
	functions_sort(out);
}
