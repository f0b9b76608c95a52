/* A PLT stub has no symbol. It jumps through a slot, whose relocation names its target. */
#include "binary/elf_symbols.h"

#include "arch/elf.h"
#include "base/map.h"
#include "base/text.h"

static Elf_Data *linked_symbols(Elf *elf, size_t index, size_t *strings)
{
	Elf_Scn *section = index ? elf_getscn(elf, index) : NULL;
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return NULL;
	*strings = header.sh_link;
	return elf_getdata(section, NULL);
}

/* Maps the address of each indirect function's resolver to its name. */
static void find_resolvers(Elf *elf, struct map *resolvers)
{
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &name));) {
		bool symbols = header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB;
		Elf_Data *data = symbols ? elf_getdata(at, NULL) : NULL;
		GElf_Sym symbol;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			struct map_entry *entry;

			if (GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
				continue;
			name = elf_strptr(elf, header.sh_link, symbol.st_name);
			entry = map_insert(resolvers, symbol.st_value, NULL);
			if (name && (!entry->pointer ||
				     alias_rank(name, false) < alias_rank(entry->pointer, false)))
				entry->pointer = (void *)name;
		}
	}
}

static void name_slots(Elf *elf, Elf_Scn *section, size_t link, const struct map *resolvers,
		       struct map *slots)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t strings = 0;
	Elf_Data *symbols = linked_symbols(elf, link, &strings);
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		enum slot_filling filling = relocation_filling(GELF_R_TYPE(relocation.r_info));
		char *name = NULL;
		GElf_Sym symbol;

		if (filling == SLOT_RESOLVED)
			name = map_pointer(resolvers, relocation.r_addend);
		else if (filling == SLOT_SYMBOL && symbols &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			name = elf_strptr(elf, strings, symbol.st_name);
		if (name && *name)
			map_insert(slots, relocation.r_offset, NULL)->pointer = name;
	}
}

static const char *stub_target(struct cursor stub, uint64_t address, const struct map *slots)
{
	const char *name = NULL;

	for (uint64_t slot; !name && (slot = plt_next_slot(&stub, address));)
		name = map_pointer(slots, slot);
	return name;
}

static void add_stubs(const struct section *section, const struct map *slots, struct arena *names,
		      function_vec *out)
{
	const uint8_t *code = section->data->d_buf;
	struct cursor stubs = cursor_over(code, section->data->d_size);
	size_t size = plt_find_stubs(&stubs);

	for (size_t at = cursor_offset(&stubs); at + size <= section->data->d_size; at += size) {
		uint64_t start = section->header.sh_addr + at;
		const char *target = stub_target(cursor_over(code + at, size), start, slots);
		AUTO_FREE char *name = target ? xasprintf("%.8192s@plt", target) : NULL;

		if (name)
			vec_push(out, { .start = start,
					.end = start + size,
					.origin.name = arena_strdup(names, name) });
	}
}

void elf_plt_stubs(Elf *elf, struct arena *names, function_vec *out)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	AUTO(map) struct map resolvers = {};
	AUTO(map) struct map slots = {};
	struct section section;
	const char *name;
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header) || !elf_is_for_machine(header.e_machine))
		return;
	find_resolvers(elf, &resolvers);
	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &section.header, &name));)
		if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
			name_slots(elf, at, section.header.sh_link, &resolvers, &slots);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (section_find(elf, sections[i], &section))
			add_stubs(&section, &slots, names, out);
}
