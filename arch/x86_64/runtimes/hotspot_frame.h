/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where HotSpot's interpreter keeps the parts of a frame, and what compiled code's safepoints look
 * like. */
#pragma once

#include <linux/types.h>

#define HOTSPOT_REG_METHOD    3	 /* rbx, as a method is entered */
#define HOTSPOT_REG_SENDER_SP 13 /* r13, likewise */
#define HOTSPOT_REG_BYTECODE  13 /* from then on */

/* From an interpreted frame's pointer. */
#define HOTSPOT_SENDER_SP_SLOT (-8)
#define HOTSPOT_METHOD_SLOT    (-24)
#define HOTSPOT_LOCALS_SLOT    (-56)
#define HOTSPOT_BYTECODE_SLOT  (-64)

#define HOTSPOT_CALL_SIZE 5

/* Whether an instruction, with its first byte lowest, is `test eax, [register]`. */
static inline int hotspot_is_poll(__u32 code)
{
	code >>= (__u8)code == 0x41 ? 8 : 0;
	return (code & 0xb8ff) == 0x0085;
}
