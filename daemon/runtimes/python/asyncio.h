/* Reads asyncio's tasks. A suspended coroutine has what it awaits on top of its value stack, so a
 * task's stack is the chain from its first coroutine to a future. */
#pragma once

#include "runtimes/task_reader.h"

extern const struct task_reader asyncio_reader;
