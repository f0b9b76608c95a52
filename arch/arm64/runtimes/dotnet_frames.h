/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of .NET's functions and stubs.
 *
 * Every method keeps a frame pointer, so only a leaf that has yet to set it, or has put its
 * caller's back, needs more. A handler of exceptions runs with its method's. */
#pragma once

#include "arch/arm64/encoding.h"
#include "bpf/runtimes/dotnet/code.h"

#define DOTNET_MAX_PROLOGUE 32 /* instructions, up to the one that sets the frame pointer */
#define DOTNET_MAX_EPILOGUE 3  /* from the one that loads it */

/* The caller's SP is not known, and is at least this one. */
static __always_inline int dotnet_return_by_link(struct unwind_walk *walk)
{
	int end = step_out_of_frameless(walk);

	walk->at.regs.sp_is_least = 1;
	return end;
}

UNWIND_FUNCTION int dotnet_is_in_prologue(struct unwind_walk *walk)
{
	if (!walk)
		return 0;

	__u64 start = dotnet_state(walk)->function;
	__u64 done = (walk->at.regs.value[REG_IP] - start) / A64_SIZE;

	if (done >= DOTNET_MAX_PROLOGUE || !walk_fetch(walk, start, done * A64_SIZE))
		return 0;
	for (__u64 i = 0; i < DOTNET_MAX_PROLOGUE && i < done;
	     i = bounded(i + 1, DOTNET_MAX_PROLOGUE)) {
		__u32 code = walk_fetched(walk, i * A64_SIZE);

		if (a64_is_call(code) || (a64_is_add(code) && a64_rd(code) == REG_FP))
			return 0;
	}
	return 1;
}

/* An epilogue loads the frame pointer and the link, frees what is left of the frame, and leaves. */
UNWIND_FUNCTION int dotnet_is_in_epilogue(struct unwind_walk *walk)
{
	const __u64 size = DOTNET_MAX_EPILOGUE * A64_SIZE;
	const __u32 any_addressing = 0x01bf8000;

	if (!walk || !walk_fetch(walk, walk->at.regs.value[REG_IP] - size, size))
		return 0;
	for (__u64 i = DOTNET_MAX_EPILOGUE; i-- > 0;) {
		__u32 code = walk_fetched(walk, i * A64_SIZE);

		if (!a64_is_add(code) || a64_rd(code) != REG_SP)
			return (code | any_addressing) == (A64_POP_RECORD | any_addressing);
	}
	return 0;
}

/* Out of the current function. Returns RUNTIME_PASS if its frame pointer leads there. */
static __always_inline int dotnet_leave_function(struct unwind_walk *walk)
{
	if (walk->at.regs.exact && (dotnet_is_in_prologue(walk) || dotnet_is_in_epilogue(walk)))
		return dotnet_return_by_link(walk);
	return RUNTIME_PASS;
}

/* Out of a stub, which has no frame, and is only ever a leaf. Returns RUNTIME_PASS if the link is
 * no return address. */
UNWIND_FUNCTION int dotnet_leave_stub(struct unwind_walk *walk)
{
	if (!walk || !walk->at.regs.exact)
		return RUNTIME_PASS;

	__u32 code = walk_word(walk, walk_frameless_return(walk) - A64_SIZE);

	if (walk_take_failure(&walk->failed) || !a64_is_call(code))
		return RUNTIME_PASS;
	return dotnet_return_by_link(walk);
}
