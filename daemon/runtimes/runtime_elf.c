#include "runtimes/runtime_elf.h"

#include "binary/eh_frame.h"

#define MAX_TABLE_BYTES MIB(32)

void runtime_elf_symbols(Elf *elf, Elf_Scn *section, symbol_visitor *visit, void *context)
{
	GElf_Shdr header, names;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) || header.sh_size > MAX_TABLE_BYTES ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &names) ||
	    names.sh_size > MAX_TABLE_BYTES || names.sh_flags & SHF_COMPRESSED)
		return;

	Elf_Data *data = elf_getdata(section, NULL);
	const Elf_Data *strings = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	const char *text = strings ? strings->d_buf : NULL;

	/* Each runtime asks this of each new file, and elf_strptr() would take most of the time. */
	if (!text || !strings->d_size || text[strings->d_size - 1])
		return;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings->d_size)
			visit(context, text + symbol.st_name, &symbol);
	}
}

struct file_part runtime_elf_segment(Elf *elf, uint64_t address)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_filesz)
			return (struct file_part){ header.p_vaddr, header.p_offset,
						   header.p_filesz };
	}
	return (struct file_part){};
}

bool runtime_elf_read(Elf *elf, int fd, uint64_t address, void *into, size_t size)
{
	struct file_part part = runtime_elf_segment(elf, address);

	return address && part.size &&
	       pread(fd, into, size, (off_t)(address - part.address + part.offset)) ==
		       (ssize_t)size;
}

void runtime_elf_functions(const struct code_file *file, described_vec *out)
{
	AUTO_FREE void *memory = NULL;
	struct eh_frame frames = {
		.data = code_file_read(file, file->eh_frame, MAX_TABLE_BYTES, &memory),
		.address = file->eh_frame.address,
	};

	eh_frame_list(&frames, out);
}
