/* For a runtime whose names come from BPF. The input is the frames of a stack, and then a function
 * that BPF sends. Whatever they are, the names are whole, and tidying only moves and hides frames.
 */
#pragma once

#include "process_memory.h"
#include "runtimes/script_names.h"

#define MAX_FRAMES   64
#define NATIVE_NAMES 6

struct made_stack {
	struct runtime_process *process;
	const char *natives[NATIVE_NAMES]; /* the first is the interpreter's loop, at offset 0 */
	uint64_t marks;			   /* the low bits of an id that are the runtime's own */
};

static struct stack_frame make_frame(const struct made_stack *made, uint8_t byte, uint64_t id,
				     struct profile *profile)
{
	struct stack_frame frame = { byte & 1 ? WORD_RUNTIME : WORD_NATIVE };
	const char *name = made->natives[(byte >> 3) % NATIVE_NAMES];

	if (frame.tag == WORD_RUNTIME) {
		frame.value =
			script_head((byte & 2 ? id : 0) | (byte >> 5 & made->marks), byte >> 2 & 7);
		made->process->file->runtime->name_frame(made->process, &frame, profile);
		return frame;
	}
	frame.value = name != *made->natives;
	frame.in_runtime_file = byte & 2;
	frame.named = (struct named_offset){ byte & 4 ? NAMING_NAMED : NAMING_STRIPPED,
					     1,
					     { profile_frame_named(profile, name, strlen(name),
								   FRAME_USER) } };
	return frame;
}

/* Gives the function's first line. */
static uint32_t fuzz_stack(const struct made_stack *made, const uint8_t *data, size_t size)
{
	const struct runtime *runtime = made->process->file->runtime;
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	struct script_function function = {};
	struct stack_frame frames[MAX_FRAMES];
	size_t count = MIN(size, MAX_FRAMES);
	uint32_t last[2] = {};

	memcpy(&function, data + count, MIN(size - count, sizeof(function)));
	function.id = script_id(function.id) & ~made->marks;
	sharing_join(runtime->sharing);
	runtime->receive(made->process, &function, sizeof(function));
	for (size_t i = 0; i < count; i++) {
		frames[i] = make_frame(made, data[i], function.id, profile);
		frames[i].file = i + 1;
		frames[i].is_root = i + 1 == count && data[i] >> 7;
	}
	runtime->tidy_stack(made->process, frames, count, profile);

	/* The runtime's frames keep their order, and so do the native ones. */
	for (size_t i = 0; i < count; i++) {
		uint32_t *before = &last[frames[i].tag == WORD_RUNTIME];

		if (frames[i].file <= *before)
			abort();
		*before = frames[i].file;
		check_named(profile, &frames[i].named);
	}
	id_cache_unpin();
	runtime->forget_process(made->process);
	sharing_leave(runtime->sharing);
	return function.line;
}
