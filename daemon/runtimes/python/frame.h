/* Reads a Python frame that is on no thread's stack, such as a suspended coroutine's, as BPF reads
 * those that are. The process's memory is untrusted. */
#pragma once

#include "runtimes/runtime.h"

/* For a job. `frame` is the address of a _PyInterpreterFrame, or before 3.11 of a PyFrameObject.
 * Learns its function's name, and gives the frame and its line as a stack's words. Returns their
 * number, which is 0 if it cannot be read. */
size_t python_frame_words(struct runtime_process *process, uint64_t frame, __u64 words[2]);
