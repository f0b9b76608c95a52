#include "runtimes/v8/heap.h"

#include "base/text.h"

#define WORD	   8
#define WEAK_BIT   2
#define MAX_NAME   240
#define MAX_CHAIN  4  /* strings that only stand for another */
#define MAX_PIECES 64 /* of a concatenation */

#define SHARED_DATA \
	8 /* the offset of its bytecode, or of what stands for that until it is compiled */
#define SCRIPT_OF_WASM 3 /* in the member two before a script's id */

/* In a string's type. */
enum {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_SHAPE = 7,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16, /* only a virtual call finds its characters */
};

/* In a ScopeInfo's flags, which say which of its optional members it has. */
#define SCOPE_SAVES_CLASS  (1 << 10)
#define SCOPE_HAS_NAME	   (3 << 12)
#define SCOPE_HAS_INFERRED (1 << 14)
#define SCOPE_NAMES_HASHED 75 /* so many locals, or more, have one table for their names */

void v8_read(struct v8_heap *heap, uint64_t address, void *into, size_t size)
{
	if (heap->failed || !runtime_read(heap->process, address, into, size)) {
		heap->failed = true;
		memset(into, 0, size);
	}
}

static void read_member(struct v8_heap *heap, uint64_t object, uint64_t offset, void *into,
			size_t size)
{
	heap->failed |= !v8_is_object(object);
	v8_read(heap, object - V8_OBJECT_TAG + offset, into, size);
}

uint64_t v8_member(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word;

	read_member(heap, object, offset, &word, sizeof(word));
	return word;
}

static uint32_t member_32(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint32_t value;

	read_member(heap, object, offset, &value, sizeof(value));
	return value;
}

uint32_t v8_map_type(struct v8_heap *heap, uint64_t map)
{
	struct v8_heap trial = *heap;
	uint16_t type = member_32(&trial, map, heap->file->description.layout.map_type);

	return trial.failed ? V8_NO_TYPE : type;
}

/* An object that is being moved has its new address in place of its map. */
uint32_t v8_type(struct v8_heap *heap, uint64_t object)
{
	struct v8_heap trial = *heap;
	uint64_t map = v8_member(&trial, object, 0);

	if (!v8_is_object(map))
		map = v8_member(&trial, map + V8_OBJECT_TAG, 0);
	return v8_map_type(&trial, map);
}

static void expect_type(struct v8_heap *heap, uint64_t object, uint32_t type)
{
	heap->failed |= v8_type(heap, object) != type;
}

uint32_t v8_array_length(struct v8_heap *heap, uint64_t array)
{
	return v8_integer(v8_member(heap, array, heap->file->constants.array_length));
}

uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint64_t index)
{
	heap->failed |= index >= v8_array_length(heap, array);

	uint64_t word = v8_member(heap, array, heap->file->constants.array_data + WORD * index);

	return word & V8_OBJECT_TAG ? word & ~(uint64_t)WEAK_BIT : word;
}

void v8_add_bytes(struct v8_heap *heap, uint64_t array, size_t limit, struct buf *out)
{
	size_t size = v8_array_length(heap, array);

	heap->failed |= size > limit;
	if (heap->failed)
		return;
	read_member(heap, array, heap->file->constants.array_data, buf_reserve(out, size), size);
	out->size += size;
}

static bool is_string(const struct v8_heap *heap, uint32_t type)
{
	return type < heap->file->description.layout.first_non_string;
}

struct v8_text v8_flat_text(struct v8_heap *heap, uint64_t string)
{
	const struct v8_constants *at = &heap->file->constants;
	uint32_t type = v8_type(heap, string);
	uint32_t length = is_string(heap, type) ? member_32(heap, string, at->string_length) : 0;
	uint64_t skipped = 0;

	for (int hop = 0; hop < MAX_CHAIN && is_string(heap, type); hop++) {
		uint32_t width = type & STRING_ONE_BYTE ? 1 : 2;
		uint64_t start = string - V8_OBJECT_TAG + at->string_characters;

		switch (type & STRING_SHAPE) {
		case STRING_EXTERNAL:
			if (type & STRING_UNCACHED)
				return (struct v8_text){};
			start = v8_member(heap, string, at->string_resource + WORD);
			/* fall through */
		case STRING_SEQUENTIAL:
			if (skipped + length > member_32(heap, string, at->string_length))
				return (struct v8_text){};
			return (struct v8_text){ start + skipped * width, length, width };
		case STRING_SLICED:
			skipped += (uint32_t)v8_integer(v8_member(heap, string, at->string_offset));
			string = v8_member(heap, string, at->string_offset - WORD);
			break;
		case STRING_THIN:
			string = v8_member(heap, string, at->string_actual);
			break;
		default: /* once flattened, its first part is all of it */
			string = v8_member(heap, string, at->string_first);
		}
		type = v8_type(heap, string);
	}
	return (struct v8_text){};
}

void v8_read_text(struct v8_heap *heap, struct v8_text text, uint32_t from, uint32_t count,
		  uint16_t *into)
{
	const uint8_t *bytes = (const uint8_t *)into;

	v8_read(heap, text.address + (uint64_t)from * text.width, into, (size_t)count * text.width);
	while (text.width == 1 && count-- > 0)
		into[count] = bytes[count];
}

void v8_add_utf16(struct buf *out, const uint16_t *units, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t c = units[i];

		if (c >> 10 == 0xd800 >> 10 && i + 1 < count && units[i + 1] >> 10 == 0xdc00 >> 10)
			c = 0x10000 + ((c & 0x3ff) << 10 | (units[++i] & 0x3ff));
		utf8_add(out, c && (c < 0xd800 || c > 0xdfff) ? c : REPLACEMENT_CHARACTER);
	}
}

void v8_add_string(struct v8_heap *heap, uint64_t string, uint32_t limit, struct buf *out)
{
	const struct v8_constants *at = &heap->file->constants;
	AUTO_FREE uint16_t *units = xcalloc(limit, sizeof(*units));
	uint64_t waiting[MAX_PIECES + 1] = { string };
	uint32_t count = 0;
	size_t depth = is_string(heap, v8_type(heap, string));

	for (int piece = 0; depth > 0 && count < limit && !heap->failed; piece++) {
		uint64_t next = waiting[--depth];
		uint32_t type = v8_type(heap, next);

		heap->failed |= piece == MAX_PIECES || !is_string(heap, type);
		if ((type & STRING_SHAPE) == STRING_CONS && !heap->failed) {
			waiting[depth++] = v8_member(heap, next, at->string_second);
			waiting[depth++] = v8_member(heap, next, at->string_first);
			continue;
		}

		struct v8_text text = v8_flat_text(heap, next);
		uint32_t taken = MIN(text.length, limit - count);

		heap->failed |= !text.width;
		v8_read_text(heap, text, 0, taken, units + count);
		count += taken;
	}
	v8_add_utf16(out, units, count);
}

struct v8_function v8_function(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_layout *layout = &heap->file->description.layout;

	expect_type(heap, shared, layout->shared_type);

	struct v8_function function = {
		.script = v8_member(heap, shared, layout->shared_script),
		.scope = v8_member(heap, shared, heap->file->constants.shared_scope),
		.data = v8_member(heap, shared, SHARED_DATA),
		.number = member_32(heap, shared, layout->shared_number),
	};
	uint32_t type = v8_type(heap, function.script);

	if (type == layout->debug_info_type) {
		function.script = v8_member(heap, function.script, V8_DEBUG_INFO_SCRIPT);
		type = v8_type(heap, function.script);
	}
	heap->failed |= type != layout->script_type;

	uint32_t script = v8_integer(v8_member(heap, function.script, layout->script_id));

	function.is_wasm = v8_integer(v8_member(heap, function.script,
						layout->script_id - 2 * WORD)) == SCRIPT_OF_WASM;
	function.id = v8_function_id(heap->isolate, script, function.number);
	/* They share a cache, and a function may have any number: one for WebAssembly has -1. */
	function.script_id = v8_function_id(heap->isolate, script, 0) & ~V8_FUNCTION_BIT;
	return function;
}

/* Baseline code takes the bytecodes' place, and so does a function's own copy of the interpreter's
 * entry. Each leads to them. */
uint64_t v8_bytecodes(struct v8_heap *heap, const struct v8_function *function)
{
	const struct v8_constants *at = &heap->file->constants;
	uint64_t data = function->data;
	uint32_t type = v8_type(heap, data);

	if (type == at->code_type) {
		data = v8_member(heap, data, heap->file->version.code_deoptimization);
		type = v8_type(heap, data);
	}
	if (type == at->interpreter_data_type) {
		data = v8_member(heap, data, WORD);
		type = v8_type(heap, data);
	}
	return type == at->bytecode_type ? data : 0;
}

/* One that is yet to be compiled holds its own name, and has its inferred one beside its place. */
static uint32_t add_uncompiled_name(struct v8_heap *heap, const struct v8_function *function,
				    struct buf *out)
{
	const struct v8_constants *at = &heap->file->constants;
	uint64_t inferred = v8_member(heap, function->data, at->uncompiled_name);
	size_t before = out->size;

	heap->failed |= !is_string(heap, v8_type(heap, inferred));
	v8_add_string(heap, function->scope, MAX_NAME, out);
	if (out->size == before)
		v8_add_string(heap, inferred, MAX_NAME, out);
	return member_32(heap, function->data, at->uncompiled_position);
}

/* A function that has been compiled keeps its names in its ScopeInfo, after its locals'. */
uint32_t v8_add_function_name(struct v8_heap *heap, const struct v8_function *function,
			      struct buf *out)
{
	const struct v8_constants *at = &heap->file->constants;
	const struct v8_version *version = &heap->file->version;
	uint64_t scope = function->scope;
	size_t before = out->size;

	/* A script's top level has no name, and if it is a module, another layout. */
	if (function->number == 0)
		return 0;
	if (v8_type(heap, scope) != at->scope_type)
		return add_uncompiled_name(heap, function, out);

	uint32_t flags = member_32(heap, scope, version->scope_flags);
	uint64_t locals = (uint32_t)v8_integer(
		v8_member(heap, scope, WORD + WORD * (uint64_t)at->scope_locals));
	uint64_t slot = 1 + at->scope_first_variable + (locals < SCOPE_NAMES_HASHED ? locals : 1) +
			locals + !!(flags & SCOPE_SAVES_CLASS);

	if (flags & SCOPE_HAS_NAME) {
		v8_add_string(heap, v8_member(heap, scope, WORD * slot), MAX_NAME, out);
		slot += 2;
	}
	if (flags & SCOPE_HAS_INFERRED) {
		if (out->size == before)
			v8_add_string(heap, v8_member(heap, scope, WORD * slot), MAX_NAME, out);
		slot++;
	}
	return MAX(v8_integer(v8_member(heap, scope, version->scope_position ?: WORD * slot)), 0);
}
