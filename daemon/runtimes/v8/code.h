/* Finds what is running at an address in the machine code that V8 has generated. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_MAX_LEVELS	   SYMBOLS_MAX_FRAMES
#define V8_NO_BYTECODE	   (-2)
#define V8_MAX_TABLE_BYTES KIB(256)

struct v8_code_site {
	/* In baseline code, which inlines nothing: the offset of the bytecode that it stands for,
	 * or -1 in its prologue. */
	int32_t bytecode;
	/* In optimised code: the function itself, and then those that are inlined. Otherwise 0. */
	size_t count;
	struct {
		uint64_t shared;   /* a SharedFunctionInfo */
		uint32_t position; /* in its script, plus 1; 0 if it is not known */
	} levels[V8_MAX_LEVELS];
};

/* Returns false unless the code is still there, and is the sighted function's own. */
bool v8_code_read_site(struct v8_heap *heap, const struct v8_sighting *sighting,
		       struct v8_code_site *ret);

/* From V8's table of positions, for bytecode or for machine code: the SourcePosition at an offset,
 * which is -1 at the function's entry. 0 if there is none. */
uint64_t v8_position_at(struct cursor table, uint32_t flag_bits, int64_t offset);
