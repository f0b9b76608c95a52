/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where HotSpot's interpreter keeps the parts of a frame, and what compiled code's safepoints look
 * like. */
#pragma once

#include "arch/arm64/encoding.h"

#define HOTSPOT_REG_METHOD   12
#define HOTSPOT_REG_BYTECODE 22

/* From an interpreted frame's pointer. */
#define HOTSPOT_SENDER_SP_SLOT (-8)
#define HOTSPOT_METHOD_SLOT    (-24)
#define HOTSPOT_LOCALS_SLOT    (-64)
#define HOTSPOT_BYTECODE_SLOT  (-72)

#define HOTSPOT_CALL_SIZE A64_SIZE

/* Whether an instruction is `ldr wzr, [register]`. */
static inline int hotspot_is_poll(__u32 code)
{
	return (code & 0xfffffc1f) == 0xb940001f;
}
