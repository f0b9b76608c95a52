#include "runtimes/dotnet/assembly.h"

#include <limits.h>

#include "base/text.h"

/* Where the search looks: for a Module's PEAssembly, and for a PEImage's layouts. */
#define MODULE_FIRST  176
#define MODULE_LAST   400
#define LAYOUTS_FIRST 96
#define LAYOUTS_LAST  176

#define PEASSEMBLY_IMAGE 8
#define LAYOUT_BASE	 8
#define LAYOUT_FLAGS	 20
#define LAYOUT_MAPPED	 1

/* A PEImage starts with its path, an SString. */
#define STRING_FLAGS	8
#define STRING_BUFFER	16
#define STRING_ENCODING 7
#define STRING_UTF16	4

#define PE_HEADER_AT	 0x3c
#define PE_SIGNATURE	 0x4550
#define PE_64_BIT	 0x20b
#define PE_MAX_SECTIONS	 32
#define PE_SECTION_SIZE	 40
#define DIRECTORY_DEBUG	 6
#define DIRECTORY_CLI	 14
#define DEBUG_ENTRY_SIZE 28
#define DEBUG_MAX	 16
#define DEBUG_CODEVIEW	 2
#define DEBUG_EMBEDDED	 17
#define PORTABLE_VERSION 0x504d

static uint32_t read_u32(struct memory_window *memory, uint64_t address)
{
	return window_number(memory, address, sizeof(uint32_t));
}

static uint32_t read_u16(struct memory_window *memory, uint64_t address)
{
	return window_number(memory, address, sizeof(uint16_t));
}

static uint64_t pe_header(struct memory_window *memory, uint64_t base)
{
	return base + read_u32(memory, base + PE_HEADER_AT);
}

static bool try_layout(struct memory_window *memory, uint64_t layout, struct dotnet_image *ret)
{
	uint64_t header;

	memory->failed = false;
	ret->base = window_word(memory, layout + LAYOUT_BASE);
	ret->is_mapped = read_u32(memory, layout + LAYOUT_FLAGS) & LAYOUT_MAPPED;
	if (read_u16(memory, ret->base) != ('M' | 'Z' << 8))
		return false;
	header = pe_header(memory, ret->base);
	ret->stamp = read_u32(memory, header + 8);
	return read_u32(memory, header) == PE_SIGNATURE;
}

static bool try_member(struct memory_window *memory, uint64_t member, struct dotnet_image *ret)
{
	uint64_t layouts[(LAYOUTS_LAST - LAYOUTS_FIRST) / 8];

	memory->failed = false;
	ret->record = window_word(memory, window_word(memory, member) + PEASSEMBLY_IMAGE);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		layouts[i] = window_word(memory, ret->record + LAYOUTS_FIRST + 8 * i);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (try_layout(memory, layouts[i], ret))
			return true;
	}
	return false;
}

bool dotnet_find_image(struct memory_window *memory, uint64_t module, uint32_t *member,
		       struct dotnet_image *ret)
{
	if (*member)
		return try_member(memory, module + *member, ret);
	for (uint32_t at = MODULE_FIRST; at <= MODULE_LAST; at += 8) {
		if (try_member(memory, module + at, ret)) {
			*member = at;
			return true;
		}
	}
	return false;
}

void dotnet_image_path(struct memory_window *memory, const struct dotnet_image *image,
		       struct buf *out)
{
	uint32_t size = read_u32(memory, image->record);
	bool is_wide =
		(read_u32(memory, image->record + STRING_FLAGS) & STRING_ENCODING) == STRING_UTF16;
	uint64_t buffer = window_word(memory, image->record + STRING_BUFFER);
	char bytes[2 * PATH_MAX];
	struct error ignored;

	if (memory->failed || size > sizeof(bytes) ||
	    !runtime_read(memory->process, buffer, bytes, size) ||
	    text_decode(is_wide ? "UTF-16LE" : "UTF-8", bytes, size, out, &ignored) < 0)
		out->size = 0;
	out->size = strlen(buf_text(out));
}

/* The address of what the file calls a relative virtual address; 0 if no section has it. */
static uint64_t locate(struct memory_window *memory, const struct dotnet_image *image, uint32_t rva)
{
	uint64_t header = pe_header(memory, image->base);
	uint32_t count = read_u16(memory, header + 6);
	uint64_t section = header + 24 + read_u16(memory, header + 20);

	if (image->is_mapped)
		return image->base + rva;
	for (uint32_t i = 0; i < MIN(count, PE_MAX_SECTIONS); i++, section += PE_SECTION_SIZE) {
		uint32_t offset = rva - read_u32(memory, section + 12);

		if (offset < read_u32(memory, section + 16))
			return image->base + read_u32(memory, section + 20) + offset;
	}
	return 0;
}

/* A directory's place in its lower half, and its size in its upper. */
static uint64_t read_directory(struct memory_window *memory, const struct dotnet_image *image,
			       uint64_t index)
{
	uint64_t optional = pe_header(memory, image->base) + 24;

	return window_word(memory, optional + (read_u16(memory, optional) == PE_64_BIT ? 112 : 96) +
					   8 * index);
}

void dotnet_text(struct memory_window *memory, uint64_t address, char text[static DOTNET_NAME_MAX])
{
	size_t length = 0;

	while (length < DOTNET_NAME_MAX - 1 &&
	       (text[length] = (char)window_number(memory, address + length, 1)))
		length++;
	text[length] = '\0';
}

/* The path is where the PDB was built, perhaps on Windows. */
static void read_pdb_name(struct memory_window *memory, uint64_t path, struct dotnet_assembly *ret)
{
	uint64_t name = path;

	for (uint64_t at = path, byte;
	     at - path < PATH_MAX && (byte = window_number(memory, at, 1)); at++)
		name = byte == '/' || byte == '\\' ? at + 1 : name;
	dotnet_text(memory, name, ret->pdb_name);
}

static void find_pdb(struct memory_window *memory, const struct dotnet_image *image,
		     struct dotnet_assembly *ret)
{
	uint64_t directory = read_directory(memory, image, DIRECTORY_DEBUG);
	uint64_t entry = locate(memory, image, directory);
	uint64_t count = MIN((directory >> 32) / DEBUG_ENTRY_SIZE, DEBUG_MAX);

	for (; count; count--, entry += DEBUG_ENTRY_SIZE) {
		uint32_t stamp = read_u32(memory, entry + 4);
		uint32_t version = read_u16(memory, entry + 10);
		uint32_t type = read_u32(memory, entry + 12);
		uint32_t size = read_u32(memory, entry + 16);
		uint64_t data = locate(memory, image, read_u32(memory, entry + 20));

		if (type == DEBUG_EMBEDDED) {
			ret->embedded_pdb = data;
			ret->embedded_size = size;
		} else if (type == DEBUG_CODEVIEW && version == PORTABLE_VERSION) {
			/* "RSDS", a GUID, an age and the path. */
			uint64_t guid[] = { window_word(memory, data + 4),
					    window_word(memory, data + 12) };

			memcpy(mempcpy(ret->pdb_id, guid, sizeof(guid)), &stamp, sizeof(stamp));
			read_pdb_name(memory, data + 24, ret);
		}
	}
}

uint32_t dotnet_cell(struct memory_window *memory, const struct dotnet_assembly *assembly,
		     struct metadata_column column, uint32_t row)
{
	if (!row || row > column.rows)
		return 0;
	return window_number(memory, assembly->root + metadata_cell_offset(column, row),
			     column.width);
}

void dotnet_string(struct memory_window *memory, const struct dotnet_assembly *assembly,
		   uint32_t index, char text[static DOTNET_NAME_MAX])
{
	const struct metadata_span *strings = &assembly->metadata.strings;

	memory->failed |= index >= strings->size;
	dotnet_text(memory, assembly->root + strings->offset + index, text);
}

bool dotnet_read_assembly(struct memory_window *memory, const struct dotnet_image *image,
			  struct dotnet_assembly *ret)
{
	uint64_t cli = locate(memory, image, read_directory(memory, image, DIRECTORY_CLI));
	uint64_t directory = window_word(memory, cli + 8);
	uint8_t bytes[METADATA_ROOT_MAX + METADATA_HEADER_MAX];
	size_t size = MIN(directory >> 32, METADATA_ROOT_MAX);
	struct metadata *metadata = &ret->metadata;

	*ret = (struct dotnet_assembly){ .root = locate(memory, image, directory) };
	if (memory->failed || !runtime_read(memory->process, ret->root, bytes, size) ||
	    !metadata_read_root(metadata, cursor_over(bytes, size)))
		return false;
	size = MIN(metadata->tables.size, METADATA_HEADER_MAX);
	if (!runtime_read(memory->process, ret->root + metadata->tables.offset, bytes, size) ||
	    !metadata_read_tables(metadata, cursor_over(bytes, size)))
		return false;
	dotnet_string(
		memory, ret,
		dotnet_cell(memory, ret, metadata_column(metadata, TABLE_MODULE, MODULE_NAME), 1),
		ret->name);
	if (memory->failed)
		return false;
	find_pdb(memory, image, ret);
	memory->failed = false;
	return true;
}
