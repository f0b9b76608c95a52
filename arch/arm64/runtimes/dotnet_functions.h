/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* An entry in .NET's tables of functions, which are Windows' RUNTIME_FUNCTION on every system. */
#pragma once

#define DOTNET_FUNCTION_SIZE 8 /* the offsets of its start and of its unwind information */

#ifdef __bpf__
/* The information starts with the count of instructions. */
static __always_inline __u64 dotnet_function_size(struct unwind_walk *walk, __u64 base, __u64 entry,
						  __u64 *unwind_info)
{
	*unwind_info = base + (walk_word(walk, entry) >> 32);
	return 4 * (walk_word(walk, *unwind_info) & 0x3ffff);
}
#endif
