#include "binary/code_file.h"

#include <sys/stat.h>

#include "arch/elf.h"
#include "base/text.h"
#include "binary/address_sort.h"
#include "binary/sections.h"

#define MAX_HEADERS	 4096
#define MAX_SYMBOL_BYTES MIB(4)

struct cursor code_file_read(const struct code_file *file, struct file_part part, size_t limit,
			     void **memory)
{
	size_t size = part.offset < file->size ? MIN(part.size, file->size - part.offset) : 0;

	size = MIN(size, limit);
	free(*memory);
	*memory = xmalloc(size + 1);

	ssize_t got = size ? pread(file->fd, *memory, size, part.offset) : 0;

	return cursor_over(*memory, MAX(got, 0));
}

static void add_code(struct code_file *file, struct file_part part)
{
	if (part.offset >= file->size || part.address >> 63)
		return;
	part.size = MIN(part.size, file->size - part.offset);
	vec_push(&file->code, part);
}

static bool needs_libc(Elf *elf, Elf_Scn *dynamic, size_t strings)
{
	Elf_Data *data = elf_getdata(dynamic, NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED &&
		    text_after(elf_strptr(elf, strings, entry.d_un.d_val) ?: "", "libc.so"))
			return true;
	return false;
}

static void read_sections(struct code_file *file)
{
	size_t names = 0;
	GElf_Shdr header;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return;
	for (size_t i = 1; i < MAX_HEADERS && gelf_getshdr(elf_getscn(file->elf, i), &header);
	     i++) {
		struct file_part part = { header.sh_addr, header.sh_offset, header.sh_size };

		if (!(header.sh_flags & SHF_ALLOC) || header.sh_type == SHT_NOBITS)
			continue;

		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";

		if (header.sh_flags & SHF_EXECINSTR)
			add_code(file, part);
		if (text_equal(name, ".eh_frame"))
			file->eh_frame = part;
		if (header.sh_type == SHT_DYNAMIC)
			file->needs_libc =
				needs_libc(file->elf, elf_getscn(file->elf, i), header.sh_link);
	}
}

static bool has_interpreter(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_HEADERS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return false;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct file_part *)a)->offset,
		       ((const struct file_part *)b)->offset);
}

int code_file_open(struct code_file *file, int fd, struct error *err)
{
	char magic[SELFMAG] = {};
	struct stat status;
	GElf_Ehdr header;

	*file = (struct code_file){ .fd = fd };
	if (fstat(fd, &status) < 0 || pread(fd, magic, sizeof(magic), 0) < 0)
		return error_errno(err, "cannot read it");
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_set(err, -ENOEXEC, "it is not an ELF file");
	elf_version(EV_CURRENT);
	file->size = status.st_size;
	file->elf = elf_supply_sections(elf_begin(fd, ELF_C_READ, NULL), fd, &file->image);
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return error_set(err, -EBADMSG, "its ELF header is corrupt");
	if (!elf_is_for_machine(header.e_machine) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	file->entry = header.e_entry;
	file->is_program = header.e_type == ET_EXEC || has_interpreter(file->elf);
	read_sections(file);
	vec_sort(&file->code, compare_offsets);
	return 0;
}

void code_file_close(struct code_file *file)
{
	elf_end(MOVE(file->elf));
	buf_free(&file->image);
	vec_free(&file->code);
}

void code_file_function_starts(const struct code_file *file, address_vec *out)
{
	AUTO_FREE void *memory = NULL;
	int tables = 0;
	GElf_Shdr header;

	for (size_t i = 1; tables < 2 && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
		if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)
			continue;

		struct file_part part = { .offset = header.sh_offset, .size = header.sh_size };
		struct cursor symbols = code_file_read(file, part, MAX_SYMBOL_BYTES, &memory);

		for (Elf64_Sym symbol; cursor_left(&symbols) >= sizeof(symbol);) {
			cursor_read(&symbols, &symbol, sizeof(symbol));
			if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value)
				vec_push(out, symbol.st_value);
		}
		tables++;
	}
	vec_sort_by_address(out);
}
