/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* .NET's frames.
 *
 * Managed code runs on the thread's own stack, so each of its frames is stepped where the native
 * walk meets it. The JIT has compiled it into a heap, or it came precompiled (ReadyToRun) in an
 * assembly. A stub only passes a call on, so its time is its caller's. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/runtimes/dotnet/code.h"
#include MACHINE_RUNTIME(dotnet_frames.h)

#define DOTNET_FRAME_SLACK 1024 /* on some machines, a caller's SP is not known exactly */

enum dotnet_found { DOTNET_NOTHING, DOTNET_STUB, DOTNET_METHOD, DOTNET_FUNCTION };

static __always_inline int dotnet_is_collector(const struct unwind_walk *walk)
{
	const __u64 server = 0x7265532054454e2e, ver_gc = 0x434720726576; /* ".NET Server GC" */
	const __u64 background = 0x4347422054454e2e;			  /* ".NET BGC" */
	const struct task_struct *task = (void *)walk->task;
	__u64 name[2] = {};

	BPF_CORE_READ_STR_INTO(&name, task, comm);
	return (name[0] == server && name[1] == ver_gc) || (name[0] == background && !name[1]);
}

/* Whether this thread has stopped the others, from native code beneath the frame just left. */
UNWIND_FUNCTION int dotnet_is_collecting(struct unwind_walk *walk,
					 const struct dotnet_description *clr)
{
	if (!walk || !clr)
		return 0;

	__u64 low = dotnet_state(walk)->native_sp;
	__u64 thread = walk_word(walk, walk_word(walk, clr->suspender));

	return thread && walk_word(walk, thread + clr->thread_frame) - low <
				 walk->at.regs.value[REG_SP] + DOTNET_FRAME_SLACK - low;
}

static __always_inline enum dotnet_found dotnet_look_in_heap(struct unwind_walk *walk,
							     __u64 address)
{
	struct dotnet_state *state = dotnet_state(walk);
	__u64 start = dotnet_find_start(walk, address);
	__u64 at = walk_word(walk, start - 8);
	const struct dotnet_code_header *header = (const void *)walk->fetched;

	if (!walk->failed && at <= DOTNET_LAST_STUB)
		return DOTNET_STUB;
	if (!walk_fetch(walk, at, sizeof(*header)))
		return DOTNET_NOTHING;
	state->code = (struct dotnet_code){ dotnet_head(DOTNET_COMPILED, at), dotnet_mark(header) };
	state->offset = address - start;
	state->base = start - header->start;
	state->functions = at + DOTNET_HEADER_FUNCTIONS;
	state->function_count = header->function_count;
	return dotnet_find_function(walk, address) ? DOTNET_FUNCTION : DOTNET_METHOD;
}

/* An image's table of functions may be in pages that the process has never touched. The collector
 * can still name the frame, and in doing so brings those pages in. */
static __always_inline enum dotnet_found dotnet_look_in_image(struct unwind_walk *walk,
							      __u64 address)
{
	struct dotnet_state *state = dotnet_state(walk);
	int found = state->function_count && dotnet_find_function(walk, address);
	__u64 start = found ? state->function : address;

	if (!found && state->function_count && !walk->failed)
		return DOTNET_STUB;
	state->code = (struct dotnet_code){ dotnet_head(DOTNET_PRECOMPILED, state->section),
					    (__u32)(start - state->start) };
	state->offset = address - start;
	return found ? DOTNET_FUNCTION : DOTNET_METHOD;
}

/* Adds the frame that has been found, and sees that the collector hears of its code. Returns 0 if
 * the stack is full. */
UNWIND_FUNCTION int dotnet_push(struct unwind_walk *walk, __u64 flags)
{
	if (!walk)
		return 0;

	const struct dotnet_state *state = dotnet_state(walk);
	struct dotnet_code code = state->code;

	if (!code.head)
		return runtime_push(walk, 0, 0, 0, 0, 0);
	*(struct dotnet_code *)walk->scratch.message.data = code;
	runtime_send_once(walk, walk_mix(walk_mix(walk_mix(0, walk->image), code.head), code.mark),
			  sizeof(code));
	return runtime_push(walk, code.head | flags, 1, code.mark << 32 | (__u32)state->offset, 0,
			    0);
}

static __always_inline int dotnet_step_managed(struct unwind_walk *walk,
					       const struct dotnet_description *clr, __u64 address)
{
	struct dotnet_state *state = dotnet_state(walk);
	enum dotnet_found found = DOTNET_STUB;
	int end = RUNTIME_PASS;

	state->code.head = 0;
	if (state->area == DOTNET_HEAP)
		found = dotnet_look_in_heap(walk, address);
	else if (state->area == DOTNET_IMAGE)
		found = dotnet_look_in_image(walk, address);
	walk->failed = 0;
	if (found == DOTNET_STUB)
		end = dotnet_leave_stub(walk);
	else if (found == DOTNET_FUNCTION)
		end = dotnet_leave_function(walk);
	if (end == RUNTIME_PASS)
		end = step_by_frame_pointer(walk, 1);
	if (found == DOTNET_STUB)
		return end;

	int collecting = state->native_sp && !state->met_managed && dotnet_is_collecting(walk, clr);

	state->met_managed = 1;
	return dotnet_push(walk, collecting ? DOTNET_COLLECTING : 0) ? end : STACK_TOO_DEEP;
}

/* The runtime's map shows a file to be an assembly before the collector has looked at it. */
static __always_inline int dotnet_claims_mapping(struct unwind_walk *walk,
						 const struct dotnet_description *clr)
{
	if (walk->mapping.kind != MAPPING_FILE ||
	    !dotnet_find_section(walk, clr->range_map, registers_address(&walk->at.regs)))
		return 0;
	walk->mapping.file.state = FILE_NOT_ELF;
	return 1;
}

UNWIND_FUNCTION int dotnet_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct dotnet_description *clr = (const void *)process->words;
	struct dotnet_state *state = dotnet_state(walk);
	__u64 address = registers_address(&walk->at.regs);

	if (!mapping_is_generated(&walk->mapping)) {
		/* So that the collector marks the runtime's own threads too. */
		walk_push_process(walk);
		if (state->native_sp || state->met_managed)
			return RUNTIME_PASS;
		state->native_sp = walk->at.regs.value[REG_SP];
		if (dotnet_is_collector(walk))
			runtime_push(walk, dotnet_head(DOTNET_COLLECTOR, 0), 0, 0, 0, 0);
		return RUNTIME_PASS;
	}
	if (address - state->start < state->size)
		return dotnet_step_managed(walk, clr, address);
	if (dotnet_enter_section(walk, dotnet_find_section(walk, clr->range_map, address), address))
		return STACK_GOES_ON;
	/* The collector's write barriers, and some stubs, are in no section. */
	walk->failed = 0;
	return dotnet_leave_stub(walk);
}
