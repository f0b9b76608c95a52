#include "runtimes/go/pclntab.h"

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define HEADER_TEXT_AT 24  /* pcHeader.textStart */
#define MODULE_TEXT_AT 176 /* moduledata.text */

/* moduledata.gofunc, from which the places of inline trees count. */
#define MODULE_TREES_AT(magic) ((magic) == GO_1_18 ? 304U : 320U)

#define PCDATA_INLINE_INDEX  2
#define FUNCDATA_INLINE_TREE 3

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
	if (cursor_u16(&header) != 0)
		return false;
	table->quantum = cursor_u8(&header);
	if (table->quantum > 4 || cursor_u8(&header) != 8)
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

/* The table holds changes of the value, each with a length. A change of 0 after the first ends it.
 */
bool pc_values_next(struct pc_values *values)
{
	uint32_t change = (uint32_t)cursor_zigzag(&values->bytes);
	uint32_t length = cursor_varint(&values->bytes) * values->quantum;

	if ((!change && values->end) || !length || length > UINT32_MAX - values->end)
		return false;
	values->value = (int32_t)((uint32_t)values->value + change);
	values->end += length;
	return true;
}

static struct cursor values_at(const struct pclntab *table, uint32_t offset)
{
	return offset ? cursor_from(table->values, offset) : cursor_over(NULL, 0);
}

static int32_t first_value(const struct go_function *function, struct cursor bytes)
{
	struct pc_values values = pc_values_over(function, bytes);

	pc_values_next(&values);
	return values.value;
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

const char *pclntab_file(const struct pclntab *table, const struct go_function *function,
			 int32_t number)
{
	struct cursor unit = cursor_from(table->units, ((uint64_t)function->unit + number) * 4);
	const char *path = string_at(table->files, cursor_u32(&unit));

	return unit.failed || number < 0 ? NULL : path;
}

/* Reads a list of `count` numbers, and gives one of them, or `absent`. */
static uint32_t pick(struct cursor *record, uint32_t count, uint32_t index, uint32_t absent)
{
	struct cursor item = cursor_from(cursor_slice(record, count * 4ULL), index * 4ULL);

	return cursor_left(&item) ? cursor_u32(&item) : absent;
}

/* Reads a runtime._func. */
static void read_record(const struct pclntab *table, struct cursor record,
			struct go_function *function)
{
	uint32_t pcdata_count, funcdata_count;
	const char *name, *file;
	int32_t line;

	read_field(table, &record); /* entry */
	name = string_at(table->names, cursor_u32(&record));
	cursor_take(&record, 8); /* args, deferreturn */
	function->quantum = table->quantum;
	function->depths = values_at(table, cursor_u32(&record));
	function->files = values_at(table, cursor_u32(&record));
	function->lines = values_at(table, cursor_u32(&record));
	pcdata_count = cursor_u32(&record);
	function->unit = cursor_u32(&record);
	line = table->magic == GO_1_20 ? (int32_t)cursor_u32(&record) : 0;
	line = line > 0 ? line : first_value(function, function->lines);
	function->id = cursor_u8(&record);
	function->flags = cursor_u8(&record);
	funcdata_count = cursor_u16(&record) >> 8; /* after a byte of padding */
	if (record.failed)
		return;
	file = pclntab_file(table, function, first_value(function, function->files));
	function->origin = file && line >= 0 ? (struct code_origin){ name, file, .line = line } :
					       (struct code_origin){ .name = name };
	function->calls = values_at(table, pick(&record, pcdata_count, PCDATA_INLINE_INDEX, 0));
	function->tree = pick(&record, funcdata_count, FUNCDATA_INLINE_TREE, UINT32_MAX);
}

/* Reads a runtime.inlinedCall. */
struct go_call pclntab_call(const struct pclntab *table, struct cursor trees,
			    const struct go_function *function, int32_t index)
{
	bool is_old = table->magic == GO_1_18;
	struct cursor entry = cursor_from(trees, function->tree + (is_old ? 20ULL : 16ULL) * index);
	struct go_call call = {};
	uint32_t name;

	cursor_take(&entry, is_old ? 2 : 0); /* parent */
	call.id = cursor_u8(&entry);
	cursor_take(&entry,
		    is_old ? 9 : 3); /* padding; before Go 1.20 also the call's file and line */
	name = cursor_u32(&entry);
	call.site = cursor_u32(&entry);
	call.first_line = is_old ? 0 : cursor_u32(&entry);
	call.name = entry.failed ? NULL : string_at(table->names, name);
	return call;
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
static bool find_table(Elf *elf, struct pclntab *table)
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
			table->address = section.header.sh_addr + at;
			if (pclntab_open(cursor_from(section_cursor(&section), at), table))
				return true;
		}
	}
	return false;
}

/* The file's bytes from an address to the end of its section. */
static struct cursor bytes_at(Elf *elf, uint64_t address)
{
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &name));) {
		const Elf_Data *data = header.sh_addr && address - header.sh_addr < header.sh_size ?
					       elf_getdata(at, NULL) :
					       NULL;

		if (data && data->d_buf)
			return cursor_from(cursor_over(data->d_buf, data->d_size),
					   address - header.sh_addr);
	}
	return cursor_over(NULL, 0);
}

/* Some linkers leave a pointer in a position-independent file 0, for a relocation to fill. */
static bool find_relocations(Elf *elf, struct section *ret)
{
	return section_find(elf, ".rela.dyn", ret) || section_find(elf, ".rela", ret);
}

static uint64_t pointer_at(Elf *elf, uint64_t address)
{
	struct cursor bytes = bytes_at(elf, address);
	uint64_t pointer = cursor_u64(&bytes);
	struct section section;
	GElf_Rela relocation;

	if (pointer || !find_relocations(elf, &section))
		return pointer;
	for (int i = 0; gelf_getrela(section.data, i, &relocation); i++)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return 0;
}

/* The address of runtime.firstmoduledata, or 0. Until it got a section of its own in Go 1.26, it is
 * known by starting with a pointer to the table. */
static uint64_t find_module(Elf *elf, const struct pclntab *table)
{
	struct section section;
	GElf_Rela relocation;

	if (section_find(elf, ".go.module", &section))
		return section.header.sh_addr;
	if (section_find(elf, ".noptrdata", &section))
		for (struct cursor words = section_cursor(&section); cursor_left(&words);)
			if (cursor_u64(&words) == table->address)
				return section.header.sh_addr + cursor_offset(&words) - 8;
	if (find_relocations(elf, &section))
		for (int i = 0; gelf_getrela(section.data, i, &relocation); i++)
			if ((uint64_t)relocation.r_addend == table->address)
				return relocation.r_offset;
	return 0;
}

struct cursor pclntab_inline_trees(Elf *elf, const struct pclntab *table)
{
	uint64_t module = table->magic == GO_1_16 ? 0 : find_module(elf, table);

	if (!module || pointer_at(elf, module + MODULE_TEXT_AT) != table->text)
		return cursor_over(NULL, 0);
	return bytes_at(elf, pointer_at(elf, module + MODULE_TREES_AT(table->magic)));
}

bool pclntab_find(Elf *elf, struct pclntab *ret)
{
	if (!find_table(elf, ret))
		return false;
	if (ret->magic == GO_1_16)
		return true;
	ret->text = ret->text ?: pointer_at(elf, ret->address + HEADER_TEXT_AT);
	/* Newer releases leave that field 0. With C code linked in, Go's is not first in .text. */
	ret->text = ret->text ?: pointer_at(elf, find_module(elf, ret) + MODULE_TEXT_AT);
	return ret->text != 0;
}
