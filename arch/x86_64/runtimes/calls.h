/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tells a return address from other words on a stack. */
#pragma once

#include <linux/types.h>

/* Takes the eight bytes before the address. The call may be direct, or through a register, or
 * through memory at a register or at the instruction pointer, with any offset. */
static inline int code_ends_in_call(__u64 code)
{
	return (__u8)(code >> 24) == 0xe8 || (code >> 48 & 0x38ff) == 0x10ff ||
	       (code >> 40 & 0xf8ff) == 0x50ff || (code >> 16 & 0xf8ff) == 0x90ff ||
	       (__u16)(code >> 16) == 0x15ff;
}
