#include "naming/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "naming/dwarf_scopes.h"
#include "naming/source_roots.h"
#include "naming/split_dwarf.h"

#define MAX_NESTING 200
#define OUTSIDE	    UINT32_MAX /* the depth outside any function with code */

#define INFO_FOR_A_LINE_BYTE 4 /* at the least, in usual builds */

/* libdw keeps all that it has parsed, so it is started afresh after this much .debug_info. */
#define RESTART_BYTES MIB(8)
#define LINE_BYTES    16 /* a line takes as much of its memory as this much .debug_info does */

struct dwarf_reader {
	struct code_details *details;
	bool with_go;
	function_vec code, unit_code;
	struct map origins; /* by the address of the entry that declares them */
	struct map files;   /* by the address of libdw's copy of their paths */
	struct map starts;  /* of the functions read, which many units may describe */
	struct dwarf_scopes scopes;
	struct split_dwarf split;
	struct split_unit *in_split; /* the one that is being read, or NULL */
	struct buf name, path;
};

/* `name` is without the dot, as in "debug_info". */
static uint64_t inflated_size(Elf *elf, const char *name)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	const char *found;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &found));) {
		if (header.sh_type == SHT_NOBITS)
			continue;
		if (text_equal(text_after(found, ".z") ?: "", name))
			return MIN(header.sh_size, GIB(1)) * 4; /* a usual ratio */
		if (text_equal(text_after(found, ".") ?: "", name))
			return (header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(at, &packed) ?
				       packed.ch_size :
				       header.sh_size;
	}
	return 0;
}

/* Split DWARF leaves little .debug_info in the program, but all of its lines. */
uint64_t debug_info_size(Elf *elf)
{
	uint64_t size = inflated_size(elf, "debug_info");

	return size ? MAX(size,
			  INFO_FOR_A_LINE_BYTE * MIN(inflated_size(elf, "debug_line"), GIB(1))) :
		      0;
}

static const char *text_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* `path` is from the line table of `unit`. */
static const struct source_file *find_file(struct dwarf_reader *reader, Dwarf_Die *unit,
					   const char *path)
{
	struct map_entry *known = map_insert(&reader->files, (uintptr_t)path, NULL);
	const char *folder;
	char whole[1100];

	if (known->pointer || !path || text_equal(path, "???"))
		return known->pointer;
	folder = text_attribute(unit, DW_AT_comp_dir) ?: "";
	if (*path != '/' && *folder == '/')
		snprintf(whole, sizeof(whole), "%.512s/%.512s", folder, path);
	else
		snprintf(whole, sizeof(whole), "%.512s", path);
	reader->path.size = 0;
	path_add_tidy(&reader->path, whole);
	path = buf_text(&reader->path);
	return known->pointer = (void *)details_file(reader->details, path,
						     source_path_shared_root(path, folder));
}

/* Reads where an entry is declared, or called. Not dwarf_decl_file(): before elfutils 0.189 it
 * refuses file 0, which DWARF 5 uses. */
static struct source_line read_place(struct dwarf_reader *reader, Dwarf_Die *die,
				     unsigned int file_attribute, unsigned int line_attribute)
{
	Dwarf_Word index, line = 0;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return (struct source_line){};
	if (reader->in_split)
		unit = reader->in_split->skeleton;
	if (dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return (struct source_line){};
	dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &line);
	return (struct source_line){
		find_file(reader, &unit, dwarf_filesrc(files, index, NULL, NULL)), line
	};
}

static struct code_origin *read_origin(struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct source_line place = read_place(reader, die, DW_AT_decl_file, DW_AT_decl_line);
	struct code_origin origin = {};

	if (place.file)
		origin = (struct code_origin){ .file = place.file->path,
					       .line = place.line,
					       .root = place.file->root };
	dwarf_function_name(&reader->scopes, die, &reader->name);
	if (reader->name.size)
		origin.name = details_text(reader->details, buf_text(&reader->name));
	return details_origin(reader->details, &origin);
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
	if (*at == 0 && reader->in_split)
		*at = split_unit_ranges(reader->in_split, die, base);
	while ((*at = dwarf_ranges(die, *at, base, &range->start, &range->end)) > 0) {
		const struct code_function *code = functions_find(&reader->code, range->start);

		if (code && range->start && range->start < range->end && range->end <= code->end)
			return true;
	}
	return false;
}

static bool is_wanted(const struct dwarf_reader *reader, Dwarf_Die *die)
{
	struct code_function range;
	Dwarf_Addr base;

	if (!reader->details->wanted)
		return true;
	for (ptrdiff_t at = 0; next_range(reader, die, &at, &base, &range);)
		if (details_want(reader->details, range.start, range.end))
			return true;
	return false;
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
		vec_push(&reader->details->functions, range);
		any = true;
	}
	return any;
}

static void add_inlined(struct dwarf_reader *reader, Dwarf_Die *die, uint32_t depth)
{
	struct code_origin *origin = NULL;
	struct source_line call = {};
	struct code_function range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; next_range(reader, die, &at, &base, &range);) {
		if (!origin) {
			origin = inlined_origin(reader, die);
			call = read_place(reader, die, DW_AT_call_file, DW_AT_call_line);
		}
		vec_push(&reader->details->inlines,
			 { range.start, range.end - range.start, depth, origin, call });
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
			if (depth >= MAX_INLINE_DEPTH)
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

/* A row holds up to the next one. Those of discarded code are outside the unit's ranges. */
static void read_lines(struct dwarf_reader *reader, Dwarf_Die *unit)
{
	struct code_function range = {};
	Dwarf_Addr base, start, end;
	Dwarf_Lines *lines;
	size_t count;

	reader->unit_code.count = 0;
	for (ptrdiff_t at = 0; next_range(reader, unit, &at, &base, &range);)
		vec_push(&reader->unit_code, range);
	functions_sort(&reader->unit_code);
	if (!reader->unit_code.count || dwarf_getsrclines(unit, &lines, &count) != 0)
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		const struct code_function *code;
		bool is_end;
		int line;

		if (dwarf_lineendsequence(row, &is_end) != 0 || is_end ||
		    dwarf_lineno(row, &line) != 0 || dwarf_lineaddr(row, &start) != 0 ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) != 0 || end <= start)
			continue;
		code = functions_find(&reader->unit_code, start);
		if (code && details_want(reader->details, start, end))
			details_add_line(
				reader->details, start, MIN(end, code->end),
				(struct source_line){
					find_file(reader, unit, dwarf_linesrc(row, NULL, NULL)),
					line });
	}
}

static void forget_entries(struct dwarf_reader *reader)
{
	map_clear(&reader->origins);
	dwarf_scopes_free(&reader->scopes);
}

/* Returns what its lines count for towards RESTART_BYTES. */
static uint64_t read_unit(struct dwarf_reader *reader, Dwarf_Die *unit)
{
	AUTO(split_unit) struct split_unit split = {};
	size_t before = reader->details->lines.count;

	if (split_unit_open(&reader->split, unit, &split)) {
		reader->in_split = &split;
		read_children(reader, &split.die, OUTSIDE, 0);
		reader->in_split = NULL;
		forget_entries(reader);
	} else {
		read_children(reader, unit, OUTSIDE, 0);
	}
	read_lines(reader, unit);
	return (reader->details->lines.count - before) * LINE_BYTES;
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
		if (dwarf_offdie(dwarf, *at + header_size, &unit) && is_wanted(reader, &unit) &&
		    (reader->with_go || dwarf_srclang(&unit) != DW_LANG_Go))
			bytes += MAX(read_unit(reader, &unit), next - *at);
		*at = next;
	}
	return true;
}

void debug_info_read(Elf *elf, Elf *shared, bool with_go, struct code_details *details)
{
	struct dwarf_reader reader = { .details = details,
				       .with_go = with_go,
				       .split.program = elf };
	Dwarf *alternate = shared ? dwarf_begin_elf(shared, DWARF_C_READ, NULL) : NULL;
	Dwarf_Off at = 0;

	elf_code_ranges(elf, &reader.code);
	for (bool more = true; more;) {
		Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

		if (dwarf && alternate)
			dwarf_setalt(dwarf, alternate);
		more = dwarf && read_units(&reader, dwarf, &at);
		dwarf_end(dwarf);
		forget_entries(&reader);
		map_clear(&reader.files);
	}
	dwarf_end(alternate);
	split_dwarf_free(&reader.split);
	vec_free(&reader.code);
	vec_free(&reader.unit_code);
	map_free(&reader.origins);
	map_free(&reader.files);
	map_free(&reader.starts);
	buf_free(&reader.name);
	buf_free(&reader.path);
}
