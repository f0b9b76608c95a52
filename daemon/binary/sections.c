#include "binary/sections.h"

#include <sys/stat.h>

#include "binary/eh_frame.h"

#define MAX_COPIED   MIB(256)
#define MAX_SEGMENTS 64

struct rebuilt_file {
	struct cursor bytes;
	VEC(GElf_Phdr) loads; /* each within the file */
	VEC(Elf64_Shdr) sections;
	struct buf names;
};

static struct cursor content_of(const struct rebuilt_file *file, const GElf_Phdr *segment)
{
	struct cursor bytes = file->bytes;

	cursor_seek(&bytes, segment->p_offset);
	return cursor_slice(&bytes, MIN(segment->p_filesz, cursor_left(&bytes)));
}

/* It ends no later than its segment. Returns its index, or 0 if nothing is at the address. */
static size_t add_section(struct rebuilt_file *file, const char *name, Elf64_Shdr section)
{
	vec_for_each(load, &file->loads) {
		uint64_t into = section.sh_addr - load->p_vaddr;

		if (!section.sh_addr || into >= load->p_filesz)
			continue;
		section.sh_name = file->names.size;
		section.sh_flags |= SHF_ALLOC;
		section.sh_offset = load->p_offset + into;
		section.sh_size = MIN(section.sh_size, load->p_filesz - into);
		section.sh_size -= section.sh_size % (section.sh_entsize ?: 1);
		buf_add_string(&file->names, name);
		vec_push(&file->sections, section);
		return file->sections.count - 1;
	}
	return 0;
}

/* For what marks its own end. */
static void add_open_ended(struct rebuilt_file *file, const char *name, uint64_t address)
{
	add_section(
		file, name,
		(Elf64_Shdr){ .sh_type = SHT_PROGBITS, .sh_addr = address, .sh_size = UINT64_MAX });
}

static uint64_t dynamic_value(struct cursor entries, uint64_t wanted)
{
	for (uint64_t tag; (tag = cursor_u64(&entries)) != DT_NULL; cursor_u64(&entries))
		if (tag == wanted)
			return cursor_u64(&entries);
	return 0;
}

/* Nothing gives the number of symbols, but every linker puts another table right after them. */
static uint64_t room_for_symbols(struct cursor entries)
{
	static const uint64_t tables[] = { DT_STRTAB, DT_HASH,	  DT_GNU_HASH, DT_VERSYM,
					   DT_VERDEF, DT_VERNEED, DT_RELA,     DT_JMPREL };
	uint64_t start = dynamic_value(entries, DT_SYMTAB), room = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		uint64_t address = dynamic_value(entries, tables[i]);

		if (address > start)
			room = MIN(room, address - start);
	}
	return room;
}

static void add_dynamic_tables(struct rebuilt_file *file, struct cursor entries)
{
	size_t strings = add_section(file, ".dynstr",
				     (Elf64_Shdr){ .sh_type = SHT_STRTAB,
						   .sh_addr = dynamic_value(entries, DT_STRTAB),
						   .sh_size = dynamic_value(entries, DT_STRSZ) });
	size_t symbols = add_section(file, ".dynsym",
				     (Elf64_Shdr){ .sh_type = SHT_DYNSYM,
						   .sh_addr = dynamic_value(entries, DT_SYMTAB),
						   .sh_size = room_for_symbols(entries),
						   .sh_link = strings,
						   .sh_entsize = sizeof(Elf64_Sym) });

	add_section(file, ".rela.dyn",
		    (Elf64_Shdr){ .sh_type = SHT_RELA,
				  .sh_addr = dynamic_value(entries, DT_RELA),
				  .sh_size = dynamic_value(entries, DT_RELASZ),
				  .sh_link = symbols,
				  .sh_entsize = sizeof(Elf64_Rela) });
}

/* The first address outside the code that has these bytes, `skew` past the start of a word; or 0.
 */
static uint64_t find_data(const struct rebuilt_file *file, const void *wanted, size_t size,
			  size_t skew)
{
	vec_for_each(load, &file->loads) {
		const uint8_t *bytes = file->bytes.start + load->p_offset;

		for (size_t at = -load->p_vaddr % 8;
		     !(load->p_flags & PF_X) && at + skew + size <= load->p_filesz; at += 8)
			if (bytes[at + skew] == *(const uint8_t *)wanted &&
			    memcmp(bytes + at + skew, wanted, size) == 0)
				return load->p_vaddr + at;
	}
	return 0;
}

/* Go's table of functions starts with a magic number, whose first byte varies, and with the sizes
 * of an instruction and a pointer. The record of its module starts with that table's address. */
static void add_go_tables(struct rebuilt_file *file)
{
	static const char mark[] = "\xff Go buildinf:";
	static const uint8_t magic[] = { 0xff, 0xff, 0xff, 0, 0, 1, 8 };
	uint64_t table;

	if (!find_data(file, mark, strlen(mark), 0))
		return;
	table = find_data(file, magic, sizeof(magic), 1);
	add_open_ended(file, ".gopclntab", table);
	add_open_ended(file, ".go.module", find_data(file, &table, sizeof(table), 0));
}

static void list_sections(struct rebuilt_file *file, Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		struct cursor content = content_of(file, &segment);

		segment.p_filesz = cursor_left(&content);
		if (segment.p_type == PT_LOAD && segment.p_filesz)
			vec_push(&file->loads, segment);
	}
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		struct cursor content = content_of(file, &segment);
		size_t header = segment.p_vaddr ? 0 : sizeof(Elf64_Ehdr);

		if (segment.p_type == PT_DYNAMIC)
			add_dynamic_tables(file, content);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			add_open_ended(file, ".eh_frame",
				       eh_frame_address(content, segment.p_vaddr));
		else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			add_section(file, ".text",
				    (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
						  .sh_flags = SHF_EXECINSTR,
						  .sh_addr = segment.p_vaddr + header,
						  .sh_size = UINT64_MAX });
	}
	add_go_tables(file);
}

static void append_sections(struct rebuilt_file *file, Elf64_Ehdr header, struct buf *image)
{
	vec_push(&file->sections,
		 { .sh_type = SHT_STRTAB, .sh_offset = image->size, .sh_size = file->names.size });
	buf_add(image, file->names.data, file->names.size);
	buf_add(image, &(uint64_t){ 0 }, -image->size % sizeof(uint64_t));
	header.e_shoff = image->size;
	header.e_shentsize = sizeof(Elf64_Shdr);
	header.e_shnum = file->sections.count;
	header.e_shstrndx = file->sections.count - 1;
	buf_add(image, file->sections.items, file->sections.count * sizeof(Elf64_Shdr));
	memcpy(image->data, &header, sizeof(header));
}

Elf *elf_supply_sections(Elf *elf, int fd, struct buf *image)
{
	struct rebuilt_file file = {};
	struct stat status;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || elf_nextscn(elf, NULL) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    fstat(fd, &status) < 0 || (uint64_t)status.st_size > MAX_COPIED ||
	    pread(fd, buf_reserve(image, status.st_size + KIB(32)), status.st_size, 0) !=
		    status.st_size)
		return elf;
	image->size = status.st_size;
	file.bytes = cursor_over(image->data, image->size);
	vec_push(&file.sections, {});
	buf_add_string(&file.names, "");
	list_sections(&file, elf);
	append_sections(&file, header, image);
	vec_free(&file.loads);
	vec_free(&file.sections);
	buf_free(&file.names);
	elf_end(elf);
	return elf_memory(image->data, image->size);
}
