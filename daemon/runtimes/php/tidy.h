/* Puts PHP's frames in their places among the native ones. */
#pragma once

#include "runtimes/runtime.h"

/* The runtime's tidy_stack(). */
void php_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		    struct profile *profile);
