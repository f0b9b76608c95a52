#include "runtimes/go/pclntab.h"

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define HEADER_TEXT_AT 24  /* pcHeader.textStart */
#define MODULE_TEXT_AT 176 /* moduledata.text */

struct pclntab {
	uint32_t magic;
	uint64_t count, text;
	struct cursor names, units, files, values, functions;
};

static struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_seek(&cursor, offset);
	return cursor_slice(&cursor, cursor_left(&cursor));
}

static bool read_header(struct cursor bytes, struct pclntab *table)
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

/* Reads a runtime._func. */
static struct code_origin read_origin(const struct pclntab *table, struct cursor func)
{
	struct code_origin origin;
	struct cursor unit;
	uint32_t file;

	read_field(table, &func); /* entry */
	origin.name = string_at(table->names, cursor_u32(&func));
	cursor_take(&func, 12); /* args, deferreturn, pcsp */
	file = first_value(table, cursor_u32(&func));
	origin.line = first_value(table, cursor_u32(&func));
	cursor_u32(&func); /* npcdata */
	unit = cursor_from(table->units, ((uint64_t)cursor_u32(&func) + file) * 4);
	origin.file = string_at(table->files, cursor_u32(&unit));
	if (unit.failed || origin.line == UINT32_MAX)
		origin = (struct code_origin){ .name = origin.name };
	return func.failed ? (struct code_origin){} : origin;
}

void pclntab_read(struct cursor bytes, uint64_t text, function_vec *out)
{
	struct pclntab table;
	struct cursor index;
	uint64_t start;

	if (!read_header(bytes, &table))
		return;
	index = table.functions;
	start = text + read_field(&table, &index);
	for (uint64_t i = 0; i < table.count; i++) {
		struct cursor func = cursor_from(table.functions, read_field(&table, &index));
		struct code_function function = { start, text + read_field(&table, &index),
						  .origin = read_origin(&table, func) };

		if (index.failed)
			return;
		if (function.origin.name)
			vec_push(out, function);
		start = function.end;
	}
}

/* An external linker may merge the table into .data.rel.ro, so that is searched too. */
static bool find_table(Elf *elf, struct cursor *bytes, uint64_t *address, struct pclntab *table)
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
			*bytes = cursor_from(section_cursor(&section), at);
			*address = section.header.sh_addr + at;
			if (read_header(*bytes, table))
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

bool go_functions(Elf *elf, function_vec *out)
{
	size_t before = out->count;
	struct pclntab table;
	struct cursor bytes;
	uint64_t address;

	if (!find_table(elf, &bytes, &address, &table))
		return false;
	if (table.magic != GO_1_16) {
		table.text = table.text					      ?:
				     relocated(elf, address + HEADER_TEXT_AT) ?:
										text_from_module(elf);
		if (!table.text)
			return false;
	}
	pclntab_read(bytes, table.text, out);
	return out->count > before;
}
