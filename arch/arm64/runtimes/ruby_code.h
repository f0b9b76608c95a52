/* Reads an offset that Ruby does not publish out of its machine code. */
#pragma once

#include "base/cursor.h"

/* The offset in the last load of a pointer from far into a struct: `ldr xT, [xN, #N]`. 0 if none.
 */
static inline uint32_t ruby_last_far_load(struct cursor code)
{
	uint32_t offset = 0;

	while (cursor_left(&code) >= sizeof(uint32_t)) {
		uint32_t instruction = cursor_u32(&code), far = (instruction >> 10 & 0xfff) * 8;

		if ((instruction & 0xffc00000) == 0xf9400000 && far > INT8_MAX)
			offset = far;
	}
	return offset;
}
