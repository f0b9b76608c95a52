#include "naming/split_dwarf.h"

#include <dwarf.h>

#include "base/text.h"
#include "naming/extract.h"

/* If this many .dwo files are missing before one is found, they were not deployed. */
#define MOST_MISSED 32

/* Before DWARF 4's ranges, since dwarf_ranges() gives the offsets 0 and 1 other meanings. */
#define RANGES_PAD 16

#define RANGE_LISTS_HEADER 12

enum view_section {
	VIEW_INFO,
	VIEW_ABBREV,
	VIEW_STRING_OFFSETS,
	VIEW_RANGE_LISTS,
	VIEW_STRINGS,
	VIEW_ADDRESSES, /* these two come from the program */
	VIEW_OLD_RANGES,
	VIEW_SECTIONS,
};

static const struct {
	const char *name;
	uint32_t column; /* its DW_SECT number in a package's index; 0 if all units share it */
} view_sections[VIEW_SECTIONS] = {
	{ ".debug_info", 1 },	  { ".debug_abbrev", 3 }, { ".debug_str_offsets", 6 },
	{ ".debug_rnglists", 8 }, { ".debug_str", 0 },	  { ".debug_addr", 0 },
	{ ".debug_ranges", 0 },
};

static struct split_file ask_for(const char *name)
{
	struct split_file file = { .fd = worker_ask_for_file(name) };

	file.elf = file.fd >= 0 ? elf_begin(file.fd, ELF_C_READ_MMAP, NULL) : NULL;
	if (!file.elf)
		descriptor_auto(&file.fd);
	return file;
}

static void split_file_close(struct split_file *file)
{
	if (!file->elf)
		return;
	elf_end(MOVE(file->elf));
	close(file->fd);
}

/* Inflated; empty if there is none. */
static struct cursor section_bytes(Elf *elf, const char *name, const char *suffix)
{
	GElf_Shdr header;
	const char *found;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &found));) {
		const Elf_Data *data;

		if (!text_equal(text_after(found, name) ?: "?", suffix))
			continue;
		if (header.sh_flags & SHF_COMPRESSED)
			elf_compress(at, 0, 0);
		data = elf_getdata(at, NULL);
		if (data)
			return cursor_over(data->d_buf, data->d_size);
	}
	return cursor_over(NULL, 0);
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	cursor_seek(&bytes, offset);
	return cursor_u32(&bytes);
}

/* The unit's row in a package's hash table, from 1; or 0. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint32_t slots, uint64_t id)
{
	uint32_t mask = slots - 1, slot = id & mask, step = ((id >> 32) & mask) | 1;

	for (uint32_t tries = 0; tries < slots; tries++, slot = (slot + step) & mask) {
		uint32_t row = u32_at(rows, slot * 4ULL);

		cursor_seek(&ids, slot * 8ULL);
		if (!row || cursor_u64(&ids) == id)
			return row;
	}
	return 0;
}

/* Narrows a package's sections to one unit's parts, by the index of DWARF 5, section 7.3.5. */
static bool narrow_to_unit(Elf *package, uint64_t id, struct cursor sections[VIEW_SECTIONS])
{
	struct cursor index = section_bytes(package, ".debug_cu_index", "");
	uint32_t columns = u32_at(index, 4), units = u32_at(index, 8), slots = u32_at(index, 12);
	struct cursor ids, rows, kinds, offsets;
	uint32_t row;

	cursor_seek(&index, 16);
	ids = cursor_slice(&index, slots * 8ULL);
	rows = cursor_slice(&index, slots * 4ULL);
	kinds = cursor_slice(&index, columns * 4ULL);
	offsets = cursor_slice(&index, (uint64_t)units * columns * 4);
	row = index.failed ? 0 : find_row(ids, rows, slots, id);
	for (uint32_t column = 0; row && column < columns; column++) {
		uint64_t cell = ((row - 1ULL) * columns + column) * 4;

		for (size_t i = 0; view_sections[i].column; i++) {
			if (view_sections[i].column != u32_at(kinds, column * 4ULL))
				continue;
			cursor_seek(&sections[i], u32_at(offsets, cell));
			sections[i] = cursor_slice(&sections[i],
						   u32_at(index, cursor_offset(&index) + cell));
		}
	}
	return row;
}

/* The image holds only the headers. Each section's data is then pointed at its real bytes. */
static Elf *make_view(const struct cursor sections[VIEW_SECTIONS], struct buf *image)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[VIEW_SECTIONS + 2];
	} head = { .file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					  ELFDATA2LSB, EV_CURRENT },
			     .e_version = EV_CURRENT,
			     .e_shoff = sizeof(Elf64_Ehdr),
			     .e_ehsize = sizeof(Elf64_Ehdr),
			     .e_shentsize = sizeof(Elf64_Shdr),
			     .e_shnum = VIEW_SECTIONS + 2,
			     .e_shstrndx = VIEW_SECTIONS + 1 } };
	Elf *view;

	image->size = 0;
	buf_add(image, &head, sizeof(head));
	buf_add_string(image, "");
	for (size_t i = 0; i < VIEW_SECTIONS; i++) {
		head.sections[i + 1] =
			(Elf64_Shdr){ image->size - sizeof(head), SHT_PROGBITS, .sh_size = 1 };
		buf_add_string(image, view_sections[i].name);
	}
	head.sections[VIEW_SECTIONS + 1] = (Elf64_Shdr){ 0, SHT_STRTAB, .sh_offset = sizeof(head),
							 .sh_size = image->size - sizeof(head) };
	memcpy(image->data, &head, sizeof(head));
	view = elf_memory(image->data, image->size);
	for (size_t i = 0; view && i < VIEW_SECTIONS; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(view, i + 1), NULL);

		data->d_buf = (void *)sections[i].at;
		data->d_size = cursor_left(&sections[i]);
	}
	return view;
}

/* Not dwarf_formudata(), which follows an offset into its section. */
static uint64_t offset_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, name, &attribute) && attribute.form == DW_FORM_sec_offset ?
		       u32_at(cursor_over(attribute.valp, 4), 0) :
		       0;
}

static uint64_t unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static void add_programs_sections(struct split_dwarf *split, struct split_unit *unit,
				  struct cursor sections[VIEW_SECTIONS])
{
	if (!split->old_ranges.size) {
		struct cursor ranges = section_bytes(split->program, ".debug_ranges", "");

		buf_add(&split->old_ranges, (char[RANGES_PAD]){}, RANGES_PAD);
		buf_add(&split->old_ranges, ranges.at, cursor_left(&ranges));
	}
	sections[VIEW_OLD_RANGES] = cursor_over(split->old_ranges.data, split->old_ranges.size);
	unit->range_base = RANGES_PAD + offset_attribute(&unit->skeleton, DW_AT_GNU_ranges_base);
	sections[VIEW_ADDRESSES] = section_bytes(split->program, ".debug_addr", "");
	cursor_seek(&sections[VIEW_ADDRESSES],
		    offset_attribute(&unit->skeleton, DW_AT_addr_base) ?:
			    offset_attribute(&unit->skeleton, DW_AT_GNU_addr_base));
}

static void close_view(struct split_unit *unit)
{
	dwarf_end(MOVE(unit->dwarf));
	elf_end(MOVE(unit->view));
}

/* A unit's id is a hash of its content, so another build's file is not taken for it. */
static bool view_unit(struct split_dwarf *split, Elf *file, struct split_unit *unit)
{
	uint64_t id = unit_id(&unit->skeleton);
	struct cursor sections[VIEW_SECTIONS];
	Dwarf_CU *next = NULL;

	if (!file)
		return false;
	for (size_t i = 0; i < VIEW_ADDRESSES; i++)
		sections[i] = section_bytes(file, view_sections[i].name, ".dwo");
	if (file == split->package.elf && !narrow_to_unit(file, id, sections))
		return false;
	add_programs_sections(split, unit, sections);
	unit->range_lists = sections[VIEW_RANGE_LISTS];
	unit->view = make_view(sections, &unit->image);
	unit->dwarf = dwarf_begin_elf(unit->view, DWARF_C_READ, NULL);
	while (unit->dwarf &&
	       dwarf_get_units(unit->dwarf, next, &next, NULL, NULL, &unit->die, NULL) == 0)
		if (unit->die.cu && unit_id(&unit->die) == id)
			return true;
	close_view(unit);
	return false;
}

static bool try_file(struct split_dwarf *split, const char *name, struct split_unit *unit)
{
	split_file_close(&unit->file);
	unit->file = ask_for(name);
	return view_unit(split, unit->file.elf, unit);
}

static const char *text_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

bool split_unit_open(struct split_dwarf *split, Dwarf_Die *skeleton, struct split_unit *ret)
{
	const char *name = text_attribute(skeleton, DW_AT_dwo_name) ?:
				   text_attribute(skeleton, DW_AT_GNU_dwo_name);
	const char *folder = text_attribute(skeleton, DW_AT_comp_dir) ?: ".";
	AUTO_FREE char *as_built = NULL;
	bool found;

	if (!name)
		return false;
	ret->skeleton = *skeleton;
	if (!split->has_asked_for_package)
		split->package = ask_for(SPLIT_PACKAGE);
	split->has_asked_for_package = true;
	if (view_unit(split, split->package.elf, ret))
		return true;
	if (!split->found && split->missed >= MOST_MISSED)
		return false;
	as_built = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	found = try_file(split, as_built, ret) || try_file(split, path_base(name), ret);
	split->found += found;
	split->missed += !found;
	return found;
}

void split_unit_close(struct split_unit *unit)
{
	close_view(unit);
	buf_free(&unit->image);
	split_file_close(&unit->file);
}

/* libdw would look for the skeleton to find the base, and for DWARF 4 the offset too. */
ptrdiff_t split_unit_ranges(struct split_unit *unit, Dwarf_Die *die, Dwarf_Addr *base)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version = 0;
	struct cursor index;

	if (!dwarf_attr(die, DW_AT_ranges, &attribute))
		return 0;
	if (dwarf_lowpc(&unit->skeleton, base) != 0)
		*base = 0;
	dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	if (attribute.form != DW_FORM_rnglistx)
		return (ptrdiff_t)(offset_attribute(die, DW_AT_ranges) +
				   (version < 5 ? unit->range_base : 0));
	index = cursor_over(attribute.valp, sizeof(uint32_t));
	return RANGE_LISTS_HEADER +
	       (ptrdiff_t)u32_at(unit->range_lists, RANGE_LISTS_HEADER + 4 * cursor_varint(&index));
}

void split_dwarf_free(struct split_dwarf *split)
{
	split_file_close(&split->package);
	buf_free(&split->old_ranges);
}
