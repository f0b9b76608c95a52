#include "runtimes/tls_layout.h"

#include "arch/elf.h"
#include "base/text.h"
#include "binary/elf_symbols.h"
#include "runtimes/runtime_elf.h"

/* Any relocation for one of the file's own variables leads to the whole block. */
static bool take_relocation(const struct section *symbols, const GElf_Rela *relocation,
			    struct tls_layout *ret)
{
	enum tls_access access = relocation_tls_access(GELF_R_TYPE(relocation->r_info));
	size_t index = GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol = {};

	if (access == TLS_NONE || (index && (!gelf_getsym(symbols->data, (int)index, &symbol) ||
					     symbol.st_shndx == SHN_UNDEF)))
		return false;
	ret->way = access == TLS_MODULE ? TLS_BY_SLOT_MODULE : TLS_BY_SLOT_OFFSET;
	ret->slot = relocation->r_offset + (access == TLS_DESCRIPTOR ? sizeof(uint64_t) : 0);
	ret->offset = (int64_t)(0 - symbol.st_value - (uint64_t)relocation->r_addend);
	return true;
}

static bool find_slot(Elf *elf, struct tls_layout *ret)
{
	static const char *const names[] = { ".rela.dyn", ".rela.plt" };
	struct section symbols, section;
	GElf_Rela relocation;

	for (size_t i = 0; i < ARRAY_SIZE(names) && section_find(elf, ".dynsym", &symbols); i++) {
		if (!section_find(elf, names[i], &section))
			continue;
		for (int j = 0; gelf_getrela(section.data, j, &relocation); j++) {
			if (take_relocation(&symbols, &relocation, ret))
				return true;
		}
	}
	return false;
}

/* A library that is linked with glibc names the versions of the symbols that it needs from it. */
static bool is_for_glibc(Elf *elf)
{
	struct section strings;

	return section_find(elf, ".dynstr", &strings) && strings.data->d_buf &&
	       memmem(strings.data->d_buf, strings.data->d_size, "GLIBC_2.", strlen("GLIBC_2."));
}

bool tls_layout_find(const struct code_file *file, uint64_t code, struct tls_layout *ret)
{
	struct file_part segment = runtime_elf_segment(file->elf, code);
	GElf_Phdr header;

	*ret = (struct tls_layout){ .code = { segment.address, segment.size },
				    .code_offset = segment.offset };
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_TLS)
			continue;
		ret->size = MIN(header.p_memsz, UINT32_MAX);
		ret->entry_size = (is_for_glibc(file->elf) ? 2 : 1) * sizeof(uint64_t);
		if (!file->is_program)
			return find_slot(file->elf, ret);
		ret->offset = tls_program_offset(header.p_memsz, header.p_align, 0);
		return true;
	}
	return false;
}
