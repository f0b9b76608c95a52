/* Reads an offset that Ruby does not publish out of its machine code. */
#pragma once

#include "base/cursor.h"

/* The offset in the last load of a pointer from far into a struct: `mov N(%reg),%reg`. 0 if none.
 */
static inline uint32_t ruby_last_far_load(struct cursor code)
{
	uint32_t offset = 0;

	for (; cursor_left(&code) >= 7; code.at++) {
		const uint8_t *at = code.at;

		if ((at[0] & 0xf8) == 0x48 && at[1] == 0x8b && at[2] >> 6 == 2 && at[2] % 8 != 4)
			memcpy(&offset, at + 3, sizeof(offset));
	}
	return offset;
}
