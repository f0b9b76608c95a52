#include "runtimes/runtime_elf.h"

#include <ctype.h>

#include "arch/instruction.h"
#include "base/text.h"
#include "binary/eh_frame.h"

#define MAX_TABLE_BYTES MIB(32)
#define MAX_VERSION	256
#define MAX_LOOP_BYTES	MIB(1)

Elf_Scn *runtime_elf_exports(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
			break;
	}
	return section;
}

Elf_Scn *runtime_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) &&
		    text_equal(elf_strptr(elf, names, header->sh_name) ?: "", name))
			break;
	}
	return section;
}

char *runtime_elf_version(Elf *elf, const char *section_name, const char *prefix)
{
	GElf_Shdr header;
	Elf_Scn *section = runtime_elf_section(elf, section_name, &header);
	const Elf_Data *constants =
		section && header.sh_size <= MAX_TABLE_BYTES ? elf_getdata(section, NULL) : NULL;
	const char *at = constants ? constants->d_buf : NULL;
	const char *end = at ? at + constants->d_size : NULL;

	while (at && (at = memmem(at, end - at, prefix, strlen(prefix)))) {
		at += strlen(prefix);
		if (at < end && isdigit((unsigned char)*at))
			return xstrndup(at, MIN(end - at, MAX_VERSION));
	}
	return NULL;
}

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

struct symbol_search {
	const char *const *names;
	GElf_Sym *found;
};

static void take_if_wanted(void *context, const char *name, const GElf_Sym *symbol)
{
	const struct symbol_search *search = context;

	for (size_t i = 0; search->names[i]; i++) {
		if (*name == *search->names[i] && strcmp(name, search->names[i]) == 0)
			search->found[i] = *symbol;
	}
}

void runtime_elf_find(Elf *elf, uint32_t table, const char *const *names, GElf_Sym *found)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == table) {
			runtime_elf_symbols(elf, section, take_if_wanted,
					    &(struct symbol_search){ names, found });
			return;
		}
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

/* A function with a frame makes no conditional tail calls, so such a branch is to its cold part. */
static uint64_t find_branch_out(const struct code_file *file, struct file_part function)
{
	AUTO_FREE void *memory = NULL;
	struct cursor code = code_file_read(file, function, MAX_LOOP_BYTES, &memory);

	while (cursor_left(&code)) {
		uint64_t at = cursor_offset(&code);
		struct instruction instruction = instruction_read(&code);

		if (instruction.effect == EFFECT_BRANCH && at + instruction.value >= function.size)
			return function.address + at + instruction.value;
	}
	return 0;
}

/* It has no symbol once the file is stripped, but it has its own unwind information. */
struct file_part runtime_elf_cold_part(int fd, struct file_part loop)
{
	AUTO(code_file) struct code_file file = {};
	AUTO_FREE described_vec functions = {};
	struct error ignored;

	if (code_file_open(&file, fd, &ignored) < 0)
		return (struct file_part){};

	uint64_t cold = find_branch_out(&file, loop);

	runtime_elf_functions(&file, &functions);
	vec_for_each(function, &functions) {
		if (cold - function->start < function->size)
			return (struct file_part){ function->start,
						   function->start - loop.address + loop.offset,
						   function->size };
	}
	return (struct file_part){};
}
