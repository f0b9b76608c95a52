/* Puts a Ruby stack in order, marks what the VM is doing, and hides its own workings. */
#pragma once

#include "runtimes/runtime.h"

void ruby_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		     struct profile *profile);
