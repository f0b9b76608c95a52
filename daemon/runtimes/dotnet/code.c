#include "runtimes/dotnet/code.h"

#include "arch/machine.h"
#include "runtimes/dotnet/bounds.h"
#include MACHINE_RUNTIME(dotnet_functions.h)

/* Where the searches look. */
#define MODULE_FIRST 512
#define MODULE_LAST  1400
#define MAP_FIRST    304
#define MAP_LAST     520

/* In a ReadyToRunInfo. Several assemblies may have their code in one "composite" image. */
#define INFO_HEADER	    16
#define INFO_COMPOSITE	    40
#define INFO_FUNCTIONS	    80
#define INFO_FUNCTION_COUNT 88

#define HEADER_SIGNATURE   0x525452 /* "RTR" */
#define HEADER_SECTIONS	   12
#define MAX_SECTIONS	   64
#define SECTION_DEBUG_INFO 105
#define FIRST_PACKED	   16 /* the version of the format that .NET 10 writes */

#define BUCKET_SLOTS 4
#define BUCKET_SIZE  (16ULL * BUCKET_SLOTS)
#define COLLIDED     (1ULL << 63)
#define MAX_PROBES   32
#define MAX_HANDLERS 64

#define ARRAY_BLOCK 16

static uint32_t read_u32(struct memory_window *memory, uint64_t address)
{
	return window_number(memory, address, sizeof(uint32_t));
}

static uint32_t function_start(struct memory_window *memory, uint64_t functions, uint64_t index)
{
	return read_u32(memory, functions + index * DOTNET_FUNCTION_SIZE);
}

static bool read_compiled(struct memory_window *memory, uint32_t major, struct dotnet_code code,
			  struct dotnet_body *ret)
{
	uint64_t address = code.head & DOTNET_ADDRESS_MASK;
	struct dotnet_code_header header;

	if (!runtime_read(memory->process, address, &header, sizeof(header)) ||
	    dotnet_mark(&header) != code.mark)
		return false;
	ret->method = header.method;
	ret->size = header.function_count > 1 ?
			    function_start(memory, address + DOTNET_HEADER_FUNCTIONS, 1) -
				    header.start :
			    UINT32_MAX;
	if (header.debug_info)
		dotnet_read_bounds(memory, dotnet_skip_jit_extras(memory, major, header.debug_info),
				   major >= 10, &ret->bounds);
	return true;
}

static uint64_t try_info(struct memory_window *memory, uint64_t module, uint32_t member)
{
	uint64_t info;

	memory->failed = false;
	info = window_word(memory, module + member);
	if (window_word(memory, info) != module)
		return 0;
	info = window_word(memory, info + INFO_COMPOSITE);
	return read_u32(memory, window_word(memory, info + INFO_HEADER)) == HEADER_SIGNATURE ?
		       info :
		       0;
}

/* The ReadyToRunInfo of the image that has a module's code; 0 if there is none. */
static uint64_t find_info(struct memory_window *memory, uint64_t module, uint32_t *member)
{
	if (*member)
		return try_info(memory, module, *member);
	for (uint32_t at = MODULE_FIRST; at <= MODULE_LAST; at += 8) {
		uint64_t info = try_info(memory, module, at);

		if (info) {
			*member = at;
			return info;
		}
	}
	return 0;
}

/* Looks in a HashMap, whose first bucket holds the number of the others. */
static uint64_t look_up(struct memory_window *memory, uint64_t member, uint64_t key)
{
	memory->failed = false;

	uint64_t buckets = window_word(memory, member);
	uint32_t count = read_u32(memory, buckets), seed = key >> 2;

	for (int i = 0; i < MAX_PROBES && count > 1; i++) {
		uint64_t keys = buckets + BUCKET_SIZE * (1 + seed % count);
		uint64_t values = keys + BUCKET_SIZE / 2;

		for (uint64_t slot = 0; slot < BUCKET_SLOTS; slot++) {
			if (window_word(memory, keys + 8 * slot) == key)
				return window_word(memory, values + 8 * slot) << 1;
		}
		if (!(window_word(memory, values) & COLLIDED))
			break;
		seed += 1 + ((uint32_t)(key >> 5) + 1) % (count - 1);
	}
	return 0;
}

/* The runtime notes each method's entry point as it first runs it. 0 for any other address. */
static uint64_t method_at(struct memory_window *memory, uint64_t info, uint32_t *member,
			  uint64_t entry)
{
	if (*member)
		return look_up(memory, info + *member, entry);
	for (uint32_t at = MAP_FIRST; at <= MAP_LAST; at += 8) {
		uint64_t method = look_up(memory, info + at, entry);

		if (method) {
			*member = at;
			return method;
		}
	}
	return 0;
}

/* A number in the image's own format: the count of low bits that are set says how many bytes
 * follow. */
static uint32_t take_number(struct memory_window *memory, uint64_t *address)
{
	uint64_t more = __builtin_ctzll(~window_number(memory, *address, 1));
	uint64_t value = window_number(memory, *address, MIN(more, 4) + 1);

	*address += more + 1;
	return value >> (more < 4 ? more + 1 : 8);
}

/* The address of an item in a sparse array, or 0. The array has a tree for each 16 items. */
static uint64_t array_item(struct memory_window *memory, uint64_t base, uint32_t index)
{
	uint32_t head = take_number(memory, &base);
	uint64_t width = 1U << MIN(head & 3, 2);
	uint64_t at = base + window_number(memory, base + width * (index / ARRAY_BLOCK), width);

	if (index >= head >> 2)
		return 0;
	for (uint32_t bit = ARRAY_BLOCK / 2; bit; bit /= 2) {
		uint64_t next = at;
		uint32_t node = take_number(memory, &next);

		if (!(node & (index & bit ? 2 : 1)))
			return node == index % ARRAY_BLOCK << 2 ? next : 0;
		at = index & bit ? at + (node >> 2) : next;
	}
	return at;
}

static void read_precompiled_bounds(struct memory_window *memory, uint64_t base, uint64_t info,
				    uint32_t index, struct buf *out)
{
	uint64_t header = window_word(memory, info + INFO_HEADER);
	bool is_packed = window_number(memory, header + 4, 2) >= FIRST_PACKED;
	uint32_t count = read_u32(memory, header + HEADER_SECTIONS);
	uint64_t section = header + HEADER_SECTIONS + 4, item = 0;

	for (uint32_t i = 0; i < MIN(count, MAX_SECTIONS) && !item; i++, section += 12) {
		if (read_u32(memory, section) == SECTION_DEBUG_INFO)
			item = array_item(memory, base + read_u32(memory, section + 4), index);
	}
	if (!item)
		return;

	/* Methods that have the same information share it. */
	uint64_t own = item;
	uint32_t back = take_number(memory, &own);

	dotnet_read_bounds(memory, back ? item - back : own, is_packed, out);
}

static bool read_precompiled(struct memory_window *memory, struct dotnet_members *members,
			     struct dotnet_code code, struct dotnet_body *ret)
{
	struct dotnet_section section;

	if (!runtime_read(memory->process, code.head & DOTNET_ADDRESS_MASK, &section,
			  sizeof(section)))
		return false;

	uint64_t info = find_info(memory, section.module, &members->precompiled);
	uint64_t functions = window_word(memory, info + INFO_FUNCTIONS);
	uint32_t count = read_u32(memory, info + INFO_FUNCTION_COUNT), index = 0;

	if (memory->failed || !count)
		return false;
	for (uint32_t left = count; left > 1; left -= left / 2) {
		if (function_start(memory, functions, index + left / 2) <= code.mark)
			index += left / 2;
	}
	for (uint32_t back = 0; back <= MIN(index, MAX_HANDLERS); back++) {
		memory->failed = false;

		uint32_t start = function_start(memory, functions, index - back);
		uint32_t next = function_start(memory, functions, index - back + 1);

		ret->method =
			method_at(memory, info, &members->entry_points, section.start + start);
		/* Until the map has been found, each try is a search. */
		if (!members->entry_points || start > code.mark)
			return false;
		if (!ret->method)
			continue;
		ret->start = code.mark - start;
		ret->size = back ? next - start : UINT32_MAX;
		read_precompiled_bounds(memory, section.start, info, index - back, &ret->bounds);
		return true;
	}
	return false;
}

bool dotnet_read_body(struct memory_window *memory, uint32_t major, struct dotnet_members *members,
		      struct dotnet_code code, struct dotnet_body *ret)
{
	bool found = code.head >> DOTNET_KIND_SHIFT == DOTNET_COMPILED ?
			     read_compiled(memory, major, code, ret) :
			     read_precompiled(memory, members, code, ret);

	/* A method whose bounds cannot be read only has no lines. */
	memory->failed = false;
	return found;
}
