#include "naming/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>

#include "base/text.h"
#include "naming/dwarf_scopes.h"
#include "naming/source_roots.h"
#include "naming/table.h"

#define MAX_NESTING 200
#define OUTSIDE	    UINT32_MAX /* the depth outside any function with code */

/* libdw keeps all that it has parsed, so it is started afresh after this much .debug_info. */
#define RESTART_BYTES MIB(8)

struct dwarf_reader {
	struct debug_info *info;
	const address_vec *wanted;
	function_vec code;
	struct map origins; /* by the address of the entry that declares them */
	struct map starts;  /* of the functions read, which many units may describe */
	struct dwarf_scopes scopes;
	struct buf name, path;
};

uint64_t debug_info_size(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	const char *name;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &name));) {
		if (header.sh_type == SHT_NOBITS)
			continue;
		if (text_equal(name, ".zdebug_info"))
			return MIN(header.sh_size, GIB(1)) * 4; /* a usual ratio */
		if (text_equal(name, ".debug_info"))
			return (header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(at, &packed) ?
				       packed.ch_size :
				       header.sh_size;
	}
	return 0;
}

static void *intern(struct debug_info *info, const void *data, size_t size)
{
	struct map_entry *entry = map_insert(&info->interned, hash_bytes(data, size, 0), NULL);

	if (!entry->pointer)
		entry->pointer = memcpy(arena_alloc(&info->memory, size + 1), data, size);
	return entry->pointer;
}

static const char *text_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Not dwarf_decl_file(): before elfutils 0.189 it refuses file 0, which DWARF 5 uses. */
static void read_file(struct dwarf_reader *reader, Dwarf_Die *die, struct code_origin *origin)
{
	char whole[1100];
	const char *path, *folder;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return;
	path = dwarf_filesrc(files, index, NULL, NULL);
	if (!path || text_equal(path, "???"))
		return;
	folder = text_attribute(&unit, DW_AT_comp_dir) ?: "";
	if (*path != '/' && *folder == '/')
		snprintf(whole, sizeof(whole), "%.512s/%.512s", folder, path);
	else
		snprintf(whole, sizeof(whole), "%.512s", path);
	reader->path.size = 0;
	source_path_add_tidy(&reader->path, whole);
	origin->file = intern(reader->info, buf_text(&reader->path), reader->path.size);
	origin->root = source_path_shared_root(origin->file, folder);
}

static struct code_origin *read_origin(struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct code_origin origin;
	int line = 0;

	memset(&origin, 0, sizeof(origin)); /* the padding is hashed too */
	dwarf_function_name(&reader->scopes, die, &reader->name);
	if (reader->name.size)
		origin.name = intern(reader->info, buf_text(&reader->name), reader->name.size);
	read_file(reader, die, &origin);
	if (origin.file && dwarf_decl_line(die, &line) == 0)
		origin.line = line;
	return intern(reader->info, &origin, sizeof(origin));
}

static struct code_origin *inlined_origin(struct dwarf_reader *reader, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die declaration;
	struct map_entry *known;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &declaration))
		return read_origin(reader, die);
	known = map_insert(&reader->origins, (uintptr_t)declaration.addr, NULL);
	if (!known->pointer)
		known->pointer = read_origin(reader, &declaration);
	return known->pointer;
}

/* Skips what the linker discarded, which it leaves at address 0 or near it. */
static bool next_range(const struct dwarf_reader *reader, Dwarf_Die *die, ptrdiff_t *at,
		       Dwarf_Addr *base, struct code_function *range)
{
	while ((*at = dwarf_ranges(die, *at, base, &range->start, &range->end)) > 0) {
		const struct code_function *code = functions_find(&reader->code, range->start);

		if (code && range->start && range->start < range->end && range->end <= code->end)
			return true;
	}
	return false;
}

static bool is_wanted(const struct dwarf_reader *reader, Dwarf_Die *die)
{
	const address_vec *wanted = reader->wanted;
	struct code_function range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; wanted && next_range(reader, die, &at, &base, &range);) {
		size_t low = 0, high = wanted->count;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (wanted->items[middle] < range.start)
				low = middle + 1;
			else
				high = middle;
		}
		if (low < wanted->count && wanted->items[low] < range.end)
			return true;
	}
	return !wanted;
}

/* Returns whether it has code that was not seen before. */
static bool add_function(struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct code_function range = {};
	bool any = false;
	Dwarf_Addr base;

	if (!is_wanted(reader, die))
		return false;
	for (ptrdiff_t at = 0; next_range(reader, die, &at, &base, &range);) {
		bool added;

		map_insert(&reader->starts, range.start, &added);
		if (!added)
			continue;
		range.origin = *read_origin(reader, die);
		vec_push(&reader->info->functions, range);
		any = true;
	}
	return any;
}

static void add_inlined(struct dwarf_reader *reader, Dwarf_Die *die, uint32_t depth)
{
	struct code_origin *origin = NULL;
	struct code_function range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; next_range(reader, die, &at, &base, &range);) {
		origin = origin ?: inlined_origin(reader, die);
		vec_push(&reader->info->inlines,
			 { range.start, range.end - range.start, depth, origin });
	}
}

static void read_children(struct dwarf_reader *reader, Dwarf_Die *parent, uint32_t depth,
			  int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			/* Even one with no code may hold a lambda or a local class that has. */
			read_children(reader, &die, add_function(reader, &die) ? 0 : OUTSIDE,
				      nesting + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (depth >= TABLE_MAX_DEPTH)
				break;
			add_inlined(reader, &die, depth);
			read_children(reader, &die, depth + 1, nesting + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
			read_children(reader, &die, depth, nesting + 1);
			break;
		default:
			break;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

/* Reads some units from *at on. Returns whether there are more. */
static bool read_units(struct dwarf_reader *reader, Dwarf *dwarf, Dwarf_Off *at)
{
	uint64_t bytes = 0;

	while (bytes < RESTART_BYTES) {
		size_t header_size;
		Dwarf_Off next;
		Dwarf_Die unit;

		if (dwarf_nextcu(dwarf, *at, &next, &header_size, NULL, NULL, NULL) != 0 ||
		    next <= *at)
			return false;
		if (dwarf_offdie(dwarf, *at + header_size, &unit) && is_wanted(reader, &unit)) {
			read_children(reader, &unit, OUTSIDE, 0);
			bytes += next - *at;
		}
		*at = next;
	}
	return true;
}

void debug_info_read(Elf *elf, Elf *shared, const address_vec *wanted, struct debug_info *ret)
{
	struct dwarf_reader reader = { .info = ret, .wanted = wanted };
	Dwarf *alternate = shared ? dwarf_begin_elf(shared, DWARF_C_READ, NULL) : NULL;
	Dwarf_Off at = 0;

	elf_code_ranges(elf, &reader.code);
	for (bool more = true; more;) {
		Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

		if (dwarf && alternate)
			dwarf_setalt(dwarf, alternate);
		more = dwarf && read_units(&reader, dwarf, &at);
		dwarf_end(dwarf);
		map_clear(&reader.origins);
		dwarf_scopes_free(&reader.scopes);
	}
	dwarf_end(alternate);
	vec_free(&reader.code);
	map_free(&reader.origins);
	map_free(&reader.starts);
	buf_free(&reader.name);
	buf_free(&reader.path);
}

void debug_info_free(struct debug_info *info)
{
	vec_free(&info->functions);
	vec_free(&info->inlines);
	arena_free(&info->memory);
	map_free(&info->interned);
}
