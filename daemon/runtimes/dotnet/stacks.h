/* Makes a .NET stack read as its source does, and marks what the runtime is doing beneath it. */
#pragma once

#include "runtimes/runtime.h"

void dotnet_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		       struct profile *profile);
