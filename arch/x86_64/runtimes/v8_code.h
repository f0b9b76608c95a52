/* What the collector looks for in the machine code that V8 has generated. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define V8_EXIT_SIZE	  4
#define V8_CODE_ALIGNMENT 1
#define V8_MAX_JUMP	  6

/* When code is thrown away, its frames are made to return to an exit: call *N(%r13). `code` is the
 * eight bytes on either side. */
static inline bool v8_is_at_exit(const __u64 code[static 2])
{
	return (code[1] & 0xffffff) == 0x55ff41;
}

struct v8_jump {
	uint32_t size;	  /* 0 if it is none */
	int32_t distance; /* from its end */
	bool is_certain;  /* it has no condition */
};

/* Leaves out the short jumps that have a condition. */
static inline struct v8_jump v8_read_jump(const uint8_t bytes[static V8_MAX_JUMP])
{
	struct v8_jump jump = { .is_certain = bytes[0] == 0xeb || bytes[0] == 0xe9 };

	if (bytes[0] == 0xeb) {
		jump.size = 2;
		jump.distance = bytes[1] - (bytes[1] & 0x80) * 2;
	} else if (bytes[0] == 0xe9 || (bytes[0] == 0x0f && bytes[1] >> 4 == 8)) {
		jump.size = jump.is_certain ? 5 : 6;
		memcpy(&jump.distance, bytes + jump.size - sizeof(jump.distance),
		       sizeof(jump.distance));
	}
	return jump;
}
