/* Reads objects from the heap of a V8 that is running. They are untrusted, and may move meanwhile.
 * As with a cursor, a failure gives zero and sets `failed` for good: check once, afterwards. */
#pragma once

#include "runtimes/v8/file.h"

#define V8_NO_TYPE UINT32_MAX

struct v8_heap {
	const struct runtime_process *process;
	const struct v8_file *file;
	uint64_t isolate;
	bool failed;
};

/* Characters that lie in one piece. */
struct v8_text {
	uint64_t address;
	uint32_t length;
	uint32_t width; /* 1 for Latin-1, 2 for UTF-16 */
};

/* What the closures of one function share. */
struct v8_function {
	uint64_t id, script_id;	      /* for the collector's caches */
	uint64_t script, scope, data; /* objects */
	uint32_t number;
	bool is_wasm; /* it only passes a call on to WebAssembly */
};

static inline bool v8_is_object(uint64_t word)
{
	return (word & V8_TAG_MASK) == V8_OBJECT_TAG;
}

static inline int32_t v8_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

#define V8_INLINING_SHIFT 31

/* A SourcePosition. Both numbers count from 1, and are 0 for none: an offset in a script, and the
 * index of the inlining that it lies in. */
static inline uint64_t v8_source_position(uint32_t offset, uint16_t inlining)
{
	return (uint64_t)inlining << V8_INLINING_SHIFT | offset % (1U << 30) << 1;
}

static inline uint32_t v8_script_offset(uint64_t position)
{
	return position & 1 ? 0 : (position >> 1) % (1U << 30);
}

static inline uint16_t v8_inlining_of(uint64_t position)
{
	return position >> V8_INLINING_SHIFT;
}

void v8_read(struct v8_heap *heap, uint64_t address, void *into, size_t size);
uint64_t v8_member(struct v8_heap *heap, uint64_t object, uint64_t offset);

/* These give V8_NO_TYPE, and do not fail, for what is no object or map. */
uint32_t v8_map_type(struct v8_heap *heap, uint64_t map);
uint32_t v8_type(struct v8_heap *heap, uint64_t object);

/* Of an array; it fails past the end. A weak reference comes back as a plain one. */
uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint64_t index);

uint32_t v8_array_length(struct v8_heap *heap, uint64_t array);

/* Appends all of a byte array. It fails if that is more than `limit`. */
void v8_add_bytes(struct v8_heap *heap, uint64_t array, size_t limit, struct buf *out);

/* Appends up to `limit` characters of a string, as UTF-8; nothing for what is no string. */
void v8_add_string(struct v8_heap *heap, uint64_t string, uint32_t limit, struct buf *out);

/* Of length 0 for what is no string, or is not in one piece. */
struct v8_text v8_flat_text(struct v8_heap *heap, uint64_t string);

/* Reads `count` characters from `from` on, as UTF-16. */
void v8_read_text(struct v8_heap *heap, struct v8_text text, uint32_t from, uint32_t count,
		  uint16_t *into);

/* From a SharedFunctionInfo. It fails for a builtin, which has no script. */
struct v8_function v8_function(struct v8_heap *heap, uint64_t shared);

/* Its BytecodeArray; 0 if it has none now. */
uint64_t v8_bytecodes(struct v8_heap *heap, const struct v8_function *function);

/* Appends its own name, or the one that V8 inferred, or nothing. Gives where its parameters start
 * in the script's source. */
uint32_t v8_add_function_name(struct v8_heap *heap, const struct v8_function *function,
			      struct buf *out);

/* For UTF-16 that is untrusted. */
void v8_add_utf16(struct buf *out, const uint16_t *units, size_t count);
