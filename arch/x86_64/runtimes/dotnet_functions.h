/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* An entry in .NET's tables of functions, which are Windows' RUNTIME_FUNCTION on every system. */
#pragma once

#define DOTNET_FUNCTION_SIZE 12 /* the offsets of its start, its end and its unwind information */

#ifdef __bpf__
static __always_inline __u64 dotnet_function_size(struct unwind_walk *walk, __u64 base, __u64 entry,
						  __u64 *unwind_info)
{
	__u32 start = walk_word(walk, entry);
	__u64 rest = walk_word(walk, entry + 4);

	*unwind_info = base + (rest >> 32);
	return (__u32)rest - start;
}
#endif
