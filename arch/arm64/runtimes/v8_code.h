/* What the collector looks for in the machine code that V8 has generated. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "arch/arm64/encoding.h"

#define V8_EXIT_SIZE	  A64_SIZE
#define V8_MAX_JUMP	  A64_SIZE
#define V8_CODE_ALIGNMENT A64_SIZE

/* When code is thrown away, its frames are made to return to an exit. Exits are a row of calls of
 * one place, so one is known by its neighbour. `code` is the eight bytes on either side. */
static inline bool v8_is_at_exit(const __u64 code[static 2])
{
	uint32_t before = code[0] >> 32, here = code[1], after = code[1] >> 32;

	return a64_is_bl(here) && (before == here + 1 || after == here - 1);
}

struct v8_jump {
	uint32_t size;	  /* 0 if it is none */
	int32_t distance; /* from its end */
	bool is_certain;  /* it has no condition */
};

static inline struct v8_jump v8_read_jump(const uint8_t bytes[static V8_MAX_JUMP])
{
	uint32_t code;

	memcpy(&code, bytes, sizeof(code));
	if (!a64_is_b(code) && !a64_is_branch(code))
		return (struct v8_jump){};
	return (struct v8_jump){ A64_SIZE, a64_distance(code) - A64_SIZE, a64_is_b(code) };
}
