/* Puts an interpreter's frames in order among the native ones, where BPF has pushed them together.
 *
 * A run is the frames that one call of the interpreter's loop is running. The loop is entered again
 * whenever native code calls back, so runs and calls of the loop pair off. */
#pragma once

#include "bpf/runtimes/tls_layout.h"
#include "runtimes/runtime.h"

static inline bool frame_is_loop(const struct stack_frame *frame, struct file_range loop)
{
	return frame->in_runtime_file && range_holds(&loop, frame->value);
}

/* For tidy_stack(). `loop` is where that function is in the runtime's file. A frame whose value has
 * a bit of `ends_run` is the outermost of its run. */
void interleave_runs(struct stack_frame *frames, size_t count, struct file_range loop,
		     uint64_t ends_run);

/* Leaves out the interpreter's own frames that have no name, or one that holds a part in `glue`,
 * which ends with NULL. So too for code that it has generated. */
void hide_interpreter(struct stack_frame *frames, size_t count, const char *const *glue,
		      const struct profile *profile);
