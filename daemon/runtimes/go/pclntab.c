#include "runtimes/go/pclntab.h"

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define HEADER_TEXT_AT 24  /* pcHeader.textStart */
#define MODULE_TEXT_AT 176 /* moduledata.text */

static struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_seek(&cursor, offset);
	return cursor_slice(&cursor, cursor_left(&cursor));
}

bool pclntab_open(struct cursor bytes, struct pclntab *table)
{
	struct cursor *parts[] = { &table->names, &table->units, &table->files, &table->values,
				   &table->functions };
	struct cursor header = bytes;

	table->magic = cursor_u32(&header);
	if (table->magic != GO_1_16 && table->magic != GO_1_18 && table->magic != GO_1_20)
		return false;
	if (cursor_u16(&header) != 0 || cursor_u8(&header) > 4 || cursor_u8(&header) != 8)
		return false;
	table->count = cursor_u64(&header);
	cursor_u64(&header); /* the number of files */
	table->text = table->magic == GO_1_16 ? 0 : cursor_u64(&header);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = cursor_from(bytes, cursor_u64(&header));
	return !header.failed && table->count > 0 &&
	       table->count < cursor_left(&table->functions) / 8;
}

static uint64_t read_field(const struct pclntab *table, struct cursor *cursor)
{
	return table->magic == GO_1_16 ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* A table of values by pc holds changes, starting from -1. */
static uint32_t first_value(const struct pclntab *table, uint32_t offset)
{
	struct cursor values = cursor_from(table->values, offset);

	return offset ? (uint32_t)cursor_zigzag(&values) - 1 : UINT32_MAX;
}

static const char *string_at(struct cursor strings, uint64_t offset)
{
	const char *text;

	cursor_seek(&strings, offset);
	text = cursor_string(&strings);
	return *text ? text : NULL;
}

bool pclntab_has_flags(const struct pclntab *table)
{
	return table->magic != GO_1_16;
}

/* Reads a runtime._func. */
static void read_record(const struct pclntab *table, struct cursor record,
			struct go_function *function)
{
	struct code_origin origin = {};
	uint32_t depths, file;
	struct cursor unit;

	read_field(table, &record); /* entry */
	origin.name = string_at(table->names, cursor_u32(&record));
	cursor_take(&record, 8); /* args, deferreturn */
	depths = cursor_u32(&record);
	file = first_value(table, cursor_u32(&record));
	origin.line = first_value(table, cursor_u32(&record));
	cursor_u32(&record); /* npcdata */
	unit = cursor_from(table->units, ((uint64_t)cursor_u32(&record) + file) * 4);
	origin.file = string_at(table->files, cursor_u32(&unit));
	if (unit.failed || origin.line == UINT32_MAX)
		origin = (struct code_origin){ .name = origin.name };
	cursor_take(&record, table->magic == GO_1_20 ? 5 : 1); /* startLine from 1.20, and funcID */
	function->flags = cursor_u8(&record);
	if (record.failed)
		return;
	function->origin = origin;
	if (depths)
		function->depths = cursor_from(table->values, depths);
}

/* The list is of pairs, a function's start and its record's place, and ends with one more start. */
struct go_function pclntab_function(const struct pclntab *table, uint64_t index)
{
	size_t pair_size = table->magic == GO_1_16 ? 16 : 8;
	struct cursor list = cursor_from(table->functions, index * pair_size);
	struct go_function function = { .start = table->text + read_field(table, &list) };
	struct cursor record = cursor_from(table->functions, read_field(table, &list));

	function.end = table->text + read_field(table, &list);
	if (!list.failed && function.end > function.start)
		read_record(table, record, &function);
	return function;
}

bool pclntab_add_functions(const struct pclntab *table, function_vec *out)
{
	size_t before = out->count;

	for (uint64_t i = 0; i < table->count; i++) {
		struct go_function function = pclntab_function(table, i);

		if (function.origin.name)
			vec_push(out, (struct code_function){ function.start, function.end,
							      .origin = function.origin });
	}
	return out->count > before;
}

/* An external linker may merge the table into .data.rel.ro, so that is searched too. */
static bool find_table(Elf *elf, uint64_t *address, struct pclntab *table)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	struct section section;

	if (!section_find(elf, ".go.buildinfo", &section) && !section_find(elf, names[0], &section))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!section_find(elf, names[i], &section))
			continue;
		for (size_t at = 0; at < section.data->d_size; at += 8) {
			*address = section.header.sh_addr + at;
			if (pclntab_open(cursor_from(section_cursor(&section), at), table))
				return true;
		}
	}
	return false;
}

/* Some linkers leave a pointer in a position-independent file 0, for a relocation to fill. */
static uint64_t relocated(Elf *elf, uint64_t address)
{
	struct section section;
	GElf_Rela relocation;

	if (!section_find(elf, ".rela.dyn", &section) && !section_find(elf, ".rela", &section))
		return 0;
	for (int i = 0; gelf_getrela(section.data, i, &relocation); i++)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return 0;
}

/* Newer releases leave the header's field 0. With C code linked in, Go's is not first in .text. */
static uint64_t text_from_module(Elf *elf)
{
	struct section section;
	struct cursor module;

	if (!section_find(elf, ".go.module", &section))
		return 0;
	module = cursor_from(section_cursor(&section), MODULE_TEXT_AT);
	return cursor_u64(&module) ?: relocated(elf, section.header.sh_addr + MODULE_TEXT_AT);
}

bool pclntab_find(Elf *elf, struct pclntab *ret)
{
	uint64_t address;

	if (!find_table(elf, &address, ret))
		return false;
	if (ret->magic == GO_1_16)
		return true;
	ret->text = ret->text ?: relocated(elf, address + HEADER_TEXT_AT);
	ret->text = ret->text ?: text_from_module(elf);
	return ret->text != 0;
}
